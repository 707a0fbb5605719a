package segment_test

import (
	"fmt"
	"log/slog"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

func TestPeriodWarnsUntilItIsWidened(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, log := memstore.New(), new(logBook)
		set := newSet(t, segment.Config{Store: store, Logger: slog.New(log)}, segment.Tag{Name: "t"})
		d := dated(t, set, "{yyyyMMdd}{3}")
		draw := func(n, lines int, least, most float64) {
			t.Helper()
			for range n {
				_, err := d.Next()
				must(t, err)
				time.Sleep(time.Second)
			}
			said, used := log.saying("nearly used up; use a greater width"), set.Stats()[0].Dated.Used
			if len(said) != lines || lines > 0 && said[0].day != "20000101" || used < least || used > most {
				t.Fatalf("%v is used and the log says %v; want %v to %v and %d lines", used, said, least, most, lines)
			}
		}
		draw(770, 0, 0.77, 0.8)
		draw(100, 1, 0.87, 0.9)
		must(t, newSet(t, segment.Config{Store: store}).SetFormat(t.Context(), "t", "{yyyyMMdd}{4}", ""))
		draw(2, 1, 0.087, 0.11)
		time.Sleep(24 * time.Hour)
		draw(0, 1, 0, 0)
	})
}

func TestCounterSeesWhatOthersHaveUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := new(logBook)
		set := newSet(t, segment.Config{Store: memstore.New(), Logger: slog.New(log)}, segment.Tag{Name: "t", Next: math.MaxInt64})
		c := counter(t, set, "t")
		if synctest.Wait(); c.Stats().Used != 1 || len(log.saying("nearly used up")) != 1 {
			t.Errorf("got %+v, and the log says %v", c.Stats(), log.at(slog.LevelWarn))
		}
	})
}

func TestNearlyUsedUpGoesByTheFormat(t *testing.T) {
	for tags, mostCalls := range map[int]int64{3: 5, 1000: 3} {
		bubble(t, fmt.Sprint(tags, " tags"), func(t *testing.T) {
			time.Sleep(20 * time.Hour) // 2 January in Tokyo
			ctx, store := t.Context(), &spyStore{Store: memstore.New()}
			set := newSet(t, segment.Config{Store: store})
			for i := range tags {
				must(t, set.Create(ctx, segment.Tag{Name: fmt.Sprint("T", i)}))
				must(t, set.SetFormat(ctx, fmt.Sprint("T", i), "{yyyyMMdd}{2}", "Asia/Tokyo"))
			}
			must(t, set.RaisePeriod(ctx, "T0", "20000101", 100)) // over
			must(t, set.RaisePeriod(ctx, "T1", "20000102", 100))
			must(t, set.RaisePeriod(ctx, "T2", "20000102", 100))
			must(t, set.SetFormat(ctx, "T2", "{yyyyMMdd}{3}", "Asia/Tokyo"))
			store.calls.Store(0)
			got, err := set.NearlyUsedUp(ctx)
			if err != nil || len(got) != 1 || got[0] != (segment.Stats{Tag: "T1", Period: "20000102", Used: 1}) || store.calls.Load() > mostCalls {
				t.Errorf("got %+v, %v in %d calls; want only T1, in %d at most", got, err, store.calls.Load(), mostCalls)
			}
		})
	}
}
