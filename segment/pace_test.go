package segment_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

// drawSteadily draws perSecond numbers a second, a multiple of 10, for d.
func drawSteadily(t *testing.T, c *segment.Counter, perSecond int, d time.Duration) {
	t.Helper()
	batch := make([]int64, perSecond/10)
	for start := time.Now(); time.Since(start) < d; time.Sleep(100 * time.Millisecond) {
		if err := c.Fill(batch); err != nil {
			t.Fatalf("after %v: %v", time.Since(start), err)
		}
	}
}

func TestBuffersOutlastTenMinutes(t *testing.T) {
	for _, rate := range []int{10, 1000, 20_000} {
		bubble(t, fmt.Sprint(rate, " a second"), func(t *testing.T) {
			store := faultstore.New(memstore.New(), 1)
			c := counter(t, newSet(t, segment.Config{Store: store}, segment.Tag{Name: "t"}), "t")
			drawSteadily(t, c, rate, 10*time.Minute)
			for range 200 { // wherever in the cycle the outage begins
				drawSteadily(t, c, rate, 5*time.Second)
				if seconds := c.Stats().Buffered / int64(rate); seconds < 600 || seconds > 1500 {
					t.Fatalf("the buffers would last %d s", seconds)
				}
			}
			for c.Stats().Buffered > 700*int64(rate) { // until a refill is near
				drawSteadily(t, c, rate, time.Second)
			}
			waits := c.Stats().Waits
			store.Set(faultstore.Down)
			drawSteadily(t, c, rate, 10*time.Minute)
			if st := c.Stats(); st.Waits != waits || st.LastStoreError == nil {
				t.Errorf("after the outage: %+v; want %d waits and an error", st, waits)
			}
		})
	}
}

func TestStepFollowsTheLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := segment.Config{Store: memstore.New(), Reserve: 10 * time.Second, MaxStep: 20_000}
		c := counter(t, newSet(t, cfg, segment.Tag{Name: "t", Step: 500}), "t")
		for _, phase := range []struct {
			rate     int
			length   time.Duration
			min, max int64
		}{
			{10, time.Minute, 500, 500},           // the floor
			{50_000, time.Second, 20_000, 20_000}, // the ceiling
			{10, 5 * time.Minute, 500, 500},
			{1000, time.Second, 10_000, 20_000}, // at once, now that it is earned
			{10, 5 * time.Minute, 500, 500},
		} {
			drawSteadily(t, c, phase.rate, phase.length)
			if step := c.Stats().Step; step < phase.min || step > phase.max {
				t.Errorf("at %d a second the step is %d; want %d to %d", phase.rate, step, phase.min, phase.max)
			}
		}
	})
}

func TestShortBurstMakesNoHugeGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := counter(t, newSet(t, segment.Config{Store: memstore.New()}, segment.Tag{Name: "t", Step: 1}), "t")
		drawAtOnce(t, c, 1, 100) // in no time at all
		synctest.Wait()
		if st := c.Stats(); st.Buffered > 2*100+1 {
			t.Errorf("100 numbers left %+v", st)
		}
	})
}

func TestMillionASecondNeverWaitsOnceWarm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The low ceiling makes the run cross many ranges.
		cfg := segment.Config{Store: delayed(100 * time.Millisecond), MaxStep: 500_000}
		c := counter(t, newSet(t, cfg, segment.Tag{Name: "t"}), "t")
		draw := func(d time.Duration) segment.Stats {
			for range d / time.Millisecond {
				for range 1000 {
					if _, err := c.Next(); err != nil {
						t.Fatal(err)
					}
				}
				time.Sleep(time.Millisecond)
			}
			return c.Stats()
		}
		warm := draw(time.Second)
		if end := draw(4 * time.Second); end.Waits != warm.Waits || end.Fetches < warm.Fetches+7 {
			t.Errorf("from %+v to %+v; want fetches and no wait", warm, end)
		}
	})
}
