package engine

import (
	"time"

	"github.com/firn-id/firn/internal/word"
)

// spell is how long the coarse clock runs on after a call of Wake, at least.
const spell = 100 * time.Millisecond

// A meter decides when the coarse clock pays for itself: once the calls of one
// spell have spent as much on reading the time as a spell of its goroutine costs.
type meter struct {
	breakEven int64      // that many calls
	calls     word.Int64 // since the last time that there were as many
	since     word.Int64 // when that was
}

// newMeter goes by costs that were measured on idle cores, where waking a thread
// costs most.
func newMeter(period, reading time.Duration) meter {
	const tick = 40 * time.Microsecond
	return meter{breakEven: int64(spell / period * tick / reading)}
}

// pays counts calls that were made up to now.
func (m *meter) pays(now, calls int64) bool {
	if m.calls.Add(calls) < m.breakEven {
		return false
	}
	m.calls.Store(0)
	return time.Duration(now-m.since.Swap(now)).Abs() <= spell
}

// Count tells the engine of calls that the coarse clock has made cheaper, or
// would have. Callers count in bulk or by sample, since they share the count.
func (e *Engine) Count(now, calls int64) {
	if e.meter.pays(now, calls) {
		e.Clock.Wake()
	}
}

// SampleEvery is the distance between the positions, or the counts of cursor.Quiet, whose
// callers stand for all.
const SampleEvery = 1 << 10

// sample counts for a caller that has taken one position.
func (e *Engine) sample(now int64, position uint64) {
	if position%SampleEvery == 0 {
		e.Count(now, SampleEvery)
	}
}
