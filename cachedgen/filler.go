package cachedgen

import (
	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/word"
	"github.com/firn-id/firn/ring"
)

// A filler keeps blocks ready while the coarse clock runs, so that a caller whose
// shard runs out does not compete for the cursor.
type filler struct {
	ring *ring.Ring[block] // nil when prefetching is off

	_      cpu.CacheLinePad
	asked  word.Int64 // blocks wanted since the last restock; callers add, restock resets
	size   word.Int64 // the size wanted last; written by callers
	misses word.Uint64
}

func (f *filler) init(ringSize int) {
	if ringSize > 0 {
		f.ring = ring.New[block](ringSize)
	}
}

// pop returns a block that is fit to serve, dropping those that are not. While the
// filler runs it notes the demand for one of the given size.
func (f *filler) pop(m moment, size int64, t *timing) (b block, ok bool) {
	for f.ring != nil {
		if b, ok = f.ring.TryPop(); !ok || b.fit(m, t) {
			break
		}
	}
	if m.coarse != clock.Parked {
		f.asked.Inc()
		if f.size.Load() != size {
			f.size.Store(size)
		}
		if !ok {
			f.misses.Inc()
		}
	}
	return b, ok
}

// push offers a block to other callers. One that does not fit is never issued.
func (f *filler) push(b block) bool { return f.ring != nil && f.ring.TryPush(b) }

// restock runs on the clock's goroutine after each period. It fills the ring up
// to as many blocks as that period asked for, so it rests when the load does.
// It leaves the cursor to callers that are waiting for it.
func (g *Generator) restock(int64) {
	f := &g.filler
	if f.ring == nil || f.asked.Load() == 0 || g.front.Engine.Contended() {
		return
	}
	want := int(min(f.asked.Swap(0), int64(f.ring.Cap())))
	for range want - f.ring.Len() {
		cur, now, size := g.front.Engine.Cursor(), g.front.Clock.Coarse(), f.size.Load()
		if now == clock.Parked {
			return
		}
		g.unserved.Add(size) // first, so that Stats never counts too many
		run, ok := g.front.Engine.TryTake(cur, now, size)
		g.unserved.Sub(size - run.Len)
		if !ok || !f.push(newBlock(run)) {
			return
		}
	}
}
