// Package carry tells the time between real readings of the system clock, from a
// counter that is cheaper to read: the processor's own where that is steady, and
// otherwise the monotonic clock.
//
// It is told nothing about the counter's speed. It measures that between the
// readings that it is given, and carries one on only while the last two
// measurements agree and the wall clock bears it out. So whatever upsets the
// counter or the clock, such as a step, a suspend or a move to another machine,
// leaves callers with real readings until both have settled.
package carry

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/firn-id/firn/internal/inline"
	"github.com/firn-id/firn/internal/word"
)

const (
	// Reach is how long the time is carried without a look at the wall clock, and
	// so how long a step can go unnoticed.
	Reach = 8 * time.Millisecond
	// Term is the longest that one reading given to Set is carried on.
	Term = 128 * time.Millisecond
	// baseline is the least time over which the counter's speed is measured.
	baseline = 500 * time.Microsecond
	// tolerance is the share by which two measurements may differ. Over a Reach
	// it comes to 63 µs.
	tolerance = 1.0 / 128
	// slack is the longest that a reading may take, and the furthest that the wall
	// clock may be from a time that it bears out.
	slack = 30 * time.Microsecond

	never = 1 << 63 // added to a count, gives one that is centuries away
)

// A Clock carries a reading on. The zero value never does. Its methods are safe
// for concurrent use.
type Clock struct {
	// These four are all that At reads, so they come first. They are written under mu. A
	// writer changes from before and after the others, so a reader that finds it unchanged
	// has a matching set.
	from  word.Uint64   // the count at the latest look at the wall clock
	at    word.Uint64   // the time then, on the scale
	rate  atomic.Uint32 // the scale's units a count, fixed-point
	reach atomic.Uint32 // Reach in counts

	started, cycles bool  // whether there is a counter, and it is the processor's
	Scale           Scale // must be set before the clock is shared

	mu struct {
		sync.Mutex
		last sample
		rate float64 // from the sample before last to last
	}
}

// For assembly that does what At does.
const (
	FromOffset, AtOffset    = unsafe.Offsetof(Clock{}.from), unsafe.Offsetof(Clock{}.at)
	RateOffset, ReachOffset = unsafe.Offsetof(Clock{}.rate), unsafe.Offsetof(Clock{}.reach)
	// Point is how many bits of a rate are its fraction, which leaves room for a counter of 1 MHz.
	Point = 22
)

// A sample is a reading that was taken at some count from before to after.
type sample struct {
	now           int64
	before, after uint64
}

var origin = time.Now()

// Possible reports whether time.Now is a real clock. Inside a synctest bubble it
// is not, which shows in that it has no monotonic part.
func Possible() bool {
	now := time.Now()
	return now != now.Round(0) // unlike Equal, != sees the monotonic part
}

// Start gives the clock its counter. It must come before the clock is shared.
func (c *Clock) Start() { c.started, c.cycles = true, Cycles() }

// Count reads the counter, if there is one.
func (c *Clock) Count() uint64 {
	switch {
	case c.cycles:
		return ReadCycles()
	case c.started:
		return uint64(time.Since(origin))
	}
	return 0
}

// Now returns the time in Unix nanoseconds, or false if Set needs a new reading. The time
// trails the real one by about as long as a reading takes, so it can step back that far.
func (c *Clock) Now() (int64, bool) {
	for {
		var count uint64
		if c.cycles {
			count = ReadCycles()
		} else {
			count = c.Count()
		}
		if now, ok := c.timeAt(count); ok || !c.Look() {
			return now, ok
		}
	}
}

func (c *Clock) timeAt(count uint64) (int64, bool) {
	return inline.Call(func() (int64, bool) {
		at, ok := c.At(count)
		return c.Scale.nanos(at), ok
	})
}

// At returns the time on the scale at a count that has just been read, or false if it is
// time for a Look.
func (c *Clock) At(count uint64) (uint64, bool) {
	from := c.from.Load()
	gone := count - from // huge if the counter has jumped back
	at, reach := c.at.Load()+gone*uint64(c.rate.Load())>>Point, uint64(c.reach.Load())
	if from != c.from.Load() {
		reach = 0
	}
	return at, gone < reach
}

// Look carries the time on for another Reach if the wall clock bears it out. If not, Set needs
// a new reading. A caller that comes seldom finds all code out of its caches, and such a
// reading would cost it several times as much.
func (c *Clock) Look() bool {
	if !c.started || !c.mu.TryLock() {
		return false
	}
	wall := wallClock()
	var count uint64
	if c.cycles {
		count = ReadCycles()
	} else {
		count = c.Count()
	}
	ok := c.confirmLocked(wall, count)
	c.mu.Unlock()
	return ok
}

// confirmLocked takes a reading of the wall clock and a count that followed it.
func (c *Clock) confirmLocked(wall int64, count uint64) bool {
	gone := count - c.from.Load()
	off := wall - c.Scale.nanos(c.at.Load()+gone*uint64(c.rate.Load())>>Point)
	if gone >= uint64(c.reach.Load())*uint64(Term/Reach) || uint64(off+int64(slack)) > 2*uint64(slack) ||
		wall-c.mu.last.now > int64(Term-Reach) || wall < c.Scale.epoch {
		return false
	}
	c.from.Store(count + never)
	c.at.Store(c.Scale.units(wall))
	c.from.Store(count)
	return true
}

// Set offers a reading that began after Count returned before.
func (c *Clock) Set(before uint64, now int64) {
	if after := c.Count(); c.started && c.mu.TryLock() {
		c.setLocked(sample{now: now, before: before, after: after})
		c.mu.Unlock()
	}
}

// Forget drops the reading and the speed, so that a reading under way is not
// carried on either. Only this method can wait for another.
func (c *Clock) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.from.Store(c.Count() + never)
	c.mu.rate = 0
}

func (c *Clock) setLocked(s sample) {
	elapsed := s.now - c.mu.last.now
	if time.Duration(elapsed).Abs() < baseline {
		return
	}
	// Each doubt is settled for the earlier time, so that no ID is made ahead of
	// its clock: the longest span of counts, the lower rate, the later count.
	measured, earlier := float64(elapsed)/float64(s.after-c.mu.last.before), c.mu.rate
	c.mu.last, c.mu.rate = s, measured
	rate := min(measured, earlier)

	c.from.Store(s.after + never)
	if math.Abs(measured-earlier) >= rate*tolerance || float64(s.after-s.before)*rate >= float64(slack) || s.now < c.Scale.epoch {
		return
	}
	if units, reach := rate/c.Scale.unit()*(1<<Point), float64(Reach)/rate; 0 < units && max(units, reach) < math.MaxUint32 {
		c.at.Store(c.Scale.units(s.now))
		c.rate.Store(uint32(units))
		c.reach.Store(uint32(reach))
		c.from.Store(s.after)
	}
}
