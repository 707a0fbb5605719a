package main

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/firn-id/firn/bench/internal/chart"
	"github.com/firn-id/firn/bench/internal/contender"
	"github.com/firn-id/firn/bench/internal/load"
	"github.com/firn-id/firn/bench/internal/stats"
)

const pace = time.Microsecond

var percentiles = [...]float64{50, 90, 99, 99.9, 99.99}

const p999 = 3 // the index of 99.9

// A distribution sums up the histograms of many rounds in two ways. Medians of
// each round's percentiles leave out the rounds in which the machine stalled,
// but also any stall of the generator's that is rarer than one in two rounds.
// The pooled histogram leaves out neither.
type distribution struct {
	byRound [len(percentiles)]stats.Sample
	pooled  *hdrhistogram.Histogram
}

func (d *distribution) add(h *hdrhistogram.Histogram) {
	for i, p := range percentiles {
		d.byRound[i] = append(d.byRound[i], float64(h.ValueAtPercentile(p)))
	}
	if d.pooled == nil {
		d.pooled = h
	} else {
		d.pooled.Merge(h)
	}
}

// A view is one of the histograms in [load.Latencies].
type view int

const (
	response view = iota
	replayed
	service
)

var viewNames = [...]string{"response time", "replayed response time", "service time"}

type latencyResult [len(viewNames)]distribution

func measureLatency(o *options, contenders []contender.Contender, r *report) error {
	paced, unpaced := map[string]*latencyResult{}, map[string]*latencyResult{}
	for _, c := range contenders {
		paced[c.Name], unpaced[c.Name] = new(latencyResult), new(latencyResult)
	}
	keep := func(into *latencyResult, name string, l load.Latencies) {
		into[response].add(l.Response)
		into[service].add(l.Service)
		if l.Replayed != nil {
			into[replayed].add(l.Replayed)
		}
		var figures []string
		for _, p := range percentiles {
			figures = append(figures, fmt.Sprintf("%d p%v-ns", l.Response.ValueAtPercentile(p), p))
		}
		r.benchmark(name, 2, l.Service.TotalCount(), strings.Join(figures, "\t"))
	}

	pacedRounds, flatRounds := o.rounds*3/2, (o.rounds+1)/2
	err := stats.Shuffled(pacedRounds, len(contenders), func(i int) error {
		c := contenders[i]
		return o.with(c, o.layoutOr(contender.Standard), 2, func(in *contender.Instance) error {
			l, err := load.Paced(in.Caller(), pace, o.round/2, o.round)
			if err == nil {
				keep(paced[c.Name], "Paced/contender="+c.Name, l)
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	callers := min(2, o.cores)
	err = stats.Shuffled(flatRounds, len(contenders), func(i int) error {
		c := contenders[i]
		return o.with(c, o.layoutOr(contender.Wide), callers, func(in *contender.Instance) error {
			l, err := load.FlatOut(in, callers, o.round/2, o.round)
			if err == nil {
				keep(unpaced[c.Name], "FlatOut/contender="+c.Name, l)
			}
			return err
		})
	})
	if err != nil {
		return err
	}

	r.paragraph("## Latency at 1 M IDs/s")
	r.paragraph("From HdrHistogram, over %s of %v on `%v`. One goroutine, with %s, calls on a fixed schedule. "+
		"Every time includes a reading of the clock and an interface call: `noop` shows the floor of the method. "+
		"Each figure is the median of the rounds' percentiles, "+
		"except the pooled ones, which take all calls together and so keep the rare stalls, whoever caused them.",
		count(pacedRounds, "interleaved round"), o.round, o.layoutOr(contender.Standard), count(callers, "core"))
	r.paragraph("- **Response time** runs from when a call was due, so a stall counts for every call that it holds up. " +
		"That includes the machine's own stalls: where `noop` has the same tail, the tail is the machine's.\n" +
		"- **Replayed response time** plays the measured service times against the schedule. " +
		"A stall inside a call still counts for every call that it holds up; one between calls does not, even if the generator's goroutines caused it.\n" +
		"- **Service time** is the call alone.")
	r.writeLatency(contenders, paced, response, replayed, service)
	if err := r.plotLatency(contenders, paced); err != nil {
		return err
	}
	r.paragraph("## Latency flat out")
	r.paragraph("The same for %s calling back to back on `%v`, over %s. With no schedule to be late for, "+
		"response times are corrected for coordinated omission: a long call also counts for those that would have begun during it at the median pace.",
		count(callers, "goroutine"), o.layoutOr(contender.Wide), count(flatRounds, "round"))
	r.writeLatency(contenders, unpaced, response, service)
	return nil
}

// writeLatency gives a table for each view, and under it what the ring buys.
func (r *report) writeLatency(contenders []contender.Contender, results map[string]*latencyResult, views ...view) {
	for _, v := range views {
		head := []string{viewNames[v] + ", ns"}
		for _, p := range percentiles {
			head = append(head, fmt.Sprint("p", p))
		}
		rows := [][]string{append(head, "pooled p99.9", "pooled p99.99")}
		for _, c := range contenders {
			d := &results[c.Name][v]
			row := []string{c.Name}
			for _, s := range d.byRound[:p999] {
				row = append(row, number(s.Median()))
			}
			for _, s := range d.byRound[p999:] {
				row = append(row, withSpread(s))
			}
			rows = append(rows, append(row, fmt.Sprint(d.pooled.ValueAtPercentile(99.9)), fmt.Sprint(d.pooled.ValueAtPercentile(99.99))))
		}
		r.table(1, rows)

		if with, without := results["cached"], results["cached-noring"]; with != nil && without != nil {
			change := func(i int) string {
				return fmt.Sprintf("p%v from %s to %s ns", percentiles[i], number(without[v].byRound[i].Median()), number(with[v].byRound[i].Median()))
			}
			r.paragraph("The ring's prefetch takes %s and %s.", change(p999), change(p999+1))
		}
	}
}

func (r *report) plotLatency(contenders []contender.Contender, results map[string]*latencyResult) error {
	x := chart.Axis{Label: "percentile"}
	for _, p := range percentiles {
		x.At, x.Names = append(x.At, -math.Log10(1-p/100)), append(x.Names, fmt.Sprint("p", p))
	}
	var responses, services []chart.Series
	for _, c := range r.o.forLines(contenders, "noop", "atomicnode", "cached-noring", "cached", "bwmarrin", "sonyflake", "xid", "ulid", "uuid4", "uuid7") {
		line := func(d *distribution) chart.Series {
			s := chart.Series{Name: c.Name, Dashed: c.Kind == contender.Peer}
			for _, rounds := range d.byRound {
				s.Values = append(s.Values, rounds.Median())
			}
			return s
		}
		responses = append(responses, line(&results[c.Name][response]))
		services = append(services, line(&results[c.Name][service]))
	}
	const unit = "ns (less is better)"
	return errors.Join(
		chart.Lines(r.plot("latency.svg", "Response time by percentile"), "Response time at 1 M IDs/s", unit, x, responses),
		chart.Lines(r.plot("service.svg", "Service time by percentile"), "Service time at 1 M IDs/s", unit, x, services))
}
