package server

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"go.uber.org/atomic"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

func (f *fixture) setFormat(tag, pattern string) {
	f.t.Helper()
	check(f.t, f.Counters.SetFormat(f.t.Context(), tag, pattern, ""))
}

func (f *fixture) dated(tag string, n int) []string {
	f.t.Helper()
	w := f.get(fmt.Sprintf("/v1/tags/%s/dated?n=%d", url.PathEscape(tag), n))
	var body struct{ IDs []string }
	if err := json.Unmarshal(w.Body.Bytes(), &body); err != nil || len(body.IDs) != n || w.Header().Get("Content-Length") != strconv.Itoa(w.Body.Len()) {
		f.t.Fatalf("%d %v %.200s: %v", w.Code, w.Header(), w.Body, err)
	}
	return body.IDs
}

func TestAPatternStaysText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		const head, tail = `<html>"\%d单 `, `","x</script>`
		for _, tag := range []string{"<b>", "..", "/"} {
			check(t, f.Counters.Create(t.Context(), segment.Tag{Name: tag, Offset: 7, Increment: 10}))
			f.setFormat(tag, head+"{yyyyMM}{18}"+tail)
			n := 7
			want := func(texts []string) {
				t.Helper()
				for _, got := range texts {
					if want := fmt.Sprintf("%s200001%018d%s", head, n, tail); got != want {
						t.Fatalf("got %q, want %q", got, want)
					}
					n += 10
				}
			}
			for _, size := range []int{1, 2, 1500} {
				want(f.dated(tag, size))
			}
			w := f.get("/v1/tags/"+url.PathEscape(tag)+"/dated?n=3", "Accept: text/plain")
			want(strings.Split(strings.TrimSuffix(w.Body.String(), "\n"), "\n"))
			if h := w.Header(); h.Get("Content-Type") != typeText[0] || h.Get("X-Content-Type-Options") != "nosniff" {
				t.Errorf("headers %v", h)
			}
		}
		if page := f.get("/").Body.String(); !strings.Contains(page, `&lt;b&gt; <span class="soft">dated, 200001`) || strings.Contains(page, "<b>") {
			t.Errorf("the status page: %s", page)
		}
	})
}

func TestDatedLimitsAndErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		wantError(t, f.get("/v1/tags/typo/dated"), 404, "unknown_tag")
		if message := wantError(t, f.get("/v1/tags/order/dated"), 404, "unknown_tag"); !strings.Contains(message, "firn tags format") {
			t.Error(message)
		}
		f.setFormat("order", "{yyyyMMdd}{5}")
		for _, query := range []string{"n=0", "n=100001", "n=x", "n=1&n=2"} {
			wantError(t, f.get("/v1/tags/order/dated?"+query), 400, "bad_request")
		}
		wantError(t, f.get("/v1/tags/"+strings.Repeat("x", 129)+"/dated"), 400, "bad_request")
		wantError(t, f.get("HEAD /v1/tags/order/dated"), 405, "method_not_allowed")
		wantError(t, f.get("/v1/tags/order/dated?n=100000"), 503, "exhausted")
		if texts := f.dated("order", 99_999); texts[0] != "2000010100001" || texts[99_998] != "2000010199999" {
			t.Errorf("from %s to %s", texts[0], texts[99_998])
		}
		wantError(t, f.get("/v1/tags/order/dated"), 503, "exhausted")
		wantError(t, newFixture(t, withToken).get("/v1/tags/order/dated"), http.StatusUnauthorized, "unauthorized")
	})
}

func TestDatedSeriesOutliveTheirPeriods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		f.setFormat("order", "{yyyyMMdd}{6}")
		for range 10 {
			f.dated("order", 3)
			time.Sleep(24 * time.Hour)
		}
		page := f.get("/metrics").Body.String()
		if !strings.Contains(page, `firn_tag_dated_issued_total{tag="order"} 30`+"\n") || strings.Contains(page, "firn_tag_buffered") {
			t.Error(page)
		}
	})
}

// A datedFleet is two servers and a Go program on one store. The servers' clocks are a
// second behind the program's and a second ahead of it.
type datedFleet struct {
	servers []*fixture
	program *segment.Set
}

func startDatedFleet(t *testing.T, store firn.Store, clock *atomic.Time) (fleet datedFleet) {
	open := func(skew time.Duration) *segment.Set {
		set, err := segment.New(t.Context(), segment.Config{
			Store: store, Logger: slog.New(slog.DiscardHandler), Clock: func() time.Time { return clock.Load().Add(skew) },
		})
		check(t, err)
		t.Cleanup(func() { set.Close() })
		return set
	}
	for _, skew := range []time.Duration{-time.Second, time.Second} {
		f := newFixture(t)
		cfg := f.Config
		cfg.Counters = open(skew)
		f.Server = New(cfg)
		fleet.servers = append(fleet.servers, f)
	}
	fleet.program = open(0)
	return fleet
}

