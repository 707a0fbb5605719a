// Package cachedgen is the fastest generator.
//
// Each busy P, the scheduler's unit of parallelism, holds a block of ready IDs,
// so that Next touches no memory that another core writes. At millions of calls a
// second a background filler keeps a ring stocked with blocks; otherwise a caller
// mints a block itself. If the load outgrows one worker, the generator leases
// more, up to MaxWorkers, and returns them when it ends.
//
// While no millisecond sees more than 64 calls there are no blocks, and Next
// ascends strictly. After a busier one its IDs are ordered only within MaxLead
// and MaxAge of the clock, until the blocks have aged out. [Local] and each
// [Generator.Fill] always ascend.
package cachedgen

import (
	"context"
	"sync"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/engine"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/internal/word"
	"github.com/firn-id/firn/store/filestore"
)

// A Generator is a firn.Generator. Its methods are safe for concurrent use.
type Generator struct {
	// Callers only read these two, or nearly so. Their size aligns the shards.
	front  engine.Front
	timing timing
	_      [shardSize - (unsafe.Sizeof(engine.Front{})+unsafe.Sizeof(timing{}))%shardSize]byte
	shards [maxShards]shard // indexed by P
	filler filler

	_        cpu.CacheLinePad
	sharing  sharing
	unserved word.Int64 // IDs that were minted and are in the ring, or were dropped
	_        cpu.CacheLinePad

	shown struct {
		sync.Mutex
		issued uint64 // the most that Stats has reported
	}
}

// New leases a worker and returns a generator, which must be closed. ctx bounds
// the start only. If every worker is taken, New waits for the mark of a holder
// that may be dead, and returns firn.ErrNoWorker once all have shown themselves
// alive.
func New(ctx context.Context, cfg firn.Config) (*Generator, error) {
	s, err := settings.Resolve(ctx, cfg, filestore.Open)
	if err != nil {
		return nil, err
	}
	s.Grain = grain(&s)
	g := &Generator{timing: newTiming(&s)}
	g.filler.init(s.RingSize)
	if err := g.front.Start(ctx, s, g.restock); err != nil {
		return nil, err
	}
	return g, nil
}

// Fill sets ids to new IDs in ascending order, at a fraction of the cost of a
// Next for each. MaxWait bounds each stall, not the whole call. If Fill fails it
// zeroes ids.
func (g *Generator) Fill(ids []firn.ID) error { return g.front.Engine.Fill(ids) }

// Err says, without blocking, why Next would fail now; nil if it would not.
// Blocks that are already minted may still be served for a moment.
func (g *Generator) Err() error { return g.front.Engine.Err() }

// Stats describes the generator.
func (g *Generator) Stats() firn.Stats {
	s := g.front.Engine.Stats()
	g.shown.Lock()
	defer g.shown.Unlock()
	g.shown.issued = max(g.shown.issued, s.Issued-min(uint64(g.unserved.Load()), s.Issued))
	s.Issued, s.RingMisses = g.shown.issued, g.filler.misses.Load()
	return s
}

// Close gives the workers back, within MaxWait. Later calls of Next, also a
// Local's, return firn.ErrClosed. If Close fails no ID is at risk: the workers
// just stay taken until their marks pass.
func (g *Generator) Close() error { return g.front.Engine.Close() }
