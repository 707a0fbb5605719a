package cachedgen

import (
	"math/bits"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/cursor"
	"github.com/firn-id/firn/internal/engine"
)

// A block is a run of minted IDs: those after last, step apart, up to end. They
// are reserved for good, so a block stays safe to serve whatever becomes of the
// lease that it came from. It has one owner at a time.
type block struct {
	last, end, step firn.ID
	// The block may be served while the clock is from opens to opens+life.
	opens int64
	life  uint64
}

func (g *Generator) newBlock(run cursor.Run) block {
	first, step := firn.ID(run.First), firn.ID(run.Step)
	return block{
		last: first - step, end: first + step*firn.ID(run.Len-1), step: step,
		opens: run.Start - int64(g.engine.MaxLead), life: g.life,
	}
}

// usable reports whether the block has an ID to serve at now. One comparison
// rules out a block that is too old, a parked clock, and a clock that has
// stepped back under Switch.
func (b *block) usable(now int64) bool { return b.last < b.end && uint64(now-b.opens) <= b.life }

func (b *block) take() firn.ID {
	b.last += b.step
	return b.last
}

func (b *block) len() int64 {
	return int64(b.end-b.last) >> (bits.TrailingZeros64(uint64(b.step)) & 63)
}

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
	case b.last < b.end && elapsed >= paceWindow || elapsed < 0: // it aged out, or the clock parked or stepped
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
