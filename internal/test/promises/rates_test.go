package promises

import (
	"context"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
)

// ways returns each way to draw one ID from gen.
func ways(gen generator) map[string]func() (firn.ID, error) {
	var ids [1]firn.ID
	all := map[string]func() (firn.ID, error){
		"Next":        gen.Next,
		"NextContext": func() (firn.ID, error) { return gen.NextContext(context.Background()) },
		"Fill":        func() (firn.ID, error) { err := gen.Fill(ids[:]); return ids[0], err },
	}
	if cached, ok := gen.(*cachedgen.Generator); ok {
		all["Local"] = cached.Local().Next
	}
	return all
}

// inEachWay runs test for each generator and way, with a function that draws an ID.
func inEachWay(t *testing.T, cfg firn.Config, test func(p *process, next func() firn.ID)) {
	for _, name := range []string{"Next", "NextContext", "Fill", "Local"} {
		t.Run(name, func(t *testing.T) {
			inBubbles(t, func(w *world) {
				p := w.start(cfg)
				if draw := ways(p.generator)[name]; draw != nil {
					test(p, func() firn.ID {
						id, err := draw()
						if err != nil {
							w.Fatal(err)
						}
						w.note(id)
						return id
					})
				}
			})
		})
	}
}

func steadily(next func() firn.ID, perMilli int, d time.Duration) {
	for range d / ms {
		time.Sleep(ms)
		for range perMilli {
			next()
		}
	}
}

// rush calls at a rate that starts the coarse clock.
func (p *process) rush(next func() firn.ID) {
	p.w.Helper()
	if steadily(next, 2000, 40*ms); !p.ticking() {
		p.w.Fatal("the coarse clock does not run")
	}
	steadily(next, 2000, 10*ms)
}

// ticking reports whether the clock is read while nobody calls.
func (p *process) ticking() bool {
	reads := p.reads.Load()
	time.Sleep(5 * ms)
	return p.reads.Load()-reads >= 4
}

func TestTheCoarseClockRunsOnlyWhileItPays(t *testing.T) {
	inEachWay(t, firn.Config{}, func(p *process, next func() firn.ID) {
		for _, burst := range []int{100, 10_000} {
			if steadily(next, burst, ms); p.ticking() {
				p.w.Fatalf("a burst of %d started it", burst)
			}
			time.Sleep(time.Second)
		}
		if steadily(next, 100, 600*ms); p.ticking() {
			p.w.Fatal("100 calls a millisecond started it")
		}
		p.rush(next)
		reads := p.reads.Load()
		if steadily(next, 1000, 300*ms); p.reads.Load()-reads > 6000 {
			p.w.Errorf("300,000 calls read the clock %d times", p.reads.Load()-reads)
		}
		if steadily(next, 100, 300*ms); p.ticking() {
			p.w.Error("it runs on at 100 calls a millisecond")
		}
	})
}

// A frozen process's goroutines all stand still while the wall clock goes on.
func TestAThawedProcessGivesFreshIDs(t *testing.T) {
	inEachWay(t, firn.Config{}, func(p *process, next func() firn.ID) {
		for range 10 {
			steadily(next, 100, ms)
			p.step(3 * time.Second)
			if age := p.wall().Sub(p.layout.Decode(next()).Time); age > ms {
				p.w.Fatalf("the first ID after a thaw is %v old", age)
			}
			time.Sleep(10 * time.Second)
		}
	})
}

// Here the wall clock goes on while the clock's goroutine gets no turn.
func TestCallersKeepTheTimeWhenTheCoarseClockStarves(t *testing.T) {
	inEachWay(t, firn.Config{}, func(p *process, next func() firn.ID) {
		stale := func() bool { return p.wall().Sub(p.layout.Decode(next()).Time) > 51*ms }
		p.rush(next)
		for range 20_000 { // at a twentieth of the rate
			if p.step(10 * time.Microsecond); stale() {
				p.w.Fatal("an ID is older than MaxAge")
			}
		}
		p.rush(next)
		p.step(time.Second)
		var n int
		for range 20_000 {
			if stale() {
				n++
			}
		}
		if n > 1024*runtime.GOMAXPROCS(0) {
			p.w.Errorf("%d IDs are older than MaxAge after a sudden stop", n)
		}
	})
}

