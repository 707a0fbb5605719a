package ladder

import (
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// ringSlots is the default of Baidu's uid-generator.
const ringSlots = 1 << 16

// Ring follows the design of Baidu's CachedUidGenerator: one ID a slot, a
// padded flag for each slot, and a filler that is woken when the ring is half
// empty. The filler reads the clock once, at the start, and from then on takes
// the next tick whenever it needs one, so ID time drifts from the clock without
// bound, in either direction. Where the original rejects a caller that finds
// the ring empty, this one yields and tries again.
type Ring struct {
	bits   SeqBits
	ids    []int64
	flags  []slotFlag
	wake   chan struct{}
	filler sync.WaitGroup

	_       cpu.CacheLinePad
	filling atomic.Bool // set by the caller that wakes the filler
	_       cpu.CacheLinePad
	put     atomic.Int64 // IDs put so far; written by the filler alone
	_       cpu.CacheLinePad
	taken   atomic.Int64 // IDs claimed so far
	_       cpu.CacheLinePad
}

// A slotFlag is set by the filler once it has written the slot, and cleared by
// the caller that has read it.
type slotFlag struct {
	full atomic.Bool
	_    [60]byte
}

// NewRing returns a full Ring. Close it to end its filler.
func NewRing(bits SeqBits) *Ring {
	r := &Ring{
		bits:  bits,
		ids:   make([]int64, ringSlots),
		flags: make([]slotFlag, ringSlots),
		wake:  make(chan struct{}, 1),
	}
	start := bits.first(tickNow())
	r.fill(start)
	r.filler.Go(func() {
		for range r.wake {
			r.fill(start)
			r.filling.Store(false)
		}
	})
	return r
}

// fill puts IDs until it meets a slot that has not been read.
func (r *Ring) fill(start int64) {
	for n := r.put.Load(); !r.flags[n%ringSlots].full.Load(); n++ {
		r.ids[n%ringSlots] = r.bits.id(start + n)
		r.flags[n%ringSlots].full.Store(true)
		r.put.Store(n + 1)
	}
}

// Next returns a new ID.
func (r *Ring) Next() int64 {
	for {
		n := r.taken.Load()
		left := r.put.Load() - n
		if left < ringSlots/2 && !r.filling.Load() && r.filling.CompareAndSwap(false, true) {
			r.wake <- struct{}{}
		}
		if left == 0 {
			runtime.Gosched()
		} else if r.taken.CompareAndSwap(n, n+1) {
			id := r.ids[n%ringSlots]
			r.flags[n%ringSlots].full.Store(false)
			return id
		}
	}
}

// Close ends the filler. No call of Next may be under way or follow.
func (r *Ring) Close() {
	close(r.wake)
	r.filler.Wait()
}
