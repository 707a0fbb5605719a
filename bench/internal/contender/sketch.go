package contender

import (
	"math/bits"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/carry"
	"github.com/firn-id/firn/internal/test/ladder"
)

// A sketch does the least that a quiet call must: it reads the processor's counter, turns that
// into a tick, and swaps one word, all in one cache line. It is no safe generator. It reserves
// nothing, never measures the counter's speed again, and lets a full sequence run into the
// worker's bits. Its times are milliseconds with 20 bits of fraction.
type sketch struct {
	from, reach, base, mult, limit, last atomic.Uint64
	cycles                               bool // without them it counts nanoseconds, as firn does
}

var sketchOrigin = time.Now()

func (s *sketch) count() uint64 {
	if s.cycles {
		return carry.ReadCycles()
	}
	return uint64(time.Since(sketchOrigin))
}

func openSketch(l Layout, _ firn.Config) (*Instance, error) {
	if err := l.milliseconds(12); err != nil {
		return nil, err
	}
	s := &sketch{cycles: carry.Cycles()}
	began, count := time.Now(), s.count()
	time.Sleep(time.Millisecond)
	perMilli := float64(s.count()-count) / time.Since(began).Seconds() / 1000
	s.mult.Store(uint64((1 << 64) / perMilli))
	s.reach.Store(uint64(perMilli * carry.Reach.Seconds() * 1000))
	s.limit.Store(1 << 41)
	s.look()
	return snowflake(shared(s)), nil
}

func (s *sketch) look() {
	since := uint64(time.Now().UnixNano() - ladder.Epoch*1e6)
	s.base.Store(since/1e6<<20 | since%1e6<<20/1e6)
	s.from.Store(s.count())
}

func (s *sketch) next() uint64 {
	for {
		from := s.from.Load()
		var gone uint64
		if s.cycles {
			gone = carry.ReadCycles() - from
		} else {
			gone = s.count() - from
		}
		passed, _ := bits.Mul64(gone<<20, s.mult.Load())
		tick := (s.base.Load() + passed) >> 20
		if gone >= s.reach.Load() || from != s.from.Load() || tick >= s.limit.Load() {
			s.look()
			continue
		}
		last := s.last.Load()
		id := last + 1
		if tick<<22 > last {
			id = tick<<22 | gone&2047
		}
		if s.last.CompareAndSwap(last, id) {
			return id
		}
	}
}

func (s *sketch) Take(n int) (last Key, sum uint64, err error) {
	for range n {
		last.Lo = s.next()
		sum += last.Lo
	}
	return last, sum, nil
}
