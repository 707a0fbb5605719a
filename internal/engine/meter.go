package engine

import (
	"time"

	"github.com/firn-id/firn/internal/word"
)

// BusyCalls is the most calls in a millisecond that still count as quiet.
const BusyCalls = 64

// A Meter counts calls by the millisecond.
type Meter struct {
	word word.Uint64 // the millisecond<<8 | its calls, up to BusyCalls+1
}

// Busy counts a call at now, and reports whether its millisecond has seen more
// than BusyCalls.
func (m *Meter) Busy(now int64) bool {
	ms := uint64(now / int64(time.Millisecond))
	for {
		old := m.word.Load()
		next := ms<<8 | 1
		if old>>8 == ms {
			if old&0xff > BusyCalls {
				return true
			}
			next = old + 1
		}
		if m.word.CompareAndSwap(old, next) {
			return next&0xff > BusyCalls
		}
	}
}
