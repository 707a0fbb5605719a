package preflight

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

func TestCountersOfANamespaceOfTagsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), memstore.New()
		set, err := segment.New(ctx, segment.Config{Store: store, Namespace: "ns"})
		must(t, err)
		defer set.Close()
		findings := func() (lines []string) {
			before, _ := store.List(ctx, "ns/")
			for _, f := range Run(ctx, store, "the store", "ns").Findings {
				if f.Topic == checkup.Counters {
					lines = append(lines, fmt.Sprintf("%s %.60s", f.Verdict, f.Text))
				}
			}
			if after, _ := store.List(ctx, "ns/"); !maps.EqualFunc(before, after, slices.Equal) {
				t.Error("the check changed the store")
			}
			return lines
		}
		want := func(lines ...string) {
			t.Helper()
			if got := findings(); !slices.Equal(got, lines) {
				t.Errorf("got %q, want %q", got, lines)
			}
		}
		const fine = "ok none in the namespace is nearly used up"
		must(t, set.Create(ctx, segment.Tag{Name: "order"}))
		must(t, set.SetFormat(ctx, "order", "{yyyyMMdd}{6}", ""))
		must(t, set.RaisePeriod(ctx, "order", "20000101", 799_000))
		want(fine)
		must(t, set.RaisePeriod(ctx, "order", "20000101", 855_000))
		want(`unsafe tag "order" has used 85% of its numbers for 20000101`)
		time.Sleep(24 * time.Hour)
		want(fine)

		for i := range 12 {
			must(t, set.Create(ctx, segment.Tag{Name: fmt.Sprint("t", i), Next: math.MaxInt64}))
		}
		put(t, store, "ns/tags/format/broken", "{")
		if got := findings(); len(got) != 12 || got[0] != `unsafe tag "t0" has used 100% of its numbers` ||
			got[10] != "unsafe and 2 more, none of them fuller" || got[11][:7] != "unknown" {
			t.Errorf("got %q", got)
		}
	})
}
