package firnprom

import (
	"cmp"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/firn-id/firn/segment"
)

// maxNamedTags is how many tags get series of their own.
const maxNamedTags = 1000

// NewSetCollector returns a collector for the counters that a [segment.Set] has in use.
//
// The first 1,000 tags that it sees keep their names for good, and the rest are summed
// under the empty name, which no tag has. So no count is left out or moves from
// one series to another. Of the shares used, that name has the greatest.
func NewSetCollector(set interface{ Stats() []segment.Stats }) prometheus.Collector {
	return &setCollector{stats: set.Stats, named: map[string]bool{}}
}

type setCollector struct {
	stats func() []segment.Stats

	mu    sync.Mutex // also keeps scrapes from holding a copy each of all the stats
	named map[string]bool
}

// Describe goes by a tag that has every series.
func (*setCollector) Describe(ch chan<- *prometheus.Desc) {
	tagMetrics([]segment.Stats{{Issued: 1, Dated: new(segment.Stats)}}, func(m prometheus.Metric) { ch <- m.Desc() })
}

func (c *setCollector) Collect(ch chan<- prometheus.Metric) {
	tagMetrics(c.rows(), func(m prometheus.Metric) { ch <- m })
}

func (c *setCollector) rows() (rows []segment.Stats) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var rest segment.Stats
	all := c.stats()
	for _, t := range all {
		if c.named[t.Tag] || len(c.named) < maxNamedTags {
			c.named[t.Tag], rows = true, append(rows, t)
			continue
		}
		addTo(&rest, t)
		if t.Dated != nil {
			rest.Dated = cmp.Or(rest.Dated, new(segment.Stats))
			addTo(rest.Dated, *t.Dated)
		}
	}
	if len(rows) < len(all) {
		rows = append(rows, rest)
	}
	return rows
}

func addTo(sum *segment.Stats, t segment.Stats) {
	sum.Buffered += t.Buffered
	sum.Used = max(sum.Used, t.Used)
	sum.Issued += t.Issued
	sum.Waits += t.Waits
	sum.StoreErrors += t.StoreErrors
	sum.LostWrites += t.LostWrites
}

func tagMetrics(tags []segment.Stats, emit func(prometheus.Metric)) {
	// A period is no label, so a tag's series stay the same from day to day.
	report := func(name, help string, kind prometheus.ValueType, value func(segment.Stats) float64) {
		own := prometheus.NewDesc("firn_tag_"+name, help+".", []string{"tag"}, nil)
		dated := prometheus.NewDesc("firn_tag_dated_"+name, help+", of dated numbers.", []string{"tag"}, nil)
		for _, t := range tags {
			if t.Dated == nil || t != (segment.Stats{Tag: t.Tag, LostWrites: t.LostWrites, Dated: t.Dated}) { // it has a plain counter
				emit(prometheus.MustNewConstMetric(own, kind, value(t), t.Tag))
			}
			if t.Dated != nil {
				emit(prometheus.MustNewConstMetric(dated, kind, value(*t.Dated), t.Tag))
			}
		}
	}
	report("buffered", "Numbers in hand", prometheus.GaugeValue,
		func(t segment.Stats) float64 { return float64(t.Buffered) })
	report("used_ratio", "Share of the numbers that all processes have reserved", prometheus.GaugeValue,
		func(t segment.Stats) float64 { return t.Used })
	report("issued_total", "Numbers handed out", prometheus.CounterValue,
		func(t segment.Stats) float64 { return float64(t.Issued) })
	report("waits_total", "Calls that had to wait for the store", prometheus.CounterValue,
		func(t segment.Stats) float64 { return float64(t.Waits) })
	report("store_errors_total", "Tries to reserve a range that failed", prometheus.CounterValue,
		func(t segment.Stats) float64 { return float64(t.StoreErrors) })
	lost := prometheus.NewDesc("firn_tag_lost_writes_total",
		"Reservations that the store lost, or gave to two processes. The log says whether numbers may repeat, and which.", []string{"tag"}, nil)
	for _, t := range tags {
		emit(prometheus.MustNewConstMetric(lost, prometheus.CounterValue, float64(t.LostWrites), t.Tag))
	}
}
