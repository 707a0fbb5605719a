// Package cursor hands out the positions of a set of workers, in the order of
// their IDs, from one atomic word.
package cursor

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"time"
	"unsafe"

	"github.com/firn-id/firn/internal/carry"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/word"
)

// seal is the word of a cursor that has ended. Its tick is above any limit.
const seal = math.MaxUint64

// A Cursor is the right to issue the IDs of a fixed set of workers from a start
// up to a limit. A change of workers, or taking one again, takes a new Cursor:
// a caller paused with the old one then finds it sealed, and can never mix its
// position with another cursor's limit.
//
// Its word is the next thing to issue, tick<<shift | index, where the index
// counts through the tick's IDs of all the workers in ascending order. For one
// worker that is its position.
type Cursor struct {
	state
	_ [size - unsafe.Sizeof(state{})]byte
}

// size makes the allocator start a Cursor on a cache line, and share none with it.
const size = 320

type state struct {
	// From here to the words that Time.At reads is all that Quiet needs, in 64 bytes.
	next    word.Uint64 // only rises; whoever moves it owns what it passed over
	skipped word.Uint64 // how much of the cursor's way was not issued; may run ahead briefly
	limit   word.Int64  // the first tick not reserved; raised by the holder, read by callers
	base    int64       // bases[0]

	shift, timeShift, seqShift uint8
	fraction                   uint8  // the bits below the tick in a time from Time.At
	direct                     bool   // there is one worker, and Time goes by the processor's counter
	calm                       uint16 // a step accepts a lead of fewer ticks than this

	// Time belongs to the cursor so that a time from before the clock stepped back
	// under Switch can never be carried over to the worker that comes after.
	Time carry.Clock

	tickLen   int64  // in nanoseconds
	firstEnd  int64  // the last nanosecond of tick 0
	window    uint64 // Peek accepts a tick whose last nanosecond is less than this far ahead
	seqBits   uint
	indexMask uint64

	bases   []int64 // each worker's bits in an ID, ascending
	perTick uint64  // the number of indexes in use
	lead    int64
	spec    *layout.Spec
	start   uint64
	end     word.Uint64 // the word at the seal
}

// A Worker is one of a cursor's workers, with the first position that it may issue.
type Worker struct {
	Number int64
	From   uint64
}

// CanShare reports whether a cursor can hold several of the layout's workers. It
// cannot where the sequence lies between two worker fields.
func CanShare(spec *layout.Spec) bool { return spec.LowBits == 0 || spec.LowBits == spec.WorkerBits }

// New is Init on a new Cursor.
func New(spec *layout.Spec, workers []Worker, limit int64, maxLead time.Duration) *Cursor {
	return new(Cursor).Init(spec, workers, limit, maxLead)
}

// Init makes a Cursor that was never used one of distinct workers, which issues nothing from
// the tick limit on. It starts above every ID that lies below some worker's From.
func (c *Cursor) Init(spec *layout.Spec, workers []Worker, limit int64, maxLead time.Duration) *Cursor {
	c.state = state{
		shift:     uint8(spec.SeqBits + uint(bits.Len(uint(len(workers)-1)))),
		tickLen:   int64(spec.Tick),
		firstEnd:  spec.StartOf(1) - 1,
		timeShift: uint8(spec.TimeShift()),
		seqBits:   spec.SeqBits,
		seqShift:  uint8(spec.SeqShift()),
		perTick:   uint64(len(workers)) << spec.SeqBits,
		lead:      int64(maxLead),
		spec:      spec,
	}
	c.Time.Scale, c.fraction = carry.NewScale(spec.Epoch, spec.Tick)
	if len(workers) == 1 { // with several, both stay zero and accept nothing
		c.window, c.calm = uint64(maxLead+spec.Tick), uint16(min(Calm(maxLead)/spec.Tick+1, math.MaxUint16))
	}
	byNumber := func(a, b Worker) int { return cmp.Compare(a.Number, b.Number) }
	for rank, w := range slices.SortedFunc(slices.Values(workers), byNumber) {
		c.bases = append(c.bases, spec.Compose(0, w.Number, 0))
		if w.From > 0 {
			c.start = max(c.start, c.after(uint64(rank), w.From-1))
		}
	}
	c.base, c.indexMask = c.bases[0], 1<<c.shift-1
	c.next.Store(c.start)
	c.limit.Store(limit)
	return c
}

// after returns the word that follows a position of the rank'th worker.
func (c *Cursor) after(rank, position uint64) uint64 {
	seq := position & (1<<c.seqBits - 1)
	index := rank<<c.seqBits | seq
	if c.spec.LowBits > 0 {
		index = seq*(c.perTick>>c.seqBits) + rank
	}
	return c.wordAt(c.spec.TickOf(position), index+1)
}

// wordAt returns the word for an index of a tick, or for the end of that tick.
func (c *Cursor) wordAt(tick int64, index uint64) uint64 {
	if index == c.perTick {
		tick, index = tick+1, 0
	}
	return uint64(tick)<<c.shift + index
}

