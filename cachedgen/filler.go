package cachedgen

import (
	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/word"
	"github.com/firn-id/firn/ring"
)

// A filler keeps blocks ready, so that a caller whose shard runs out neither
// reads the system clock nor competes for the cursor.
type filler struct {
	ring *ring.Ring[block] // nil when prefetching is off

	_     cpu.CacheLinePad
	asked word.Int64 // blocks wanted since the last restock; callers add, restock resets
	size  word.Int64 // the size wanted last; written by callers
}

func (f *filler) init(ringSize int) {
	if ringSize > 0 {
		f.ring = ring.New[block](ringSize)
	}
}

// pop returns a block that can be served at now, dropping those that cannot,
// and notes the demand for one of the given size.
func (f *filler) pop(now, size int64, t *timing) (block, bool) {
	if f.ring == nil || now == clock.Parked {
		return block{}, false
	}
	f.asked.Inc()
	if f.size.Load() != size {
		f.size.Store(size)
	}
	for {
		if b, ok := f.ring.TryPop(); !ok || b.check(now, t) {
			return b, ok
		}
	}
}

// push offers a block to other callers. One that does not fit is never issued.
func (f *filler) push(b block) bool { return f.ring != nil && f.ring.TryPush(b) }

// restock runs on the clock's goroutine after each period. It fills the ring up
// to as many blocks as that period asked for, so it rests when the load does.
// It leaves the cursor to callers that are waiting for it.
func (g *Generator) restock(int64) {
	f := &g.filler
	if f.asked.Load() == 0 || g.engine.Contended() {
		return
	}
	g.clock.Wake()
	want := int(min(f.asked.Swap(0), int64(f.ring.Cap())))
	for range want - f.ring.Len() {
		run, ok := g.engine.TryTake(f.size.Load())
		if !ok || !f.push(newBlock(run)) {
			return
		}
	}
}
