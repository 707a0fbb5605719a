package cursor

import (
	"math/bits"

	"github.com/firn-id/firn/internal/carry"
	"github.com/firn-id/firn/internal/inline"
)

// This file has the short ways to one ID from a cursor of one worker. Each refuses any
// other cursor, and leaves to Take whatever is out of the ordinary.
//
// However wrong its time, none can repeat an ID. It issues only a position that it has
// moved the word past, by a swap from the value that it read, and whose tick it has found
// below the limit. The word only rises, and the seal's tick is above any limit.

// Carry makes Time carry readings on. It must come before the cursor is shared.
func (c *Cursor) Carry() {
	c.Time.Start()
	c.direct = carry.Cycles() && len(c.bases) == 1
}

// quietInGo issues an ID at the carried time. It also returns a count that rises by one with each
// ID of the cursor, for the caller to meter by. Both are zero if there is no such time, and for
// all that Step refuses. A caller that comes seldom finds nothing in its caches, so this is as
// little code and memory as can make an ID.
func quietInGo(c *Cursor) (id int64, count uint64) {
	for {
		var now uint64
		if c.direct {
			now = carry.ReadCycles()
		} else {
			now = c.Time.Count()
		}
		if at, ok := c.Time.At(now); ok {
			return c.step(at>>(c.fraction&63), at)
		}
		if !c.Time.Look() {
			return 0, 0
		}
	}
}

// Step is Quiet at the time now. It refuses a lead that is not calm, a lost race and all
// that Take does.
func (c *Cursor) Step(now int64) (id int64, count uint64) {
	since := now - (c.firstEnd + 1 - c.tickLen)
	if since < 0 {
		return 0, 0
	}
	return c.step(uint64(since)/uint64(c.tickLen), uint64(now))
}

func (c *Cursor) step(now, seed uint64) (id int64, count uint64) {
	return inline.Call(func() (int64, uint64) {
		old, shift := c.next.Load(), uint(c.shift&63)
		position, tick := old, old>>shift
		if tick < now {
			position, tick = now<<shift+quietStart(old+seed, shift), now
		}
		if tick-now >= uint64(c.calm) || tick >= uint64(c.limit.Load()) || !c.move(old, position+1, 1) {
			return 0, 0
		}
		return int64(tick<<(c.timeShift&63)|(position-tick<<shift)<<(c.seqShift&63)) | c.base, position - c.skipped.Load()
	})
}

// quietStart returns an index in the lower half of the sequence, as good as random,
// so that the low bits of IDs spread evenly however few a tick has. It hashes seed,
// since a random source would be a cache miss for a caller that comes seldom.
func quietStart(seed uint64, seqBits uint) uint64 {
	hi, lo := bits.Mul64(seed, golden)
	return (hi ^ lo) * golden >> 1 >> ((64 - seqBits) & 63)
}

const golden = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio, made odd

// Peek, Advance and ID are the steps of issuing one ID by the coarse clock. Each is
// small enough to inline.

// Peek returns the next position, and whether it can be issued as it is at the time now.
func (c *Cursor) Peek(now int64) (position uint64, ok bool) {
	position = c.next.Load()
	tick := int64(position >> (c.shift & 63))
	return position, tick < c.limit.Load() && uint64(c.firstEnd+tick*c.tickLen-now) < c.window
}

// Advance takes the position that Peek returned, unless somebody else has.
func (c *Cursor) Advance(position uint64) bool { return c.next.CompareAndSwap(position, position+1) }

// ID returns the ID of a position.
func (c *Cursor) ID(position uint64) int64 {
	return int64(position>>(c.shift&63)<<(c.timeShift&63)|(position&c.indexMask)<<(c.seqShift&63)) | c.base
}
