package firnprom_test

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/firnprom"
)

type fixed firn.Stats

func (f *fixed) Stats() firn.Stats { return firn.Stats(*f) }

// scrape returns every series by its name and label values.
func scrape(t *testing.T, reg prometheus.Gatherer) map[string]float64 {
	t.Helper()
	families, err := reg.Gather()
	if err != nil {
		t.Fatal(err)
	}
	series := map[string]float64{}
	for _, f := range families {
		for _, m := range f.GetMetric() {
			name := f.GetName()
			for _, l := range m.GetLabel() {
				name += " " + l.GetValue()
			}
			if s := m.GetSummary(); s != nil {
				series[name+" count"] = float64(s.GetSampleCount())
			}
			series[name] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetSummary().GetSampleSum()
		}
	}
	return series
}

func TestEveryStatisticHasItsSeries(t *testing.T) {
	gen := &fixed{
		Workers: []int64{7, 600}, ReserveLeft: 3 * time.Second, Lead: 250 * time.Millisecond,
		ClockOffset: -4 * time.Second, LayoutLeft: 5 * time.Second,
		Issued: 6, Waits: 7, RingMisses: 8, StepsBack: 9, StepsForward: 10, WorkersLost: 11, LostWrites: 12, ReplicasWrittenOff: 16,
		StoreCalls: 13, StoreErrors: 14, StoreTime: 15 * time.Second,
	}
	reg := prometheus.NewPedanticRegistry()
	reg.MustRegister(firnprom.NewCollector(gen))
	want := map[string]float64{
		"firn_workers_held": 2, "firn_reservation_left_seconds": 3, "firn_lead_seconds": 0.25,
		"firn_clock_offset_seconds": -4, "firn_layout_left_seconds": 5,
		"firn_ids_issued_total": 6, "firn_waits_total": 7, "firn_ring_misses_total": 8,
		"firn_clock_steps_total back": 9, "firn_clock_steps_total forward": 10,
		"firn_workers_lost_total": 11, "firn_store_lost_writes_total": 12, "firn_store_replicas_written_off": 16,
		"firn_store_call_duration_seconds count": 13, "firn_store_errors_total": 14,
		"firn_store_call_duration_seconds": 15, "firn_store_up": 1,
	}
	if got := scrape(t, reg); !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}

	gen.LastStoreError = errors.New("down")
	want["firn_store_up"] = 0
	if got := scrape(t, reg); !maps.Equal(got, want) {
		t.Errorf("with the store down:\ngot  %v\nwant %v", got, want)
	}
}

func TestNamesFollowTheConventions(t *testing.T) {
	problems, err := testutil.CollectAndLint(firnprom.NewCollector(&fixed{}))
	if err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
}

func TestTwoGeneratorsInOneRegistry(t *testing.T) {
	reg := prometheus.NewPedanticRegistry()
	for space, issued := range map[string]uint64{"orders": 1, "users": 2} {
		prometheus.WrapRegistererWith(prometheus.Labels{"space": space}, reg).MustRegister(firnprom.NewCollector(&fixed{Issued: issued}))
	}
	if got := scrape(t, reg); got["firn_ids_issued_total orders"] != 1 || got["firn_ids_issued_total users"] != 2 {
		t.Errorf("got %v", got)
	}
}
