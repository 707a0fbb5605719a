package cachedgen

import (
	"math/bits"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/cursor"
	"github.com/firn-id/firn/internal/engine"
)

// A block is a run of minted IDs: from next on, step apart, up to end. They are
// reserved for good, so a block stays safe to serve whatever becomes of the lease
// that it came from. It has one owner at a time.
//
// IDs are unsigned here because end can lie one step past the largest int64.
type block struct {
	next, end, step uint64
	// checked is the coarse time at which the block was last found fit to serve.
	// The hot path only asks whether the clock still reads that.
	checked int64
	start   int64 // of its tick
}

func newBlock(run cursor.Run) block {
	first, step := uint64(run.First), uint64(run.Step)
	return block{next: first, end: first + step*uint64(run.Len), step: step, start: run.Start}
}

// timing is what follows from MaxLead, MaxAge and the coarse clock's lateness.
// All of it is in nanoseconds.
type timing struct {
	before, after int64 // how far from the start of its tick a block may be served
	late          int64 // how far the coarse clock is behind, at most, by design
	span          int64 // how long a block should last
}

// grain returns the coarse clock's step. Each step sends one call on each P to
// the slow path, so at 1 M IDs/s steps of a millisecond would show in p99.9.
func grain(s *engine.Settings) time.Duration { return min(4*time.Millisecond, s.MaxAge/12) }

func newTiming(s *engine.Settings) timing {
	late := s.Grain + s.Period()
	return timing{
		before: int64(s.MaxLead + late), after: int64(s.Spec.Tick + s.MaxAge - late),
		late: int64(late), span: int64(max(late, time.Millisecond)),
	}
}

// check reports whether the block has an ID to serve at now. It has none if it is
// too old, the clock is parked, or the clock has stepped back under Switch.
func (b *block) check(now int64, t *timing) bool {
	if b.next == b.end || now < b.start-t.before || now > b.start+t.after {
		return false
	}
	b.checked = now
	return true
}

func (b *block) take() firn.ID {
	id := b.next
	b.next += b.step
	return firn.ID(id)
}

func (b *block) len() int64 { return int64((b.end - b.next) >> (bits.TrailingZeros64(b.step) & 63)) }

// A pace follows how fast one consumer uses up its blocks, and sizes them to last
// a span. It measures over windows of two spans.
type pace struct {
	since  int64 // when the present window began
	served int64 // the IDs of the blocks started in it
	size   int64 // of the next block; 0 while the consumer is quiet
}

// busyPace returns the pace of a consumer that has just become busy.
func busyPace(now int64, t *timing) pace {
	return pace{since: now - t.late, size: 2 * engine.BusyCalls}
}

// advance sets the size of the block that follows b.
func (p *pace) advance(b *block, now int64, t *timing) {
	elapsed := now - p.since
	switch {
	case p.size == 0:
	case b.next != b.end && elapsed >= 2*t.span || elapsed < 0: // it aged out, or the clock parked or stepped
		p.size = 0
	case elapsed < 2*t.span:
		p.size = max(p.size, p.served)
	default:
		const milli = int64(time.Millisecond)
		served := p.served
		*p = pace{since: now}
		// The coarse clock may hide some of the window, so that is counted against it.
		if served/((elapsed+t.late)/milli+1) > engine.BusyCalls {
			p.size = served * t.span / elapsed
		}
	}
}
