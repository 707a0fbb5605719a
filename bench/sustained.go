package main

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/firn-id/firn/bench/internal/chart"
	"github.com/firn-id/firn/bench/internal/contender"
	"github.com/firn-id/firn/bench/internal/load"
	"github.com/firn-id/firn/bench/internal/stats"
)

const (
	// The load is run in slices, which give the spread and the plot over time.
	sustainSlices = 40
	// releaseLimit is how long to wait for the extra workers to be returned.
	releaseLimit = 15 * time.Second
	// xidCeiling is the range of xid's counter, which wraps within a second
	// at a higher rate.
	xidCeiling = 1 << 24
)

type sustainedResult struct {
	// trueRate is in IDs a second, where time borrowed from
	// the future counts as time spent.
	trueRate      float64
	slices        stats.Sample // M IDs/s, after the ramp
	timeline      chart.Series // M IDs/s by seconds, from the start
	timed         bool         // IDs hold a time
	ahead, behind time.Duration
	workers       int // the most held at once
	// grew and released are the seconds from the start of the load to a second
	// worker, and from its end back to one: NaN with no second worker, and
	// released is +Inf past releaseLimit.
	grew, released float64
}

func measureSustained(o *options, contenders []contender.Contender, r *report) error {
	results := map[string]*sustainedResult{}
	for _, c := range contenders {
		err := o.with(c, o.layoutOr(contender.Standard), 2, func(in *contender.Instance) (err error) {
			results[c.Name], err = sustain(o, c, in, r)
			return err
		})
		if err != nil {
			return err
		}
	}
	r.sustained = results
	r.writeSustained(contenders)
	return r.plotSustained(contenders)
}

func sustain(o *options, c contender.Contender, in *contender.Instance, r *report) (*sustainedResult, error) {
	s := &sustainedResult{timed: in.Time != nil, workers: 1, grew: math.NaN(), released: math.NaN()}
	crew := load.NewCrew(in, min(2, o.cores))
	crew.WatchTime = true
	began := time.Now()
	// runFor returns the slices of a stretch of load, and their sum.
	runFor := func(d time.Duration) (slices []load.Tally, total load.Tally, _ error) {
		for start := time.Now(); len(slices) == 0 || total.Elapsed < d; total.Elapsed = time.Since(start) {
			t, err := crew.Run(o.sustain / sustainSlices)
			if err != nil {
				return nil, total, err
			}
			slices = append(slices, t)
			total.IDs, total.Lead = total.IDs+t.IDs, t.Lead
			s.timeline.At = append(s.timeline.At, time.Since(began).Seconds())
			s.timeline.Values = append(s.timeline.Values, t.Rate()/1e6)
			s.ahead, s.behind = max(s.ahead, t.Ahead), max(s.behind, t.Behind)
			if in.Workers != nil {
				s.workers = max(s.workers, in.Workers())
			}
			if s.workers > 1 && math.IsNaN(s.grew) {
				s.grew = time.Since(began).Seconds()
			}
		}
		return slices, total, nil
	}

	var ramp time.Duration // one slice
	if c.Elastic {
		ramp = o.ramp
	}
	_, before, err := runFor(ramp)
	if err != nil {
		return nil, err
	}
	slices, total, err := runFor(o.sustain)
	if err != nil {
		return nil, err
	}
	if s.workers > 1 && !o.smoke {
		s.released = awaitRelease(in)
	}

	s.trueRate = trueRate(total, before.Lead)
	for _, t := range slices {
		s.slices = append(s.slices, t.Rate()/1e6)
		r.benchmark("Sustained/contender="+c.Name, 2, t.IDs, fmt.Sprintf("%.4f ns/op", t.NsPerID()))
	}
	return s, nil
}

// trueRate charges a stretch of load for the lead that it added.
func trueRate(t load.Tally, leadBefore time.Duration) float64 {
	t.Elapsed += max(0, t.Lead-leadBefore)
	return t.Rate()
}

func awaitRelease(in *contender.Instance) (seconds float64) {
	start := time.Now()
	for in.Workers() > 1 {
		if time.Since(start) > releaseLimit {
			return math.Inf(1)
		}
		time.Sleep(10 * time.Millisecond)
	}
	return time.Since(start).Seconds()
}

// sustainedOf returns a contender's result, with NaN for one not measured.
func (r *report) sustainedOf(name string) *sustainedResult {
	if s := r.sustained[name]; s != nil {
		return s
	}
	return &sustainedResult{trueRate: math.NaN(), grew: math.NaN(), released: math.NaN()}
}

func (r *report) sustainedSpeedup(name string) float64 {
	return r.sustainedOf(name).trueRate / r.sustainedOf("bwmarrin").trueRate
}

func (r *report) writeSustained(contenders []contender.Contender) {
	o := r.o
	r.paragraph("## The sustained rate")
	r.paragraph("Millions of IDs a second from %s on `%v`, over one unbroken %v; elastic workers first get %v to ramp up. "+
		"The true rate counts time borrowed from the future as time spent, and is the one that ratios use; the raw rate does not, and its spread is over slices of %v. "+
		"Ahead and behind are the largest gaps between an ID's tick and the wall clock, ramp included, taken from one ID after each batch of calls. "+
		"The last two columns count from the start and from the end of the load.",
		count(min(2, o.cores), "core"), o.layoutOr(contender.Standard), o.sustain, o.ramp, o.sustain/sustainSlices)
	rows := [][]string{{"contender", "true rate", "vs bwmarrin", "raw rate", "ahead, ms", "behind, ms", "workers", "second worker, s", "back to one, s"}}
	for _, c := range contenders {
		s := r.sustained[c.Name]
		ahead, behind, workers := absent, absent, absent
		if s.timed {
			ahead, behind = fmt.Sprintf("%.1f", 1e3*s.ahead.Seconds()), fmt.Sprintf("%.1f", 1e3*s.behind.Seconds())
		}
		if c.Kind == contender.Firn {
			workers = fmt.Sprint(s.workers)
		}
		released := number(s.released)
		if math.IsInf(s.released, 1) {
			released = fmt.Sprint("over ", releaseLimit.Seconds())
		}
		rows = append(rows, []string{c.Name, number(s.trueRate / 1e6), withUnit(r.sustainedSpeedup(c.Name), "x"),
			withSpread(s.slices), ahead, behind, workers, number(s.grew), released})
	}
	r.table(1, rows)
	if r.sustainedOf("xid").trueRate > xidCeiling {
		r.paragraph("`xid` ran above 16.8 M IDs/s, where its 24-bit counter wraps within one second, so at this rate it repeats IDs. " +
			"The check for duplicates is too short to reach that.")
	}
}

func (r *report) plotSustained(contenders []contender.Contender) error {
	var bars chart.Series
	for _, c := range contenders {
		bars.Values = append(bars.Values, r.sustained[c.Name].trueRate/1e6)
	}
	const unit = "M IDs/s (more is better)"
	barsErr := chart.Bars(r.plot("sustained.svg", "The sustained rate"),
		"The sustained rate without borrowed time", unit, names(contenders), []chart.Series{bars})

	x := chart.Axis{Label: "seconds of load"}
	var lines []chart.Series
	for _, c := range r.o.forLines(contenders, "atomicnode", "cached", "cached-128", "local-128", "bwmarrin") {
		line := r.sustained[c.Name].timeline
		line.Name, line.Dashed = c.Name, c.Kind == contender.Peer
		lines = append(lines, line)
	}
	return errors.Join(barsErr,
		chart.Lines(r.plot("ramp.svg", "The rate from a cold start"), "The raw rate from a cold start", unit, x, lines))
}