func TestIssuedLeavesOutTheBlocksThatWentUnused(t *testing.T) {
	inEachWay(t, firn.Config{}, func(p *process, next func() firn.ID) {
		for i := range 300 {
			steadily(next, 80+i%2*60, ms)
		}
		synctest.Wait() // Issued is too low while the filler mints
		if got, want := p.Stats().Issued, uint64(len(p.w.issued)); got < want || got > want+want/20 {
			p.w.Errorf("Issued is %d after %d calls", got, want)
		}
	})
}

// The tests from here on use the system clock, since only that is carried on. Each
// holds an ID against readings from before and after its call, so no delay fails them.

func onTheSystemClock(t *testing.T, cfg firn.Config, test func(*world, generator)) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t, kind)
			cfg.Store, cfg.Logger = w.store, quiet
			gen, err := newGenerator(t.Context(), kind, cfg)
			if err != nil {
				t.Fatal(err)
			}
			defer gen.Close()
			test(w, gen)
		})
	}
}

// checkTime draws an ID whose tick must end at most maxAge before the call, and
// start at most maxLead after it.
func (w *world) checkTime(draw func() (firn.ID, error), maxAge, maxLead time.Duration) firn.ID {
	before := time.Now()
	id, err := draw()
	start := firn.Layout{}.Decode(id).Time
	if age, lead := before.Sub(start.Add(ms)), time.Until(start); err != nil || age > maxAge || lead > maxLead {
		w.Errorf("an ID is %v old and %v ahead (%v)", age, lead, err)
	}
	w.note(id)
	return id
}

func TestQuietIDsTellTheTimeAndAscend(t *testing.T) {
	onTheSystemClock(t, firn.Config{}, func(w *world, gen generator) {
		var last firn.ID
		for name, draw := range ways(gen) {
			for i := 0; i < 3000 && !w.Failed(); i++ {
				for start := time.Now(); time.Since(start) < 20*time.Microsecond; {
				}
				id := w.checkTime(draw, ms/2, ms/2)
				if id <= last {
					w.Errorf("%s: %d came after %d", name, id, last)
				}
				last = id
			}
		}
	})
}

// The garbage keeps the rate too low for the coarse clock, whose goroutine would
// wait its turn behind all the others.
func TestIDsStayFreshAmongGoroutinesThatMakeGarbage(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds of every core")
	}
	type link struct {
		next *link
		_    [120]byte
	}
	onTheSystemClock(t, firn.Config{}, func(w *world, gen generator) {
		var wg sync.WaitGroup
		for n := range 10_000 {
			wg.Go(func() {
				var garbage *link
				for range 2000 {
					garbage = &link{next: garbage}
				}
				for i := 0; i < 70 && n%4 == 0 && !w.Failed(); i++ {
					w.checkTime(gen.Next, 50*ms, time.Second)
				}
				runtime.KeepAlive(garbage)
			})
		}
		wg.Wait()
	})
}

func TestQuietCallsAllocateNothing(t *testing.T) {
	onTheSystemClock(t, firn.Config{}, func(w *world, gen generator) {
		for name, draw := range ways(gen) {
			for _, gap := range []time.Duration{50 * time.Microsecond, 2 * time.Microsecond} {
				allocs := testing.AllocsPerRun(500, func() {
					for start := time.Now(); time.Since(start) < gap; {
					}
					_, _ = draw()
				})
				if allocs != 0 {
					w.Errorf("%s, every %v: %v allocations", name, gap, allocs)
				}
			}
		}
	})
}
