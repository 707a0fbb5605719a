package segment_test

import (
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/internal/test/replicated"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

const byDay = "{yyyyMMdd}{6}"

// dated sets the format of "t", in UTC, and opens it.
func dated(t *testing.T, set *segment.Set, pattern string) *segment.Dated {
	t.Helper()
	return datedIn(t, set, pattern, "")
}

func datedIn(t *testing.T, set *segment.Set, pattern, zone string) *segment.Dated {
	t.Helper()
	must(t, set.SetFormat(t.Context(), "t", pattern, zone))
	return openDated(t, set)
}

func openDated(t *testing.T, set *segment.Set) *segment.Dated {
	t.Helper()
	d, err := set.Dated(t.Context(), "t")
	must(t, err)
	return d
}

func wantText(t *testing.T, d *segment.Dated, want string) {
	t.Helper()
	if got, err := d.Next(); got != want || err != nil {
		t.Fatalf("Next() = %q, %v; want %q", got, err, want)
	}
}

func freshSet(t *testing.T) *segment.Set {
	return newSet(t, segment.Config{Store: memstore.New()}, segment.Tag{Name: "t"})
}

func TestPatterns(t *testing.T) {
	for pattern, want := range map[string][3]string{ // on 1 January, 2 January and 2 February
		"SO-{yyyyMMdd}{6}":   {"SO-20000101000001", "SO-20000102000001", "SO-20000202000001"},
		"{dd.MM.yy} {2}号":    {"01.01.00 01号", "02.01.00 01号", "02.02.00 01号"},
		"{yyyy}{MM}%s{1}":    {"200001%s1", "200001%s2", "200002%s1"},
		"yyyy {3}/{yyyy}/dd": {"yyyy 001/2000/dd", "yyyy 002/2000/dd", "yyyy 003/2000/dd"},
	} {
		bubble(t, pattern, func(t *testing.T) {
			d := dated(t, freshSet(t), pattern)
			wantText(t, d, want[0])
			time.Sleep(24 * time.Hour)
			wantText(t, d, want[1])
			time.Sleep(31 * 24 * time.Hour)
			wantText(t, d, want[2])
		})
	}
}

func TestBadFormats(t *testing.T) {
	set := freshSet(t)
	for pattern, want := range map[string]string{
		"": "no counter", "{yyyy}": "no counter", "{6}": "no year", "{MMdd}{6}": "no year", "{yyyydd}{6}": "no month",
		"{yyyy}{0}": "no width", "{yyyy}{19}": "no width", "{yyyy}{}": "no width", "{yyyy}{3}{3}": "two widths",
		"{yyyyMMddHH}{4}": "no hours", "{YYYYmmDD}{4}": "just these letters", "{yyy}{4}": "no date", "{yyyy}{yy}{4}": "repeats",
		"{yyyy{4}": "no partner", "{yyyy}{4}}": "no partner", " {yyyy}{4}": "space",
		"a\nb{yyyy}{4}": "printable", "\xff{yyyy}{4}": "printable", "\u202e{yyyy}{4}": "printable",
		strings.Repeat("x", 65) + "{yyyy}{4}": "up to 64", strings.Repeat("x", 1<<20): "up to 128",
	} {
		wantError(t, set.SetFormat(t.Context(), "t", pattern, ""), segment.ErrInvalid, want)
	}
	for _, zone := range []string{"local", "Local", "localtime", "posixrules", "Mars/Olympus", "asia/shanghai", "+08:00", "../UTC"} {
		wantError(t, set.SetFormat(t.Context(), "t", "{yyyy}{4}", zone), segment.ErrInvalid, "Asia/Shanghai")
	}
	_, err := set.Dated(t.Context(), "t")
	wantError(t, err, segment.ErrUnknownTag, "no format")

	leaf, err := segment.NewTokenless(segment.Config{Store: memstore.New()}, 1)
	must(t, err)
	defer leaf.Close()
	_, datedErr := leaf.Dated(t.Context(), "t")
	_, listErr := leaf.Periods(t.Context(), "")
	for _, err := range []error{datedErr, listErr, leaf.SetFormat(t.Context(), "t", "{yyyy}{4}", ""), leaf.RaisePeriod(t.Context(), "t", "2026", 1)} {
		wantError(t, err, segment.ErrInvalid, "Leaf's table")
	}
}

func TestOnlyTheWidthGrows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := segment.Config{Store: memstore.New()}
		d, operator := dated(t, newSet(t, cfg, segment.Tag{Name: "t"}), "{yyyyMM}{2}"), newSet(t, cfg)
		must(t, operator.SetFormat(t.Context(), "t", "{yyyy}{MM}{2}", "UTC"))
		for _, other := range [][2]string{{"{yyyy}{4}"}, {"{yyMM}{4}"}, {"x{yyyyMM}{2}"}, {"{yyyyMM}{2}", "Asia/Tokyo"}} {
			wantError(t, operator.SetFormat(t.Context(), "t", other[0], other[1]), segment.ErrInvalid, "only the width")
		}
		must(t, d.Fill(make([]string, 99)))
		_, err := d.Next()
		wantError(t, err, segment.ErrExhausted, "width")
		must(t, operator.SetFormat(t.Context(), "t", "{yyyyMM}{3}", ""))
		must(t, operator.SetFormat(t.Context(), "t", "{yyyyMM}{2}", "")) // a program restarts
		time.Sleep(time.Second)
		wantText(t, d, "200001100")
	})
}

