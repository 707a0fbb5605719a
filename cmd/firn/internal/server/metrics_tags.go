package server

import (
	"cmp"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/firn-id/firn/segment"
)

// maxNamedTags is how many tags get series of their own.
const maxNamedTags = 1000

// A tagCollector reports the counters that are open, which only a tag that
// exists can be. It describes nothing beforehand.
//
// The first tags that it sees keep their names for good, and the rest are summed
// under the empty name, which no tag has. So no count is left out or moves from
// one series to another. Of the shares used, that name has the greatest.
type tagCollector struct {
	stats func() []segment.Stats

	mu    sync.Mutex // also keeps scrapes from holding a copy each of all the stats
	named map[string]bool
}

func newTagCollector(stats func() []segment.Stats) *tagCollector {
	return &tagCollector{stats: stats, named: map[string]bool{}}
}

func (c *tagCollector) rows() (rows []segment.Stats) {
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

// onlyDated reports whether an entry of Set.Stats has no counter of the tag's own.
func onlyDated(t segment.Stats) bool {
	return t == segment.Stats{Tag: t.Tag, LostWrites: t.LostWrites, Dated: t.Dated} && t.Dated != nil
}

func (*tagCollector) Describe(chan<- *prometheus.Desc) {}

func (c *tagCollector) Collect(ch chan<- prometheus.Metric) {
	tags := c.rows()
	// A period is no label, so a tag's series stay the same from day to day.
	report := func(name, help string, kind prometheus.ValueType, value func(segment.Stats) float64) {
		own := prometheus.NewDesc("firn_tag_"+name, help+".", []string{"tag"}, nil)
		dated := prometheus.NewDesc("firn_tag_dated_"+name, help+", of dated numbers.", []string{"tag"}, nil)
		for _, t := range tags {
			if !onlyDated(t) {
				ch <- prometheus.MustNewConstMetric(own, kind, value(t), t.Tag)
			}
			if t.Dated != nil {
				ch <- prometheus.MustNewConstMetric(dated, kind, value(*t.Dated), t.Tag)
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
		ch <- prometheus.MustNewConstMetric(lost, prometheus.CounterValue, float64(t.LostWrites), t.Tag)
	}
}
