// Package cachedgen is the fastest generator.
//
// Under load each P, the scheduler's unit of parallelism, holds a block of
// ready IDs, so that Next touches no memory that another core writes. A
// background filler keeps a ring stocked with blocks, and a caller that finds
// the ring empty mints a block itself. If the load outgrows one worker, the
// generator leases more, up to MaxWorkers, and returns them when it ends.
//
// While no millisecond sees more than 64 calls there are no blocks, and Next
// ascends strictly. After a busier one its IDs are ordered only within MaxLead
// and MaxAge of the clock, until the blocks have aged out. [Local] and each
// [Generator.Fill] always ascend.
package cachedgen

import (
	"context"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/engine"
	"github.com/firn-id/firn/internal/inline"
	"github.com/firn-id/firn/internal/word"
)

// A Generator is a firn.Generator. Its methods are safe for concurrent use.
type Generator struct {
	// Every call reads the first bytes, if only to check for nil, so they have a
	// shard's worth of room to themselves. That also aligns the shards.
	fixed
	_      [shardSize - unsafe.Sizeof(fixed{})]byte
	shards [maxShards]shard // indexed by P
	filler filler

	_              cpu.CacheLinePad
	calls          engine.Meter // of the calls of Next that mint singly
	issued, misses word.Uint64
	_              cpu.CacheLinePad
}

// fixed is the part of a Generator that is written only by New.
type fixed struct {
	clock  *clock.Clock
	engine *engine.Engine
	timing timing
}

// New leases a worker and returns a generator, which must be closed. ctx bounds
// the start only. If every worker is taken, New waits for the mark of a holder
// that may be dead, and returns firn.ErrNoWorker once all have shown themselves
// alive.
func New(ctx context.Context, cfg firn.Config) (*Generator, error) {
	s, err := engine.Check(cfg)
	if err != nil {
		return nil, err
	}
	s.Grain = grain(&s)
	g := &Generator{fixed: fixed{timing: newTiming(&s)}}
	g.filler.init(s.RingSize)
	if g.engine, err = engine.Start(ctx, s, g.restock); err != nil {
		return nil, err
	}
	g.clock = g.engine.Clock
	return g, nil
}

// Next returns a new ID. It waits, up to MaxWait, only if the rate of all its
// workers or the reservation is used up.
func (g *Generator) Next() (firn.ID, error) {
	return inline.Call(func() (firn.ID, error) {
		p := g.pin()
		if uint(p) < maxShards {
			if s := &g.shards[p]; s.checked == g.clock.Coarse() && s.next != s.end {
				id := s.take()
				g.unpin(p)
				return id, nil
			}
		}
		g.unpin(p)
		return g.nextSlow()
	})
}

//go:noinline
func (g *Generator) nextSlow() (firn.ID, error) { return g.next(context.Background()) }

// NextContext is Next, except that it fails once ctx has ended.
func (g *Generator) NextContext(ctx context.Context) (firn.ID, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	return g.next(ctx)
}

func (g *Generator) next(ctx context.Context) (firn.ID, error) {
	if id := g.fromShard(); id != 0 {
		return id, nil
	}
	return g.refill(ctx)
}

// fromShard returns an ID from this P's block, or zero.
func (g *Generator) fromShard() (id firn.ID) {
	s, p := g.pinShard()
	if s != nil && s.check(g.clock.Coarse(), &g.timing) {
		id = s.take()
	}
	g.unpin(p)
	return id
}

// refill serves a caller whose shard has nothing for it.
func (g *Generator) refill(ctx context.Context) (firn.ID, error) {
	now := g.clock.Coarse()
	var size int64
	s, p := g.pinShard()
	if s != nil {
		s.pace.advance(&s.block, now, &g.timing)
		size = min(s.pace.size, int64(g.engine.BlockSize))
	}
	g.unpin(p)
	if size == 0 {
		return g.single(ctx)
	}

	b, ok := g.filler.pop(now, size, &g.timing)
	if !ok {
		g.misses.Inc()
		g.clock.Wake()
		run, ok := g.engine.TryTake(size)
		if !ok {
			// Of many callers that wait, the first on each P mints for the rest.
			var id firn.ID
			var err error
			run, err = g.engine.Take(ctx, size, func() bool { id = g.fromShard(); return id != 0 })
			if run.Len == 0 {
				return id, err
			}
		}
		b = newBlock(run)
	}
	return g.serve(b), nil
}

// single mints one ID. It goes by the exact clock, so that it counts the call
// in the right millisecond.
func (g *Generator) single(ctx context.Context) (firn.ID, error) {
	run, err := g.engine.Take(ctx, 1, nil)
	if err != nil {
		return 0, err
	}
	g.issued.Inc()
	if g.calls.Busy(run.Now) {
		g.clock.Wake()
		s, p := g.pinShard()
		if s != nil {
			s.pace = busyPace(run.Now, &g.timing)
		}
		g.unpin(p)
	}
	return firn.ID(run.First), nil
}

// serve takes an ID from b and leaves the rest in this P's shard.
func (g *Generator) serve(b block) firn.ID {
	n := b.len()
	id, now := b.take(), g.clock.Coarse()
	s, p := g.pinShard()
	if s != nil && !s.check(now, &g.timing) {
		s.block, b = b, block{}
		s.check(now, &g.timing)
		s.pace.served += n
	}
	g.unpin(p)
	if b.next != b.end { // another goroutine refilled the shard first
		g.filler.push(b)
		n = 1
	}
	g.issued.Add(uint64(n))
	return id
}

// Fill sets ids to new IDs in ascending order, at a fraction of the cost of a
// Next for each. MaxWait bounds each stall, not the whole call. If Fill fails it
// zeroes ids.
func (g *Generator) Fill(ids []firn.ID) error {
	err := g.engine.Fill(ids)
	if err == nil {
		g.issued.Add(uint64(len(ids)))
	}
	return err
}

// Err says, without blocking, why Next would fail now; nil if it would not.
// Blocks that are already minted may still be served for a moment.
func (g *Generator) Err() error { return g.engine.Err() }

// Stats describes the generator.
func (g *Generator) Stats() firn.Stats {
	s := g.engine.Stats()
	s.Issued, s.RingMisses = g.issued.Load(), g.misses.Load()
	return s
}

// Close gives the workers back, within MaxWait. Later calls of Next, also a
// Local's, return firn.ErrClosed. If Close fails no ID is at risk: the workers
// just stay taken until their marks pass.
func (g *Generator) Close() error { return g.engine.Close() }