func TestOneOfTwoRacingFormatsWins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &spyStore{Store: memstore.New()}
		newSet(t, segment.Config{Store: store}, segment.Tag{Name: "t"})
		store.around = func(_ int64, swap func() (bool, error)) (bool, error) {
			time.Sleep(time.Millisecond) // until both have found no format
			return swap()
		}
		var errs [2]error
		var both sync.WaitGroup
		for i, pattern := range []string{"{yyyyMM}{8}", "{yyyyMMdd}{6}"} {
			set := newSet(t, segment.Config{Store: store})
			both.Go(func() { errs[i] = set.SetFormat(t.Context(), "t", pattern, "") })
		}
		if both.Wait(); (errs[0] == nil) == (errs[1] == nil) {
			t.Error(errs)
		}
	})
}

func TestALostFormatIsKnownByItsPeriods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, restored := memstore.New(), memstore.New()
		wantText(t, dated(t, newSet(t, segment.Config{Store: store}, segment.Tag{Name: "t"}), "{yyMMdd}{6}"), "000101000001")
		records, err := store.List(t.Context(), "default/tags/day/")
		must(t, err)
		for key, value := range records {
			_, err := restored.CompareAndSwap(t.Context(), key, nil, value)
			must(t, err)
		}
		set := newSet(t, segment.Config{Store: restored}, segment.Tag{Name: "t"})
		wantError(t, set.SetFormat(t.Context(), "t", "{yyddMM}{6}", ""), segment.ErrInvalid, "{yyMMdd}{6}")
		wantText(t, dated(t, set, "{yyMMdd}{6}"), "000101000017")
	})
}

func TestTwoDigitYearsEndWithTheCentury(t *testing.T) {
	var clock wallClock
	clock.set(t, "2099-12-31T23:59:59Z")
	d := dated(t, newSet(t, segment.Config{Store: memstore.New(), Clock: clock.now}, segment.Tag{Name: "t"}), "{yy}{2}")
	wantText(t, d, "9901")
	clock.set(t, "2100-01-01T00:00:00Z")
	_, err := d.Next()
	wantError(t, err, firn.ErrTimeOutOfRange, "2000 to 2099")
}

func TestTheDateFollowsTheZone(t *testing.T) {
	for zoneName, from := range map[string]string{
		"America/Havana":      "2026-10-30T00:00:00Z", // midnight comes twice
		"Atlantic/Azores":     "2026-10-23T00:00:00Z", // and here
		"Asia/Amman":          "2021-10-27T00:00:00Z", // and east of Greenwich
		"Asia/Beirut":         "2026-03-27T00:00:00Z", // midnight is skipped
		"Pacific/Apia":        "2011-12-28T00:00:00Z", // a whole day is
		"Australia/Lord_Howe": "2040-12-29T00:00:00Z", // a leap year ends
	} {
		bubble(t, zoneName, func(t *testing.T) {
			var clock wallClock
			clock.set(t, from)
			zone, err := time.LoadLocation(zoneName)
			must(t, err)
			d := datedIn(t, newSet(t, segment.Config{Store: memstore.New(), Clock: clock.now}, segment.Tag{Name: "t"}), byDay, zoneName)
			for range 4 * 48 {
				if text, err := d.Next(); err != nil || text[:8] != clock.now().In(zone).Format("20060102") {
					t.Fatalf("%s, %v at %v", text, err, clock.now().In(zone))
				}
				clock.unix.Add(30 * 60)
			}
		})
	}
}

func TestAFormatRecordIsChecked(t *testing.T) {
	for value, want := range map[string]string{
		`{"version":2,"pattern":[]}`:                                         "version 2, and this firn reads up to 1; upgrade",
		`{"version":1,"tag":"t","pattern":"{6}","zone":"UTC"}`:               "damaged",
		`{"version":1,"tag":"t","pattern":"{yyyy}{6}","zone":"Mars/Tharsi"}`: "time/tzdata",
	} {
		store := memstore.New()
		set := newSet(t, segment.Config{Store: store}, segment.Tag{Name: "t"})
		_, err := store.CompareAndSwap(t.Context(), "default/tags/format/t", nil, []byte(value))
		must(t, err)
		if _, err := set.Dated(t.Context(), "t"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", value, err, want)
		}
		if set.SetFormat(t.Context(), "t", "{yyyy}{6}", "") == nil {
			t.Errorf("%s was overwritten", value)
		}
	}
}

func TestRaisePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := newSet(t, segment.Config{Store: memstore.New()}, segment.Tag{Name: "t", Next: 9000, Offset: 2, Increment: 2}, segment.Tag{Name: "t2"})
		raise := func(period string, next int64) error { return set.RaisePeriod(t.Context(), "t", period, next) }
		wantError(t, raise("200001", 5), segment.ErrInvalid, "no format")
		wantError(t, raise("20000101", 5), segment.ErrInvalid, "no format")
		must(t, set.SetFormat(t.Context(), "t2", byDay, ""))
		must(t, set.RaisePeriod(t.Context(), "t2", "20000101", 5))
		must(t, set.SetFormat(t.Context(), "t", "{yyyyMM}{4}", ""))
		for period, want := range map[string]string{"": "such as", "200013": "such as", "../../": "such as", "20000101": "by the month"} {
			wantError(t, raise(period, 5), segment.ErrInvalid, want)
		}
		wantError(t, raise("200001", 10_001), segment.ErrInvalid, "too wide")
		must(t, raise("200001", 5))
		wantError(t, raise("200001", 5), segment.ErrInvalid, "never lowered")
		wantText(t, dated(t, set, "{yyyyMM}{4}"), "2000010006")
		if periods, err := set.Periods(t.Context(), "t"); err != nil || len(periods) != 1 || periods[0].Name != "200001" || periods[0].Next <= 6 {
			t.Error(periods, err)
		}
	})
}

func TestALongerPeriodIsPutBackAndGivenBack(t *testing.T) {
	for pattern, date := range map[string]string{"{yyyyMM}{6}": "200001", "{yyyy}{6}": "2000"} {
		bubble(t, pattern, func(t *testing.T) {
			s := newSite(t, replicated.Grace)
			a := s.start()
			must(t, a.SetFormat(t.Context(), "t", pattern, ""))
			s.lose(0, func() {
				d, err := a.Dated(t.Context(), "t")
				must(t, err)
				wantText(t, d, date+"000001")
			})
			b, began := s.startWith(segment.Config{MaxWait: time.Minute}), time.Now()
			d := dated(t, b.Set, pattern)
			if time.Since(began) == 0 {
				t.Error("the format did not wait for the grace")
			}
			wantText(t, d, date+"000011")
			s.wantLost(a, 1, 0)
			must(t, b.Close())
			wantText(t, dated(t, s.start().Set, pattern), date+"000012")
		})
	}
}

func TestAnOversizedFillLeavesThePeriodToOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := segment.Config{Store: memstore.New()}
		greedy := dated(t, newSet(t, cfg, segment.Tag{Name: "t"}), "{yyyy}{4}")
		wantError(t, greedy.Fill(make([]string, 10_000)), segment.ErrExhausted, "9999 numbers left")
		must(t, dated(t, newSet(t, cfg), "{yyyy}{4}").Fill(make([]string, 9000)))
	})
}

func TestPastPeriodsLeaveMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock wallClock
		clock.set(t, "2026-01-01T12:00:00Z")
		set := newSet(t, segment.Config{Store: memstore.New(), Clock: clock.now}, segment.Tag{Name: "t"})
		d := dated(t, set, byDay)
		wantText(t, d, "20260101000001")
		for range 30 {
			clock.unix.Add(24 * 60 * 60)
			wantText(t, d, clock.now().UTC().Format("20060102")+"000001")
		}
		st := set.Stats()
		if open := set.OpenCounters(); open > 3 || len(st) != 1 || st[0].Issued != 0 || st[0].Dated.Issued != 31 || st[0].Dated.Period != "20260131" {
			t.Errorf("%d counters, %+v, %+v", open, st, st[0].Dated)
		}
		clock.set(t, "2026-01-01T12:00:00Z")
		wantText(t, d, "20260101000017")
	})
}

func TestLookUpsOfAFormatAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faulty := faultstore.New(memstore.New(), 1)
		store := &spyStore{Store: faulty}
		set := newSet(t, segment.Config{Store: store, Logger: slog.New(slog.DiscardHandler)}, segment.Tag{Name: "t"})
		for range 10_000 {
			_, err := set.Dated(t.Context(), "t")
			wantError(t, err, segment.ErrUnknownTag, "no format")
		}
		if calls := store.calls.Load(); calls > 100 {
			t.Errorf("%d calls to the store", calls)
		}
		wantText(t, dated(t, set, "{yyyy}{6}"), "2000000001")
		faulty.Set(faultstore.Down)
		d, err := set.Dated(t.Context(), "t")
		must(t, err)
		wantText(t, d, "2000000002")
	})
}
