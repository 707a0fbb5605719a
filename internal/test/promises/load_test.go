package promises

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/claim"
	"github.com/firn-id/firn/internal/test/faultstore"
)

func TestThe4097thIDOfAMillisecond(t *testing.T) {
	inBubbles(t, func(w *world) {
		p := w.start(firn.Config{})
		var last firn.Parts
		took := timed(func() {
			for range 4097 {
				last = p.nextParts()
			}
		})
		if lead := time.Until(last.Time); took != 0 || lead < ms || lead > 5*ms {
			w.Errorf("after %v it is %v ahead, want a borrowed tick at once", took, lead)
		}
	})
}

func TestABurstThatEmptiesTheRingIsServed(t *testing.T) {
	inBubble(t, "cached", func(w *world) {
		p := w.start(firn.Config{RingSize: 2, BlockSize: 256})
		for range 5 {
			for range 50_000 {
				p.next()
			}
			time.Sleep(ms)
		}
		synctest.Wait() // Issued is too low while the filler mints
		if s := p.Stats(); s.RingMisses == 0 || s.Waits != 0 || s.Issued < 250_000 || s.Issued > 252_000 {
			w.Errorf("%+v", s)
		}
	})
}

func TestTheFillerKeepsUpWithASteadyLoad(t *testing.T) {
	inBubble(t, "cached", func(w *world) {
		p := w.start(firn.Config{})
		p.rush(p.next)
		for range 300 {
			for range 1000 {
				p.next()
			}
			time.Sleep(ms + time.Microsecond)
		}
		if s := p.Stats(); s.RingMisses > 30 {
			w.Errorf("callers minted %d blocks in 300 ms", s.RingMisses)
		}
	})
}

func TestIdleGeneratorRestsAndThenTellsTheTime(t *testing.T) {
	inBubbles(t, func(w *world) {
		p := w.start(firn.Config{})
		p.rush(p.next)
		time.Sleep(10 * time.Minute)
		reads := p.reads.Load()
		time.Sleep(10 * time.Minute)
		if n := p.reads.Load() - reads; n > 60 { // a renewal is due every 30 s
			w.Errorf("the clock was read %d times in ten idle minutes", n)
		}
		p.wantTime(time.Now())
	})
}

func TestQuietCallsAscendStrictly(t *testing.T) {
	inBubbles(t, func(w *world) {
		p := w.start(firn.Config{})
		p.rush(p.next) // and after a busy spell, once its blocks have aged out
		time.Sleep(100 * ms)
		var last firn.ID
		for range 300 {
			for range 64 {
				done := make(chan firn.ID)
				go func() { done <- p.next() }()
				id := <-done
				if id <= last {
					w.Fatalf("%d came after %d", id, last)
				}
				last = id
			}
			time.Sleep(ms)
		}
	})
}

func TestLowBitsSpreadEvenly(t *testing.T) {
	for _, perMilli := range []int{1, 2, 100} {
		inBubbles(t, func(w *world) {
			p := w.start(firn.Config{})
			for i := range 20_000 / min(perMilli, 20) {
				for range perMilli {
					p.next()
				}
				time.Sleep(time.Duration(1+i%2*perMilli/2) * ms)
			}
			for n := 2; n <= 256; n++ {
				counts := make([]float64, n)
				for _, id := range w.issued {
					counts[int64(id)%int64(n)]++
				}
				mean := float64(len(w.issued)) / float64(n)
				if worst := max(slices.Max(counts)-mean, mean-slices.Min(counts)); worst > 7*math.Sqrt(mean) {
					w.Fatalf("%d a ms: id %% %d has a bucket %.0f from the mean %.0f", perMilli, n, worst, mean)
				}
			}
		})
	}
}

func TestTheRateIsUsedUp(t *testing.T) {
	inBubbles(t, func(w *world) {
		p := w.start(firn.Config{Layout: bubbleLayout("time=30,worker=2,seq=4,tick=10s"), MaxLead: time.Second, MaxWorkers: 1})
		for p.Err() == nil {
			p.next()
		}
		p.fails(firn.ErrBusy, "16 IDs every 10s")
		time.Sleep(8 * time.Second)
		ctx, cancel := context.WithTimeout(w.Context(), 100*ms)
		defer cancel()
		_, err := p.NextContext(ctx)
		w.wantError(err, context.DeadlineExceeded)
		if took := timed(func() { p.next() }); took != 900*ms {
			w.Errorf("waited %v for the next tick", took)
		}
	})
}

