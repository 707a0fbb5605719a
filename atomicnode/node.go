// Package atomicnode is the generator whose IDs ascend strictly across all
// goroutines. Its whole state is one position in one atomic word, which every
// call advances by compare-and-swap.
//
// It holds one worker, so its sustained rate is the layout's: 4,096 IDs a
// millisecond by default. Package cachedgen is faster and has no such ceiling,
// but orders IDs only roughly under load.
package atomicnode

import (
	"context"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/engine"
	"github.com/firn-id/firn/internal/engine/cursor"
	"github.com/firn-id/firn/internal/inline"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/store/filestore"
)

const (
	// After a lost race a caller spins for a while, twice as long each time.
	// The winner then keeps the cache line for a run of IDs, which is far
	// quicker than passing it to and fro for each.
	minSpin, maxSpin = 1 << 11, 1 << 12
)

// A Node is a firn.Generator. Its methods are safe for concurrent use.
type Node struct {
	front engine.Front // busy while the coarse clock runs
}

// New leases a worker and returns a node, which must be closed. ctx bounds the
// start only. If every worker is taken, New waits for the mark of a holder that
// may be dead, and returns firn.ErrNoWorker once all have shown themselves alive.
func New(ctx context.Context, cfg firn.Config) (*Node, error) {
	s, err := settings.Resolve(ctx, cfg, filestore.Open)
	if err != nil {
		return nil, err
	}
	s.MaxWorkers = 1
	n := new(Node)
	if err := n.front.Start(ctx, s, nil); err != nil {
		return nil, err
	}
	return n, nil
}

// Next returns an ID larger than any the node has returned. It waits, up to
// MaxWait, only if the layout's rate or the reservation is used up.
func (n *Node) Next() (firn.ID, error) { return n.next(context.Background(), false) }

// NextContext is Next, except that it fails once ctx has ended.
func (n *Node) NextContext(ctx context.Context) (firn.ID, error) { return n.next(ctx, true) }

func (n *Node) next(ctx context.Context, mayEnd bool) (firn.ID, error) {
	return inline.Call(func() (firn.ID, error) {
		if mayEnd {
			if err := ctx.Err(); err != nil {
				return 0, err
			}
		}
		cur := n.front.Cursor()
		if n.front.Busy() {
			position, ok := cur.Peek(n.front.Clock.Coarse())
			if !ok {
				return n.seldom(ctx, 0)
			}
			id := cur.ID(position)
			if !cur.Advance(position) {
				return n.retry(ctx, cur)
			}
			if position%engine.SampleEvery == 0 {
				return n.seldom(ctx, id)
			}
			return firn.ID(id), nil
		}
		id, count := cur.Quiet()
		if count%engine.SampleEvery == 0 {
			return n.seldom(ctx, id)
		}
		return firn.ID(id), nil
	})
}

// seldom serves a caller that has no ID yet, or meters for one whose ID is the sample. It
// then chooses the clock for the calls that follow.
func (n *Node) seldom(ctx context.Context, sample int64) (id firn.ID, err error) {
	if id = firn.ID(sample); id == 0 {
		id, err = n.front.Engine.One(ctx)
	} else if now, ok := n.front.Engine.Now(n.front.Engine.Cursor()); ok {
		n.front.Engine.Count(now, engine.SampleEvery)
	}
	n.front.SetBusy(n.front.Clock.Coarse() != clock.Parked)
	return id, err
}

// retry serves a caller that has lost a race.
func (n *Node) retry(ctx context.Context, cur *cursor.Cursor) (firn.ID, error) {
	for spins := minSpin; ; spins = min(2*spins, maxSpin) {
		spin(spins)
		position, ok := cur.Peek(n.front.Clock.Coarse())
		switch {
		case !ok:
			return n.seldom(ctx, 0)
		case !cur.Advance(position):
		case position%engine.SampleEvery == 0:
			return n.seldom(ctx, cur.ID(position))
		default:
			return firn.ID(cur.ID(position)), nil
		}
	}
}

//go:noinline
func spin(n int) {
	for range n {
	}
}

// Fill sets ids to new IDs in ascending order, at a fraction of the cost of a
// Next for each. MaxWait bounds each stall, not the whole call. If Fill fails it
// zeroes ids.
func (n *Node) Fill(ids []firn.ID) error { return n.front.Engine.Fill(ids) }

// Observe makes the node a hybrid logical clock: once it has returned nil, the
// node's IDs are larger than id. An id whose time is more than MaxLead ahead is
// refused with firn.ErrClockSkew and changes nothing.
func (n *Node) Observe(id firn.ID) error { return n.front.Engine.Observe(id) }

// Err says, without blocking, why Next would fail now; nil if it would not.
func (n *Node) Err() error { return n.front.Engine.Err() }

// Stats describes the node.
func (n *Node) Stats() firn.Stats { return n.front.Engine.Stats() }

// Close gives the worker back, within MaxWait. Later calls of Next return
// firn.ErrClosed. If Close fails no ID is at risk: the worker just stays taken
// until its mark passes.
func (n *Node) Close() error { return n.front.Engine.Close() }
