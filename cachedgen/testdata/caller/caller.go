// Package caller calls the generators as a user's package would.
package caller

import (
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/cachedgen"
)

// Call calls each Next.
func Call(g *cachedgen.Generator, l *cachedgen.Local, n *atomicnode.Node) {
	_, _ = g.Next()
	_, _ = l.Next()
	_, _ = n.Next()
}