func TestNoWaiterStarves(t *testing.T) {
	inBubbles(t, func(w *world) {
		p := w.start(firn.Config{Layout: bubbleLayout("time=41,worker=2,seq=7"), MaxLead: 10 * ms, MaxWait: 300 * ms, MaxWorkers: 1})
		var wg sync.WaitGroup
		for range 200 {
			wg.Go(func() {
				for start := time.Now(); time.Since(start) < time.Second; {
					id, err := p.Next()
					if err != nil {
						w.Error(err)
						return
					}
					w.note(id)
				}
			})
		}
		if wg.Wait(); len(w.issued) < 120_000 {
			w.Errorf("callers got %d of the second's 128,000 IDs: %+v", len(w.issued), p.Stats())
		}
	})
}

// load asks for perMilli IDs every millisecond for d, and returns how many came.
func (p *process) load(perMilli int, d time.Duration) (n int) {
	var last firn.ID
	for start := time.Now(); time.Since(start) < d; time.Sleep(ms) {
		ids := p.fill(perMilli)
		if lead := time.Until(p.layout.Decode(ids[perMilli-1]).Time); ids[0] <= last || lead > time.Second {
			p.w.Fatalf("%d follows %d, and the batch ends %v ahead", ids[0], last, lead)
		}
		last, n = ids[perMilli-1], n+perMilli
	}
	return n
}

func TestElasticWorkers(t *testing.T) {
	for _, spec := range []string{"time=41,worker=6,seq=3", "time=41,seq=3,worker=6"} {
		inBubble(t, "cached", func(w *world) {
			p := w.start(firn.Config{Layout: bubbleLayout(spec), MaxWorkers: 12})
			first, atStart := p.Stats().Workers[0], p.Stats().StoreCalls
			p.fill(4000) // one burst is no reason for more
			time.Sleep(time.Second)
			if calls := p.Stats().StoreCalls - atStart; calls > 1 {
				w.Errorf("%d store calls after one burst", calls)
			}

			p.load(60, 2*time.Second)
			if n := p.load(60, 3*time.Second); n < 60*3000 {
				w.Errorf("got %d IDs in 3 s with %v", n, p.Stats().Workers)
			}
			p.load(200, 3*time.Second)
			held := p.Stats().Workers
			if len(held) != 12 || held[0] != first || slices.Min(held[1:]) < 32 {
				w.Errorf("holds %v, want 11 extras from the upper half", held)
			}
			p.load(20, 6*time.Second)
			if held := p.Stats().Workers; len(held) < 3 || len(held) > 6 {
				w.Errorf("holds %v for the load of two and a half", held)
			}

			time.Sleep(5 * time.Second)
			report, err := claim.Inspect(w.Context(), w.store, "")
			if got := fmt.Sprint(p.Stats().Workers, report.Taken, err); got != fmt.Sprint([]int64{first}, 1, nil) {
				w.Errorf("after the load: %s", got)
			}
			if p.load(60, 2*time.Second); len(p.Stats().Workers) == 1 {
				w.Error("it did not grow a second time")
			}
		})
	}
}

func TestTheFirstWorkerRidesOutAnOutageWithoutItsExtras(t *testing.T) {
	for _, outage := range outages {
		inBubble(t, "cached", func(w *world) {
			p := w.start(firn.Config{Layout: bubbleLayout("time=41,worker=6,seq=3")})
			if p.load(60, 2*time.Second); len(p.Stats().Workers) == 1 {
				w.Fatal("it did not grow")
			}
			p.link.Set(outage)
			p.load(60, time.Second)
			waits := p.Stats().Waits
			p.load(4, 20*time.Second)
			if s := p.Stats(); len(s.Workers) != 1 || s.Waits != waits {
				w.Errorf("%+v", s)
			}
			p.link.Set(faultstore.Faults{})
		})
	}
}

func TestLocalAscendsAtAnyRate(t *testing.T) {
	inBubble(t, "cached", func(w *world) {
		p := w.start(firn.Config{})
		local := p.generator.(*cachedgen.Generator).Local()
		var last firn.ID
		for i := range 60 {
			for range 1 << (i % 15) {
				id, err := local.Next()
				if err != nil || id <= last || time.Since(p.layout.Decode(id).Time) > 51*ms {
					w.Fatalf("%d, %v after %d", id, err, last)
				}
				last = id
				w.note(id)
				p.next()
			}
			time.Sleep(time.Duration(i%7*15) * ms)
		}
		p.stop()
		id, err := local.Next()
		if w.wantError(err, firn.ErrClosed); id != 0 {
			w.Errorf("a failed call gave %d", id)
		}
	})
}