// Calm returns the most lead that is no sign of too few workers.
func Calm(maxLead time.Duration) time.Duration { return maxLead / 4 }

// Sealed returns a cursor that has ended without issuing anything.
func Sealed(spec *layout.Spec) *Cursor {
	c := New(spec, []Worker{{}}, 0, 0)
	c.Seal()
	return c
}

// Extend raises the limit after a renewal of the cursor's own grants.
func (c *Cursor) Extend(limit int64) { c.limit.Store(limit) }

// Limit returns the first tick that is not reserved.
func (c *Cursor) Limit() int64 { return c.limit.Load() }

// Seal ends the cursor, and returns a position from which on none of its workers
// has issued anything or ever will: a racing caller either moved the cursor
// before the swap, or fails. It is called once.
func (c *Cursor) Seal() (unused uint64) {
	last := c.next.Swap(seal)
	c.end.Store(last)
	if len(c.bases) == 1 {
		return last
	}
	return c.spec.Position(int64((last + c.indexMask) >> c.shift))
}

// Tick returns the cursor's tick, and false if the cursor is sealed.
func (c *Cursor) Tick() (int64, bool) {
	at := c.next.Load()
	return int64(at >> c.shift), at != seal
}

// Issued returns how many IDs the cursor has issued. During a call of Take it
// can be too low.
func (c *Cursor) Issued() uint64 {
	at := c.next.Load()
	if at == seal {
		at = max(c.end.Load(), c.start)
	}
	return at - c.start - min(c.skipped.Load(), at-c.start)
}

// A Run is Len IDs of one tick, Step apart.
type Run struct {
	First, Step, Len int64
	// Tick and Start are the IDs' tick and its time. After a refusal they
	// describe the tick that was wanted.
	Tick, Start int64
	Position    uint64 // the word at First
}

// A Refusal says why Take issued nothing.
type Refusal int

// The refusals of Take.
const (
	Granted    Refusal = iota
	Ended              // the cursor is sealed
	OutOfRange         // the layout has no such tick
	Ahead              // the tick starts more than MaxLead after now
	Unreserved         // the tick is at or above the limit
)

// Take issues from 1 to n IDs at the time now. With n zero it only reports
// whether it could. A refusal changes nothing.
func (c *Cursor) Take(now, n int64) (Run, Refusal) {
	for {
		old := c.next.Load()
		if old == seal {
			return Run{}, Ended
		}
		run := Run{Tick: int64(old >> c.shift)}
		run.Start = c.spec.StartOf(run.Tick)
		index := old & c.indexMask
		if now-run.Start >= c.tickLen {
			run.Tick = c.spec.TickAt(now)
			run.Start, index = c.spec.StartOf(run.Tick), quietStart(old+uint64(now), c.seqBits)
		}
		switch {
		case run.Tick > c.spec.LastTick || now <= c.firstEnd-c.tickLen:
			return run, OutOfRange
		case run.Start-now > c.lead:
			return run, Ahead
		case run.Tick >= c.limit.Load():
			return run, Unreserved
		case n == 0:
			return run, Granted
		}

		c.place(&run, index, n)
		run.Position = c.wordAt(run.Tick, index)
		if c.move(old, c.wordAt(run.Tick, index+uint64(run.Len)), uint64(run.Len)) {
			return run, Granted
		}
	}
}

// place sets the run's IDs: up to n from index on, as far as they are evenly spaced.
func (c *Cursor) place(run *Run, index uint64, n int64) {
	seqs := uint64(1) << c.seqBits
	worker, seq := index>>c.seqBits, index&(seqs-1)
	run.Len = min(n, int64(seqs-seq))
	if k := uint64(len(c.bases)); k > 1 && c.spec.LowBits > 0 {
		// The worker lies below the sequence, so ascending IDs alternate between workers.
		worker, seq, run.Len = index%k, index/k, 1
	}
	run.First, run.Step = run.Tick<<c.timeShift|int64(seq)<<c.seqShift|c.bases[worker], 1<<c.seqShift
}

// move swaps the word from old to next, of which issued are IDs.
func (c *Cursor) move(old, next, issued uint64) bool {
	skip := next - old - issued
	if skip == 0 {
		return c.next.CompareAndSwap(old, next)
	}
	c.skipped.Add(skip) // first, so that Issued is never too high
	if c.next.CompareAndSwap(old, next) {
		return true
	}
	c.skipped.Sub(skip)
	return false
}

// SkipTo moves a cursor of one worker above id, if it is not.
func (c *Cursor) SkipTo(id int64) {
	tick := id >> c.timeShift
	start := quietStart(uint64(id), c.seqBits)
	next := uint64(tick+1)<<c.shift + start
	// Within id's own tick, the first sequence number whose ID is larger will do.
	if below := id - tick<<c.timeShift - c.base; below < 0 {
		next = uint64(tick)<<c.shift + start
	} else if seq := uint64(below>>c.seqShift) + 1; seq <= c.indexMask {
		next = uint64(tick)<<c.shift + seq
	}
	for {
		old := c.next.Load()
		if old >= next || c.move(old, next, 0) {
			return
		}
	}
}
