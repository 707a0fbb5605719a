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

// A window is how far before and after the start of its tick a block may be served.
type window struct{ before, after int64 }

func newWindow(s *engine.Settings) window {
	// The coarse clock is up to two periods late by design.
	late := 2 * s.Period()
	return window{before: int64(s.MaxLead + late), after: int64(s.Spec.Tick + s.MaxAge - late)}
}

// check reports whether the block has an ID to serve at now. It has none if it is
// too old, the clock is parked, or the clock has stepped back under Switch.
func (b *block) check(now int64, w window) bool {
	if b.next == b.end || now < b.start-w.before || now > b.start+w.after {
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

// A pace follows how fast one consumer uses up its blocks, and sizes them to
// last a millisecond or two.
type pace struct {
	since  int64 // when the present window began
	served int64 // the IDs of the blocks started in it
	size   int64 // of the next block; 0 while the consumer is quiet
}

const (
	paceWindow = int64(2 * time.Millisecond)
	// firstBlock is the size with which a consumer starts once it is busy.
	firstBlock = 2 * engine.BusyCalls
)

// advance sets the size of the block that follows b.
func (p *pace) advance(b *block, now int64) {
	elapsed := now - p.since
	switch {
	case p.size == 0:
	case b.next != b.end && elapsed >= paceWindow || elapsed < 0: // it aged out, or the clock parked or stepped
		p.size = 0
	case elapsed < paceWindow:
		p.size = max(p.size, p.served)
	default:
		// The coarse clock may hide a millisecond, so count one more.
		perMilli := p.served / (elapsed/int64(time.Millisecond) + 1)
		*p = pace{since: now}
		if perMilli > engine.BusyCalls {
			p.size = 2 * perMilli
		}
	}
}
