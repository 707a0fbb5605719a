// Package caller calls the generators as a user's package would.
package caller

import (
	"context"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/cachedgen"
)

// Call calls each Next.
func Call(ctx context.Context, g *cachedgen.Generator, l *cachedgen.Local, n *atomicnode.Node) {
	_, _ = g.Next()
	_, _ = l.Next()
	_, _ = n.Next()
	_, _ = g.NextContext(ctx)
	_, _ = n.NextContext(ctx)
}

// Shard calls what follows Next on a layout with shards.
func Shard(l firn.Layout, id firn.ID, key uint64) (firn.ID, error) { return l.WithShard(id, key) }