func copyStore(t *testing.T, from firn.Store) firn.Store {
	to := memstore.New()
	records, err := from.List(t.Context(), "")
	check(t, err)
	for key, value := range records {
		_, err := to.CompareAndSwap(t.Context(), key, nil, value)
		check(t, err)
	}
	return to
}

// drawAroundARestore draws all through the hours around a moment, restores a backup from
// before or amid them, and draws through them again. It returns how many texts came twice.
func drawAroundARestore(t *testing.T, zoneName, moment string, backupAt int, runbook bool) (repeated int) {
	zone, err := time.LoadLocation(zoneName)
	check(t, err)
	at, err := time.Parse(time.RFC3339, moment)
	check(t, err)
	layouts := map[string]string{"yyyyMMdd": "20060102", "yyyyMM": "200601", "yyyy": "2006"} // by tag
	setFormats := func(set *segment.Set) {
		for tag := range layouts {
			check(t, set.SetFormat(t.Context(), tag, "SO-{"+tag+"}{6}", zoneName))
		}
	}
	var (
		store, backup firn.Store = memstore.New(), nil
		clock                    = atomic.NewTime(at)
		seen                     = map[string]bool{}
		largest                  = map[[2]string]int64{} // by tag and period
	)
	drawAll := func(fleet datedFleet) {
		for step := -4; step <= 4; step++ {
			now := at.Add(time.Duration(step) * 30 * time.Minute)
			clock.Store(now)
			if step == backupAt && backup == nil {
				backup = copyStore(t, store)
			}
			for tag, layout := range layouts {
				dated, err := fleet.program.Dated(t.Context(), tag)
				check(t, err)
				own, err := dated.Next()
				check(t, err)
				if want := "SO-" + now.In(zone).Format(layout); !strings.HasPrefix(own, want) {
					t.Errorf("%s at %v, want %s", own, now.In(zone), want)
				}
				for _, text := range slices.Concat([]string{own}, fleet.servers[0].dated(tag, 300), fleet.servers[1].dated(tag, 1)) {
					if seen[text] {
						repeated++
					}
					n, err := strconv.ParseInt(text[len(text)-6:], 10, 64)
					check(t, err)
					period := [2]string{tag, text[3 : len(text)-6]}
					seen[text], largest[period] = true, max(largest[period], n)
				}
			}
		}
	}

	fleet := startDatedFleet(t, store, clock)
	for tag := range layouts {
		check(t, fleet.program.Create(t.Context(), segment.Tag{Name: tag}))
	}
	if backupAt < -4 {
		backup = copyStore(t, store)
	}
	setFormats(fleet.program)
	drawAll(fleet)
	if repeated > 0 {
		t.Errorf("%d texts came twice before the restore", repeated)
	}

	// The first fleet never reaches the restored store, as if it had been killed.
	fleet = startDatedFleet(t, backup, clock)
	setFormats(fleet.program)
	periods, err := fleet.program.Periods(t.Context(), "")
	check(t, err)
	for period, n := range largest {
		high := func(p segment.Period) bool { return [2]string{p.Tag, p.Name} == period && p.Next > n }
		if runbook && !slices.ContainsFunc(periods, high) {
			check(t, fleet.program.RaisePeriod(t.Context(), period[0], period[1], n+1))
		}
	}
	drawAll(fleet)
	return repeated
}

func TestDatedNumbersNeverRepeat(t *testing.T) {
	for name, test := range map[string]struct{ zone, moment string }{
		"midnight":             {"Asia/Shanghai", "2026-12-25T00:00:00+08:00"},
		"a month's end":        {"Asia/Shanghai", "2028-03-01T00:00:00+08:00"},
		"a year's end":         {"Europe/Berlin", "2041-01-01T00:00:00+01:00"},
		"summer time ends":     {"Europe/Berlin", "2026-10-25T02:00:00+01:00"},
		"midnight is skipped":  {"America/Asuncion", "2023-10-01T01:00:00-03:00"},
		"midnight comes twice": {"America/Havana", "2026-11-01T00:00:00-04:00"},
		"23:00 comes twice":    {"America/Santiago", "2026-04-04T23:00:00-04:00"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for _, backupAt := range []int{-5, -2} {
					if repeated := drawAroundARestore(t, test.zone, test.moment, backupAt, true); repeated > 0 {
						t.Errorf("%d texts came twice", repeated)
					}
				}
				if drawAroundARestore(t, test.zone, test.moment, -4, false) == 0 {
					t.Error("nothing repeats without the runbook, so the test does not need it")
				}
			})
		})
	}
}
