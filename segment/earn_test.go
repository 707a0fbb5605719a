package segment_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

// usedOfPeriod returns how many numbers of the only period are reserved.
func usedOfPeriod(t *testing.T, set *segment.Set) int64 {
	t.Helper()
	periods, err := set.Periods(t.Context(), "t")
	if err != nil || len(periods) != 1 {
		t.Fatalf("Periods() = %v, %v; want one", periods, err)
	}
	return periods[0].Next - 1
}

// A process that is killed is a set that stays open, with its refills done.
func TestKilledServersUseUpLittleOfADay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := segment.Config{Store: memstore.New()}
		operator := newSet(t, cfg, segment.Tag{Name: "t"})
		for range 40 {
			d := dated(t, newSet(t, cfg), "{yyyyMMdd}{6}")
			for n := range int64(200) {
				_, err := d.Next()
				must(t, err)
				if synctest.Wait(); d.Stats().Buffered > max(2*(n+1), 16) {
					t.Fatalf("holds more than it has earned: %+v", d.Stats())
				}
			}
		}
		used := usedOfPeriod(t, operator)
		if t.Log(used); used > 25_000 {
			t.Errorf("8,000 numbers used up %d", used)
		}
	})
}

func TestKilledServerLeavesASmallGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := segment.Config{Store: memstore.New()}
		c := counter(t, newSet(t, cfg, segment.Tag{Name: "t"}), "t")
		for n := int64(1); n <= 10_000; n++ {
			wantNext(t, c, n)
			if synctest.Wait(); c.Stats().Buffered > 2*n+1000 {
				t.Fatalf("holds more than it has earned: %+v", c.Stats())
			}
		}
		next := storedNext(t, cfg)
		if t.Log(next); next > 32_000 {
			t.Errorf("10,000 numbers left the counter at %d", next)
		}
	})
}

func TestShortJobsUseUpLittleOfADay(t *testing.T) {
	for _, pause := range []time.Duration{0, time.Millisecond, 10 * time.Millisecond, time.Second} {
		bubble(t, fmt.Sprint(pause, " apart"), func(t *testing.T) {
			cfg := segment.Config{Store: delayed(time.Millisecond)}
			operator := newSet(t, cfg, segment.Tag{Name: "t"})
			must(t, operator.SetFormat(t.Context(), "t", "{yyyyMMdd}{6}", ""))
			job := func(set *segment.Set) error {
				d, err := set.Dated(t.Context(), "t")
				for i := 0; i < 200 && err == nil; i++ {
					_, err = d.Next()
					time.Sleep(pause)
				}
				return errors.Join(err, set.Close())
			}
			places := make(chan struct{}, 10)
			var jobs sync.WaitGroup
			for range 150 {
				places <- struct{}{}
				set := newSet(t, cfg)
				jobs.Go(func() {
					if err := job(set); err != nil {
						t.Error(err)
					}
					<-places
				})
			}
			jobs.Wait()
			used := usedOfPeriod(t, operator)
			if t.Log(used); used > 80_000 {
				t.Errorf("30,000 numbers used up %d", used)
			}
		})
	}
}

func TestLoadRidesOutAnOutageAsLongAsItHasLasted(t *testing.T) {
	const rate = 100
	for _, age := range []time.Duration{10 * time.Second, time.Minute, 10 * time.Minute} {
		// How long before midnight the outage begins; none for a plain counter.
		for name, lead := range map[string]time.Duration{"plain": 0, "at noon": 12 * time.Hour, "over midnight": age / 2, "from midnight": 1, "after midnight": -age / 2} {
			bubble(t, fmt.Sprint(age, " ", name), func(t *testing.T) {
				time.Sleep(24*time.Hour - lead - age)
				store := faultstore.New(memstore.New(), 1)
				set := newSet(t, segment.Config{Store: store}, segment.Tag{Name: "t"})
				c, d := counter(t, set, "t"), dated(t, set, "{yyyyMMdd}{8}")
				fill, stats := func() error { return d.Fill(make([]string, rate/10)) }, d.Stats
				if name == "plain" {
					fill, stats = func() error { return c.Fill(make([]int64, rate/10)) }, c.Stats
				}
				start := time.Now()
				for ; time.Since(start) < age; time.Sleep(100 * time.Millisecond) {
					must(t, fill())
					// It must hold wherever in the cycle of refills the outage begins.
					if synctest.Wait(); stats().Buffered < int64(time.Since(start).Seconds()*rate) {
						t.Fatalf("after %v: %+v", time.Since(start), stats())
					}
				}
				held := stats().Buffered
				if t.Log(held/rate, "s in hand"); held > int64(2*age.Seconds()*rate)+1000 {
					t.Errorf("holds more than it has earned: %+v", stats())
				}
				store.Set(faultstore.Down)
				for start = time.Now(); time.Since(start) < age; time.Sleep(100 * time.Millisecond) {
					if err := fill(); err != nil {
						t.Fatalf("%v into the outage: %v", time.Since(start), err)
					}
				}
			})
		}
	}
}

func TestBurstEarnsBuffersUntilItsRateHasFaded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := dated(t, freshSet(t), "{yyyyMMdd}{8}")
		must(t, d.Fill(make([]string, 50_000)))
		if synctest.Wait(); d.Stats().Buffered != 100_000 {
			t.Errorf("%+v; want twice the burst in hand", d.Stats())
		}
		time.Sleep(24 * time.Hour)
		wantText(t, d, "2000010200000001")
		if synctest.Wait(); d.Stats().Buffered < 500 || d.Stats().Buffered > 2000 {
			t.Errorf("%+v; want about the tag's step in hand", d.Stats())
		}
	})
}
