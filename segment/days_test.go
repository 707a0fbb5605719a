package segment_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

// A wallClock shows what it was last set to.
type wallClock struct{ unix atomic.Int64 }

func (c *wallClock) now() time.Time { return time.Unix(c.unix.Load(), 0) }

func (c *wallClock) set(t *testing.T, rfc3339 string) {
	at, err := time.Parse(time.RFC3339, rfc3339)
	must(t, err)
	c.unix.Store(at.Unix())
}

func TestHistoriesOfTheClock(t *testing.T) {
	type event struct {
		clock, want string
		restart     bool
	}
	for name, test := range map[string]struct {
		zone    string
		history []event
	}{
		"steps back over midnight": {"Asia/Shanghai", []event{
			{clock: "2026-12-24T23:59:59+08:00", want: "20261224000001"},
			{clock: "2026-12-25T00:00:00+08:00", want: "20261225000001"},
			{clock: "2026-12-24T23:59:58+08:00", want: "20261225000002"},
			{clock: "2026-12-24T22:00:00+08:00", want: "20261224000002"},
			{clock: "2026-12-25T00:00:01+08:00", want: "20261225000003"},
			{clock: "2026-12-25T00:00:02+08:00", want: "20261225000004", restart: true},
			{clock: "2026-12-24T23:59:59+08:00", want: "20261224000017", restart: true},
		}},
		"a year ahead for a moment": {"UTC", []event{
			{clock: "2026-12-25T12:00:00Z", want: "20261225000001"},
			{clock: "2027-12-25T12:00:00Z", want: "20271225000001"},
			{clock: "2026-12-25T12:00:01Z", want: "20261225000002"},
		}},
		"summer time skips midnight": {"America/Sao_Paulo", []event{
			{clock: "2018-11-03T23:30:00-03:00", want: "20181103000001"},
			{clock: "2018-11-03T23:59:59-03:00", want: "20181103000002"},
			{clock: "2018-11-04T01:00:00-02:00", want: "20181104000001"},
		}},
		"a day of 25 hours": {"Europe/Berlin", []event{
			{clock: "2026-10-25T00:00:00+02:00", want: "20261025000001"},
			{clock: "2026-10-25T23:59:59+01:00", want: "20261025000002"},
			{clock: "2026-10-26T00:00:00+01:00", want: "20261026000001"},
		}},
	} {
		bubble(t, name, func(t *testing.T) {
			var clock wallClock
			clock.set(t, test.history[0].clock)
			cfg := segment.Config{Store: memstore.New(), Clock: clock.now}
			set := newSet(t, cfg, segment.Tag{Name: "t"})
			d := datedIn(t, set, byDay, test.zone)
			for _, e := range test.history {
				if e.restart {
					must(t, set.Close())
				}
				clock.set(t, e.clock)
				if e.restart {
					set = newSet(t, cfg)
					d = datedIn(t, set, byDay, test.zone)
				}
				wantText(t, d, e.want)
			}
			if next := storedNext(t, cfg); next != 1 {
				t.Errorf("the tag's own counter moved to %d", next)
			}
		})
	}
}

func TestADayOverflows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := newSet(t, segment.Config{Store: memstore.New()}, segment.Tag{Name: "t", Next: 5000, Offset: 2, Increment: 2})
		d := dated(t, set, "单%d{yyyyMMdd}{3}")
		for n := 2; n < 1000; n += 2 {
			wantText(t, d, fmt.Sprintf("单%%d20000101%03d", n))
		}
		_, err := d.Next()
		wantError(t, err, segment.ErrExhausted, "width")
		time.Sleep(24 * time.Hour)
		wantText(t, d, "单%d20000102002")
	})
}

func TestADayLeavesNumbersToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := segment.Config{Store: memstore.New()}
		d := dated(t, newSet(t, cfg, segment.Tag{Name: "t"}), "{yyyyMMdd}{4}")
		for n := 1; n <= 500; n++ {
			wantText(t, d, fmt.Sprintf("20000101%04d", n))
		}
		synctest.Wait()
		if st := d.Stats(); st.Buffered > 10_000/50 {
			t.Errorf("one process holds %d of a day's 9,999 numbers", st.Buffered)
		}
	})
}

func TestAnOutageOverMidnight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := faultstore.New(memstore.New(), 1)
		d := dated(t, newSet(t, segment.Config{Store: store}, segment.Tag{Name: "t"}), "{yyyyMMdd}{18}")
		time.Sleep(24*time.Hour - 5*time.Minute)
		wantText(t, d, "20000101000000000000000001")
		synctest.Wait()
		store.Set(faultstore.Down)
		time.Sleep(5 * time.Minute)
		wantText(t, d, "20000102000000000000000001")
	})
}
