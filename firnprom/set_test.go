package firnprom_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/firn-id/firn/firnprom"
	"github.com/firn-id/firn/segment"
)

type fixedSet []segment.Stats

func (f *fixedSet) Stats() []segment.Stats { return *f }

func TestTagsBeyondTheLimitAreSummed(t *testing.T) {
	var set fixedSet
	add := func(prefix string, n int) {
		for i := range n {
			set = slices.Insert(set, 0, segment.Stats{
				Tag: fmt.Sprint(prefix, i), Used: 0.5, Buffered: 1, Issued: 2, Waits: 3, StoreErrors: 4, LostWrites: 5,
				Dated: &segment.Stats{Used: 0.25, Buffered: 6, Issued: 7, Waits: 8, StoreErrors: 9},
			})
		}
	}
	reg := prometheus.NewPedanticRegistry()
	reg.MustRegister(firnprom.NewSetCollector(&set))
	want := func(unnamed float64) {
		t.Helper()
		want := map[string]float64{}
		for name, each := range map[string]float64{
			"used_ratio": 0.5, "buffered": 1, "issued_total": 2, "waits_total": 3, "store_errors_total": 4, "lost_writes_total": 5,
			"dated_used_ratio": 0.25, "dated_buffered": 6, "dated_issued_total": 7, "dated_waits_total": 8, "dated_store_errors_total": 9,
		} {
			for i := range 1000 {
				want[fmt.Sprint("firn_tag_", name, " old", i)] = each
			}
			if each >= 1 { // of the shares it has the greatest
				each *= unnamed
			}
			if unnamed > 0 {
				want["firn_tag_"+name+" "] = each
			}
		}
		got := scrape(t, reg)
		for name, value := range want {
			if got[name] != value {
				t.Fatalf("%q is %v, want %v", name, got[name], value)
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("%d series, want %d", len(got), len(want))
		}
	}
	add("old", 1000)
	want(0)
	add("new", 1)
	want(1)
	add("more", 3000)
	want(3001)
}

func TestTwoSetsNeedALabel(t *testing.T) {
	reg := prometheus.NewPedanticRegistry()
	register := func(space string, issued uint64) error {
		return prometheus.WrapRegistererWith(prometheus.Labels{"space": space}, reg).
			Register(firnprom.NewSetCollector(&fixedSet{{Tag: "t", Issued: issued}}))
	}
	if a, b, again := register("a", 1), register("b", 2), register("b", 3); a != nil || b != nil || again == nil {
		t.Errorf("got %v, %v and %v; want only the third refused", a, b, again)
	}
	if got := scrape(t, reg); got["firn_tag_issued_total a t"] != 1 || got["firn_tag_issued_total b t"] != 2 {
		t.Errorf("got %v", got)
	}
}
