package cursor

import (
	"slices"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/firn-id/firn/internal/carry"
	"github.com/firn-id/firn/internal/layout"
)

// Quiet reads the real counter, so these tests hold an ID against readings from before and
// after its call. No delay fails them.

func TestAQuietCallStaysInOneCacheLine(t *testing.T) {
	if unsafe.Sizeof(uintptr(0)) < 8 {
		t.Skip("the allocator puts a header before the cursor")
	}
	for range 10 {
		c := Sealed(layout.Default)
		if start, end := uintptr(unsafe.Pointer(c)), unsafe.Offsetof(c.Time)+carry.ReachOffset+4; start%64 != 0 || end != 64 {
			t.Fatalf("the cursor is at %#x, and what Time.At reads ends at byte %d", start, end)
		}
	}
}

// carried returns a cursor that starts and ends so far from now.
func carried(spec *layout.Spec, start, limit time.Duration, workers ...int64) *Cursor {
	tickIn := func(d time.Duration) int64 { return spec.TickAt(time.Now().Add(d).UnixNano()) }
	c := New(spec, from(spec.Position(tickIn(start)), workers...), tickIn(limit), time.Hour)
	c.Carry()
	return c
}

// A way is Quiet, which may be assembly, or the Go code that stands for it elsewhere.
type way func(*Cursor) (id int64, count uint64)

func inBothWays(t *testing.T, test func(*testing.T, way)) {
	t.Run("Quiet", func(t *testing.T) { test(t, (*Cursor).Quiet) })
	t.Run("Go", func(t *testing.T) { test(t, quietInGo) })
}

// call calls q once the time is carried, as the engine would see to.
func (q way) call(c *Cursor) (id int64, count uint64) {
	for {
		if _, ok := c.Time.Now(); ok {
			return q(c)
		}
		c.Time.Set(c.Time.Count(), time.Now().UnixNano())
	}
}

func TestQuietTellsTheTimeInEveryLayout(t *testing.T) { inBothWays(t, tellsTheTime) }

func tellsTheTime(t *testing.T, q way) {
	for _, text := range []string{
		"twitter", "sonyflake", "time=41,a=2,seq=9,worker=2,s=3,caller=s", "time=52,worker=4,seq=7,tick=1us", "time=20,worker=4,seq=30,tick=24h",
	} {
		spec := parse(t, text)
		c, last := carried(spec, -time.Hour, 72*time.Hour, 13), int64(0)
		for issued := uint64(0); issued < 2000; {
			before := time.Now().Add(-time.Millisecond).UnixNano()
			id, count := q.call(c)
			if id == 0 {
				continue
			}
			tick, worker, seq := spec.Split(id)
			full := issued >> (spec.SeqBits - 1) // ticks that may have been borrowed
			if issued++; tick < spec.TickAt(before) || tick > spec.TickAt(time.Now().Add(time.Millisecond).UnixNano())+int64(full) ||
				id <= last || id != spec.Compose(tick, 13, seq) || count != c.start+issued-1 || c.Issued() != issued {
				t.Fatalf("%s: ID %d of %d has tick %d at %d, worker %d, and follows %d", text, issued, c.Issued(), tick, spec.TickAt(before), worker, last)
			}
			last = id
		}
	}
}

func TestWhatQuietRefuses(t *testing.T) { inBothWays(t, refuses) }

func refuses(t *testing.T, q way) {
	spec := layout.Default
	sealed := carried(spec, 0, time.Hour, 1)
	sealed.Seal()
	for name, c := range map[string]*Cursor{
		"a sealed cursor":         sealed,
		"several workers":         carried(spec, 0, time.Hour, 1, 2),
		"a time past the limit":   carried(spec, -time.Hour, -time.Minute, 1),
		"a position at the limit": New(spec, from(spec.Position(spec.TickAt(time.Now().UnixNano())+9000), 1), spec.TickAt(time.Now().UnixNano())+8000, time.Hour),
		"a lead that is not calm": carried(spec, 50*time.Minute, time.Hour, 1),
	} {
		c.Carry()
		for range 100 {
			if id, count := q.call(c); id != 0 || count != 0 || c.Issued() != 0 {
				t.Fatalf("%s gave %d at %d", name, id, count)
			}
		}
	}
}

func TestQuietCallsRaceEachOtherAndTheSeal(t *testing.T) { inBothWays(t, races) }

func races(t *testing.T, q way) {
	spec := layout.Default
	for range 20 {
		c := carried(spec, 0, time.Hour, 1)
		taken := make([][]uint64, 4)
		var callers sync.WaitGroup
		var unused uint64
		for i := range taken {
			callers.Go(func() {
				for _, open := c.Tick(); open; _, open = c.Tick() {
					if id, _ := q.call(c); id != 0 {
						tick, _, seq := spec.Split(id)
						taken[i] = append(taken[i], spec.Position(tick)+uint64(seq))
					}
					if i == 0 && c.Issued() > 20_000 {
						unused = c.Seal()
					}
				}
			})
		}
		callers.Wait()
		all := slices.Concat(taken...)
		slices.Sort(all)
		if n := len(all); len(slices.Compact(all)) != n || all[n-1] >= unused || c.Issued() != uint64(n) {
			t.Fatalf("%d positions up to %d; the seal found %d, and %d issued", n, all[n-1], unused, c.Issued())
		}
	}
}

func TestQuietTicksStartAnywhereInTheLowerHalf(t *testing.T) { inBothWays(t, startsAnywhere) }

func startsAnywhere(t *testing.T, q way) {
	spec := parse(t, "time=52,worker=4,seq=5,tick=1us")
	c, starts, last := carried(spec, 0, time.Hour, 1), map[int64]int{}, int64(0)
	for ticks := 0; ticks < 16_000; {
		id, _ := q.call(c)
		if tick, _, seq := spec.Split(id); tick > last+1 { // the next one may have been reached by counting
			starts[seq]++
			ticks++
		} else {
			for start := time.Now(); time.Since(start) < 3*time.Microsecond; {
			}
		}
		last, _ = c.Tick()
	}
	for seq := range int64(16) {
		if n := starts[seq]; n < 700 || n > 1300 || len(starts) != 16 {
			t.Fatalf("the ticks started at %v", starts)
		}
	}
}
