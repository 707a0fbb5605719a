package cachedgen

import (
	"context"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/engine/cursor"
	"github.com/firn-id/firn/internal/inline"
)

// A call goes one of three ways, by the rate:
//
//   - quiet: it takes the exact time and one position from the cursor;
//   - counted, while several Ps would compete for that: it takes the exact time and an ID from
//     its P's block;
//   - hot: it takes the ID from the block while the coarse clock has not moved.

// Next returns a new ID. It waits, up to MaxWait, only if the rate of all its
// workers or the reservation is used up.
func (g *Generator) Next() (firn.ID, error) { return g.next(context.Background(), false) }

// NextContext is Next, except that it fails once ctx has ended.
func (g *Generator) NextContext(ctx context.Context) (firn.ID, error) { return g.next(ctx, true) }

func (g *Generator) next(ctx context.Context, mayEnd bool) (firn.ID, error) {
	return inline.Call(func() (firn.ID, error) {
		if mayEnd {
			if err := ctx.Err(); err != nil {
				return 0, err
			}
		}
		if g.front.Busy() {
			p := g.pinHot()
			if uint(p) < maxShards {
				if s := &g.shards[p]; s.checked == g.front.Clock.Coarse() && s.next < s.stop {
					id := s.take()
					g.unpin(p)
					return id, nil
				}
			}
			g.unpin(p)
			return g.counted(ctx)
		}
		id, count := g.front.Cursor().Quiet()
		if count%probeEvery == 0 {
			return g.probe(ctx, id)
		}
		return firn.ID(id), nil
	})
}

// probeEvery is how many quiet calls one of them stands for. It is a prime, so that callers
// which take turns are all sampled.
const probeEvery = 1021

// probe follows a quiet call that has no ID, or one that is a sample of all.
func (g *Generator) probe(ctx context.Context, id int64) (firn.ID, error) {
	if id == 0 {
		return g.counted(ctx)
	}
	if now, ok := g.front.Engine.Now(g.front.Engine.Cursor()); ok {
		p := g.pin()
		g.unpin(p)
		g.sharing.sample(milliOf(now), p)
		g.front.Engine.Count(now, probeEvery)
		g.choose(moment{g.front.Clock.Coarse(), now})
	}
	return firn.ID(id), nil
}

// choose says whether the calls that follow are quiet.
func (g *Generator) choose(m moment) {
	g.front.SetBusy(m.coarse != clock.Parked || g.sharing.shared(milliOf(m.now)))
}

// counted goes by the rate of this P. It also serves whatever the other ways refuse.
func (g *Generator) counted(ctx context.Context) (firn.ID, error) {
	coarse, cur := g.front.Clock.Coarse(), g.front.Engine.Cursor()
	now, ok := g.front.Engine.Now(cur)
	if !ok {
		run, err := g.front.Engine.Take(ctx, 1, nil)
		return firn.ID(run.First), err
	}
	m, n := moment{coarse, now}, need{size: 1}
	s, p := g.pinShard()
	if s != nil {
		if s.fit(m, &g.timing) {
			s.open(coarse)
			id := s.take()
			g.unpin(p)
			return id, nil
		}
		if n = s.need(m, &g.timing); n.size == 1 {
			s.used++
		}
	}
	g.unpin(p)
	g.report(n, now)
	g.choose(m)
	if n.size > 1 {
		return g.refill(ctx, cur, m, n.size)
	}
	if id, _ := cur.Step(now); id != 0 {
		return firn.ID(id), nil
	}
	run, err := g.front.Engine.TakeAt(ctx, cur, now, true, 1)
	return firn.ID(run.First), err
}

func (g *Generator) report(n need, now int64) {
	if n.unused > 0 {
		g.unserved.Add(n.unused)
	}
	if n.calls > 0 {
		g.front.Engine.Count(now, n.calls)
	}
}

// refill gets a block for a caller whose shard has nothing for it.
func (g *Generator) refill(ctx context.Context, cur *cursor.Cursor, m moment, size int64) (firn.ID, error) {
	if b, ok := g.filler.pop(m, size, &g.timing); ok {
		g.unserved.Sub(b.len())
		return g.serve(b), nil
	}
	run, ok := g.front.Engine.TryTake(cur, m.now, size)
	if !ok {
		// Of many callers that wait, the first on each P mints for the rest.
		var id firn.ID
		var err error
		run, err = g.front.Engine.Take(ctx, size, func() bool { id = g.fromShard(); return id != 0 })
		if run.Len == 0 {
			return id, err
		}
	}
	return g.serve(newBlock(run)), nil
}

// fromShard returns an ID from this P's block, or zero.
func (g *Generator) fromShard() (id firn.ID) {
	coarse := g.front.Clock.Coarse()
	now, ok := g.front.Engine.Now(g.front.Engine.Cursor())
	s, p := g.pinShard()
	if ok && s != nil && s.fit(moment{coarse, now}, &g.timing) {
		id = s.take()
	}
	g.unpin(p)
	return id
}

// serve takes an ID from b and leaves the rest in this P's shard.
func (g *Generator) serve(b block) (id firn.ID) {
	s, p := g.pinShard()
	if s != nil && s.next == s.end {
		s.load(b)
		id = s.take()
		g.unpin(p)
		return id
	}
	g.unpin(p)
	id = b.take() // another goroutine refilled the shard first
	g.unserved.Add(b.len())
	g.filler.push(b)
	return id
}
