// Package firnprom reports the statistics of a generator and of counters to Prometheus.
//
//	prometheus.MustRegister(firnprom.NewCollector(gen), firnprom.NewSetCollector(set))
//
// The metrics are those of "firn serve", so the alert rules and the dashboard in the
// repository's deploy folder fit both. They are read from Stats at each
// scrape, and cost the hot path nothing.
//
// To register several generators or sets, tell them apart by a label with
// [prometheus.WrapRegistererWith].
package firnprom

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/firn-id/firn"
)

// NewCollector returns a collector for gen, which is an atomicnode.Node, a
// cachedgen.Generator or anything else that has their Stats.
func NewCollector(gen interface{ Stats() firn.Stats }) prometheus.Collector {
	return collector(gen.Stats)
}

type collector func() firn.Stats

// Describe leaves the generator alone: every state has the same series.
func (collector) Describe(ch chan<- *prometheus.Desc) {
	for _, m := range metrics(firn.Stats{}) {
		ch <- m.Desc()
	}
}

func (stats collector) Collect(ch chan<- prometheus.Metric) {
	for _, m := range metrics(stats()) {
		ch <- m
	}
}

func metrics(s firn.Stats) []prometheus.Metric {
	steps := prometheus.NewDesc("firn_clock_steps_total", "Steps seen in the wall clock.", []string{"direction"}, nil)
	calls := prometheus.NewDesc("firn_store_call_duration_seconds", "Time taken by the generator's calls to the store.", nil, nil)
	storeUp := 0.0
	if s.LastStoreError == nil {
		storeUp = 1
	}
	return []prometheus.Metric{
		counter("firn_ids_issued_total", "IDs handed out; a block counts whole once a caller starts on it.", s.Issued),
		counter("firn_waits_total", "Calls that had to wait for the layout's rate, the store or the clock.", s.Waits),
		counter("firn_ring_misses_total", "Blocks that callers minted themselves because the ring was empty.", s.RingMisses),

		gauge("firn_workers_held", "Workers leased now.", float64(len(s.Workers))),
		counter("firn_workers_lost_total", "Workers that another process took over.", s.WorkersLost),
		gauge("firn_reservation_left_seconds", "How long the generator can go on without the store.", s.ReserveLeft.Seconds()),
		gauge("firn_layout_left_seconds", "Time until the layout's last tick ends.", s.LayoutLeft.Seconds()),

		gauge("firn_lead_seconds", "How far the next ID's tick is ahead of the generator's clock.", s.Lead.Seconds()),
		gauge("firn_clock_offset_seconds", "The generator's clock minus the wall clock.", s.ClockOffset.Seconds()),
		prometheus.MustNewConstMetric(steps, prometheus.CounterValue, float64(s.StepsBack), "back"),
		prometheus.MustNewConstMetric(steps, prometheus.CounterValue, float64(s.StepsForward), "forward"),

		gauge("firn_store_up", "1 if the generator's latest call to the store succeeded, else 0.", storeUp),
		counter("firn_store_errors_total", "The generator's calls to the store that failed.", s.StoreErrors),
		counter("firn_store_lost_writes_total", "Reservations that the store lost. The log says whether IDs may repeat, and which.", s.LostWrites),
		gauge("firn_store_replicas_written_off", "Replicas that firn has gone on without, and that have not caught up. To promote one can repeat IDs; the log names them.",
			float64(s.ReplicasWrittenOff)),
		prometheus.MustNewConstSummary(calls, s.StoreCalls, s.StoreTime.Seconds(), nil),
	}
}

func counter(name, help string, n uint64) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.CounterValue, float64(n))
}

func gauge(name, help string, v float64) prometheus.Metric {
	return prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, v)
}
