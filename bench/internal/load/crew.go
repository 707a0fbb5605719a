package load

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn/bench/internal/contender"
)

// A batch doubles until it lasts batchTime, which keeps the cost of reading the
// clock between batches to a few parts in a thousand.
const (
	minBatch  = 1 << 8
	maxBatch  = 1 << 17
	batchTime = 50 * time.Microsecond
)

// A Crew is a set of goroutines that draw IDs flat out. It keeps its callers
// from one Run to the next.
type Crew struct {
	// WatchTime makes Run compare the time of one ID after each batch with the
	// wall clock.
	WatchTime bool

	instance *contender.Instance
	members  []member
}

type member struct {
	caller contender.Caller
	batch  int
}

// NewCrew returns a crew of that many goroutines.
func NewCrew(in *contender.Instance, goroutines int) *Crew {
	return &Crew{instance: in, members: make([]member, goroutines)}
}

// A Tally is the outcome of a Run.
type Tally struct {
	IDs     int64
	Elapsed time.Duration
	// WarmUpIDs were drawn before Elapsed began, and are not in IDs.
	WarmUpIDs int64
	// Ahead is the most that an ID's tick started after the clock, and Behind
	// the most that one ended before it. Lead is Ahead for the last IDs alone.
	// None is negative, and all are zero without WatchTime.
	Ahead, Behind, Lead time.Duration
}

// NsPerID is the wall time for an ID, over all goroutines.
func (t Tally) NsPerID() float64 { return float64(t.Elapsed) / float64(t.IDs) }

// Rate is in IDs a second.
func (t Tally) Rate() float64 { return float64(t.IDs) / t.Elapsed.Seconds() }

// Run draws IDs for d, and then until each goroutine has ended its batch.
func (c *Crew) Run(d time.Duration) (Tally, error) { return c.RunAfter(0, d) }

// RunAfter is Run after a warm-up that does not count. No thread sleeps between
// the two, since the kernel can take milliseconds to spread waking threads over
// the cores.
func (c *Crew) RunAfter(warmUp, d time.Duration) (Tally, error) {
	tallies := make([]Tally, len(c.members))
	var arrived, warmIDs atomic.Int64
	var open atomic.Bool
	var start time.Duration // written by the last to arrive, before it sets open
	warm := now() + warmUp
	err := Parallel(len(c.members), func(i int) (err error) {
		m := &c.members[i]
		if warmUp > 0 {
			tallies[i], err = c.draw(m, warm)
			warmIDs.Add(tallies[i].IDs)
		}
		if arrived.Add(1) == int64(len(c.members)) {
			start = now()
			open.Store(true)
		}
		for !open.Load() {
			runtime.Gosched()
		}
		if err == nil {
			tallies[i], err = c.draw(m, start+d)
		}
		return err
	})
	total := Tally{Elapsed: now() - start, WarmUpIDs: warmIDs.Load()}
	for _, t := range tallies {
		total.IDs += t.IDs
		total.Ahead = max(total.Ahead, t.Ahead)
		total.Behind = max(total.Behind, t.Behind)
		total.Lead = max(total.Lead, t.Lead)
	}
	return total, err
}

func (c *Crew) draw(m *member, deadline time.Duration) (t Tally, _ error) {
	if m.caller == nil {
		*m = member{c.instance.Caller(), minBatch}
	}
	// Left to preemption, each goroutine would keep its P for 10 ms, and most
	// of a large crew would never run.
	takeTurns := len(c.members) > runtime.GOMAXPROCS(0)
	var total uint64
	for before := now(); before < deadline || t.IDs == 0; before = now() {
		_, sum, err := m.caller.Take(m.batch)
		if err != nil {
			return t, err
		}
		total += sum
		t.IDs += int64(m.batch)
		if c.WatchTime && c.instance.Time != nil {
			if err := c.watch(m.caller, &t); err != nil {
				return t, err
			}
		}
		if m.batch < maxBatch && now()-before < batchTime {
			m.batch *= 2
		} else if takeTurns {
			runtime.Gosched()
		}
	}
	sink.Add(total)
	return t, nil
}

// watch draws one ID between two readings of the clock and holds it against
// the nearer, so that a pause of this goroutine never counts as a gap.
func (c *Crew) watch(caller contender.Caller, t *Tally) error {
	before := time.Now()
	id, _, err := caller.Take(1)
	after := time.Now()
	if err != nil {
		return err
	}
	start := c.instance.Time(id)
	t.IDs++
	t.Lead = max(0, start.Sub(after))
	t.Ahead = max(t.Ahead, t.Lead)
	t.Behind = max(t.Behind, before.Sub(start)-c.instance.Tick)
	return nil
}
