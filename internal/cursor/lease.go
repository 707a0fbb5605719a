// Package cursor hands out the positions of a set of workers, in the order of
// their IDs, from one atomic word.
package cursor

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/valyala/fastrand"
	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/word"
)

// seal is the cursor of a lease that has ended. Its tick is above any limit.
const seal = math.MaxUint64

// A Lease is the right to issue the IDs of a fixed set of workers from a start
// up to a limit. A change of workers, or leasing one again, takes a new Lease:
// a caller paused with the old one then finds it sealed, and can never mix its
// cursor with another lease's limit.
//
// The cursor is the next thing to issue, tick<<shift | index, where the index
// counts through the tick's IDs of all the workers in ascending order. For one
// worker that is its position.
type Lease struct {
	_      cpu.CacheLinePad
	cursor word.Uint64 // only rises; whoever moves it owns what it passed over
	_      cpu.CacheLinePad

	limit word.Int64 // the first tick not reserved; raised by the holder, read by callers

	shift     uint
	tickLen   int64  // in nanoseconds
	firstEnd  int64  // the last nanosecond of tick 0
	window    uint64 // a tick may be issued while its last nanosecond is at most this far ahead
	timeShift uint
	lowBits   uint
	indexMask uint64
	base      int64   // bases[0]
	bases     []int64 // each worker's bits in an ID, ascending
	perTick   uint64  // the number of indexes in use
	lead      int64
	spec      *layout.Spec

	start   uint64
	_       cpu.CacheLinePad
	skipped word.Uint64 // how much of the cursor's way was not issued; may run ahead briefly
	end     word.Uint64 // the cursor at the seal
}

// CanShare reports whether a lease can hold several of the layout's workers. It
// cannot where the sequence lies between two worker fields.
func CanShare(spec *layout.Spec) bool { return spec.LowBits == 0 || spec.LowBits == spec.WorkerBits }

// New returns a lease of distinct workers that issues nothing below a position
// or from the tick limit on. With several workers it starts at a whole tick.
func New(spec *layout.Spec, workers []int64, from uint64, limit int64, maxLead time.Duration) *Lease {
	l := &Lease{
		shift:     spec.SeqBits + uint(bits.Len(uint(len(workers)-1))),
		tickLen:   int64(spec.Tick),
		firstEnd:  spec.StartOf(1) - 1,
		window:    uint64(maxLead + spec.Tick - 1),
		timeShift: spec.TimeShift(),
		lowBits:   spec.LowBits,
		perTick:   uint64(len(workers)) << spec.SeqBits,
		lead:      int64(maxLead),
		spec:      spec,
		start:     from,
	}
	for _, w := range slices.Sorted(slices.Values(workers)) {
		l.bases = append(l.bases, spec.Compose(0, w, 0))
	}
	l.base, l.indexMask = l.bases[0], 1<<l.shift-1
	if len(workers) > 1 {
		l.start = uint64(spec.TickFrom(from)) << l.shift
	}
	l.cursor.Store(l.start)
	l.limit.Store(limit)
	return l
}

// Sealed returns a lease that has ended without issuing anything.
func Sealed(spec *layout.Spec) *Lease {
	l := New(spec, []int64{0}, 0, 0, 0)
	l.Seal()
	return l
}

// Extend raises the limit after a renewal of the lease's own grants.
func (l *Lease) Extend(limit int64) { l.limit.Store(limit) }

// Limit returns the first tick that is not reserved.
func (l *Lease) Limit() int64 { return l.limit.Load() }

// Seal ends the lease, and returns a position from which on none of its workers
// has issued anything or ever will: a racing caller either moved the cursor
// before the swap, or fails. It is called once.
func (l *Lease) Seal() (unused uint64) {
	last := l.cursor.Swap(seal)
	l.end.Store(last)
	if len(l.bases) == 1 {
		return last
	}
	return l.spec.Position(int64((last + l.indexMask) >> l.shift))
}

// Tick returns the cursor's tick, and false if the lease is sealed.
func (l *Lease) Tick() (int64, bool) {
	c := l.cursor.Load()
	return int64(c >> l.shift), c != seal
}

// Issued returns how many IDs the lease has issued. During a call of Take it
// can be too low.
func (l *Lease) Issued() uint64 {
	c := l.cursor.Load()
	if c == seal {
		c = max(l.end.Load(), l.start)
	}
	return c - l.start - min(l.skipped.Load(), c-l.start)
}

// Peek, Advance and ID are the steps of issuing one ID from a lease of one
// worker. Each is small enough to inline.

// Peek returns the cursor, and whether it can be issued as it is at the time now.
func (l *Lease) Peek(now int64) (position uint64, ok bool) {
	position = l.cursor.Load()
	tick := int64(position >> (l.shift & 63))
	return position, tick < l.limit.Load() && uint64(l.firstEnd+tick*l.tickLen-now) <= l.window
}

// Advance takes the position that Peek returned, unless somebody else has.
func (l *Lease) Advance(position uint64) bool { return l.cursor.CompareAndSwap(position, position+1) }

// ID returns the ID of a position.
func (l *Lease) ID(position uint64) int64 {
	return int64(position>>(l.shift&63)<<(l.timeShift&63)|(position&l.indexMask)<<(l.lowBits&63)) | l.base
}

// A Run is Len IDs of one tick, Step apart.
type Run struct {
	First, Step, Len int64
	// Tick and Start are the IDs' tick and its time, and Now the time at which
	// they were taken. After a refusal they describe the tick that was wanted.
	Tick, Start, Now int64
}

// A Refusal says why Take issued nothing.
type Refusal int

// The refusals of Take.
const (
	Granted    Refusal = iota
	Ended              // the lease is sealed
	OutOfRange         // the layout has no such tick
	Ahead              // the tick starts more than MaxLead after now
	Unreserved         // the tick is at or above the limit
)

// Take issues from 1 to n IDs at the time now. With n zero it only reports
// whether it could. A refusal changes nothing.
func (l *Lease) Take(now, n int64) (Run, Refusal) {
	for {
		old := l.cursor.Load()
		if old == seal {
			return Run{Now: now}, Ended
		}
		run := Run{Tick: int64(old >> l.shift), Now: now}
		run.Start = l.spec.StartOf(run.Tick)
		index := old & l.indexMask
		if now-run.Start >= l.tickLen {
			run.Tick = l.spec.TickAt(now)
			run.Start, index = l.spec.StartOf(run.Tick), l.quietStart()
		}
		switch {
		case run.Tick > l.spec.LastTick || now <= l.firstEnd-l.tickLen:
			return run, OutOfRange
		case run.Start-now > l.lead:
			return run, Ahead
		case run.Tick >= l.limit.Load():
			return run, Unreserved
		case n == 0:
			return run, Granted
		}

		l.place(&run, index, n)
		next := uint64(run.Tick)<<l.shift + index + uint64(run.Len)
		if index+uint64(run.Len) == l.perTick {
			next = uint64(run.Tick+1) << l.shift
		}
		if l.move(old, next, uint64(run.Len)) {
			return run, Granted
		}
	}
}

// place sets the run's IDs: up to n from index on, as far as they are evenly spaced.
func (l *Lease) place(run *Run, index uint64, n int64) {
	seqs := uint64(1) << l.spec.SeqBits
	worker, seq := index>>l.spec.SeqBits, index&(seqs-1)
	run.Len = min(n, int64(seqs-seq))
	if k := uint64(len(l.bases)); l.lowBits > 0 && k > 1 {
		// The worker is the lowest field, so ascending IDs alternate between workers.
		worker, seq, run.Len = index%k, index/k, 1
	}
	run.First, run.Step = run.Tick<<l.timeShift|int64(seq)<<l.lowBits|l.bases[worker], 1<<l.lowBits
}

// quietStart returns a random index in the lower half of the sequence, so that
// the low bits of IDs spread evenly however few a tick has.
func (l *Lease) quietStart() uint64 {
	return uint64(fastrand.Uint32n(1 << (l.spec.SeqBits - 1)))
}

// move swaps the cursor from old to next, of which issued are IDs.
func (l *Lease) move(old, next, issued uint64) bool {
	skip := next - old - issued
	if skip == 0 {
		return l.cursor.CompareAndSwap(old, next)
	}
	l.skipped.Add(skip) // first, so that Issued is never too high
	if l.cursor.CompareAndSwap(old, next) {
		return true
	}
	l.skipped.Sub(skip)
	return false
}

// SkipTo moves the cursor of a lease of one worker above id, if it is not.
func (l *Lease) SkipTo(id int64) {
	tick := id >> l.timeShift
	next := uint64(tick+1)<<l.shift + l.quietStart()
	// Within id's own tick, the first sequence number whose ID is larger will do.
	if below := id - tick<<l.timeShift - l.base; below < 0 {
		next = uint64(tick)<<l.shift + l.quietStart()
	} else if seq := uint64(below>>l.lowBits) + 1; seq <= l.indexMask {
		next = uint64(tick)<<l.shift + seq
	}
	for {
		old := l.cursor.Load()
		if old >= next || l.move(old, next, 0) {
			return
		}
	}
}
