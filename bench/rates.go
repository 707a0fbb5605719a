package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/firn-id/firn/bench/internal/chart"
	"github.com/firn-id/firn/bench/internal/contender"
	"github.com/firn-id/firn/bench/internal/load"
	"github.com/firn-id/firn/bench/internal/stats"
)

// A rate is a number of IDs a second.
type rate int

const (
	flatOut rate = 0
	// coldRate leaves time to sleep between calls.
	coldRate rate = 1000
)

var rates = []rate{coldRate, 10_000, 100_000, 1_000_000, 3_000_000, flatOut}

func (r rate) String() string {
	switch {
	case r == flatOut:
		return "flat out"
	case r >= 1e6:
		return fmt.Sprint(int(r/1e6), " M")
	}
	return fmt.Sprint(int(r/1e3), " k")
}

func (r rate) schedule(round time.Duration) load.Schedule {
	s := load.Schedule{WarmUp: round, Length: 2 * round}
	if r != flatOut {
		s.Interval = time.Second / time.Duration(r)
	}
	switch {
	case r >= 1_000_000: // firn changes to the coarse clock within 200,000 calls
		s.WarmUp += round * time.Duration(7_000_000/r)
	case r != flatOut && r <= 10_000: // long enough to hold the reading that firn takes every 128 ms
		s.Length = 5 * round
	}
	return s
}

// A rateResult holds one contender's rounds at one rate, in nanoseconds an ID.
type rateResult struct {
	alone, spread stats.Sample // in the calls: from one goroutine, and from a goroutine a call
	background    stats.Sample
}

type rateKey struct {
	contender string
	rate      rate
}

type rateResults map[rateKey]*rateResult

// measureRates takes the CPU for an ID at each rate.
func measureRates(o *options, contenders []contender.Contender, r *report) error {
	baseline, err := contender.Select("noop")
	if err != nil {
		return err
	}
	contenders = slices.DeleteFunc(slices.Clone(contenders), func(c contender.Contender) bool { return c.Name == "noop" })
	all, results := append(baseline, contenders...), rateResults{}
	err = stats.Shuffled(o.rounds, len(all)*len(rates), func(i int) error {
		c, at := all[i/len(rates)], rates[i%len(rates)]
		key, layout := rateKey{c.Name, at}, o.layoutOr(contender.Standard)
		if at == flatOut {
			layout = o.layoutOr(contender.Wide)
		}
		result := cmp.Or(results[key], new(rateResult))
		results[key] = result
		if err := result.addRound(o, at, func(use func(*contender.Instance) error) error { return o.with(c, layout, o.cores, use) }); err != nil {
			return err
		}
		last := len(result.alone) - 1
		r.benchmark(fmt.Sprintf("Rates/contender=%s/rate=%d", c.Name, at), o.cores, 1, fmt.Sprintf("%.2f alone-ns\t%.2f spread-ns\t%.2f background-ns",
			result.alone[last], result.spread[last], result.background[last]))
		return nil
	})
	if err != nil {
		return err
	}
	return r.writeRates(contenders, results)
}

// addRound takes each figure from a generator of its own, which fresh provides, so that no
// contender profits from what an earlier load has started.
func (result *rateResult) addRound(o *options, at rate, fresh func(use func(*contender.Instance) error) error) error {
	each := func(d time.Duration, u load.Usage) float64 { return float64(d) / float64(u.Calls) }
	s := at.schedule(o.round)
	var alone, background float64
	err := fresh(func(in *contender.Instance) error {
		if at != flatOut {
			// The background is always taken from a caller that spins, since each sleep
			// costs the runtime more than a hundred calls do.
			u, err := load.Alone(in.Caller(), s)
			alone, background = each(u.InCalls, u), each(u.Elsewhere, u)
			return err
		}
		// With no waiting to leave out, all the CPU of the process counts.
		crew := load.NewCrew(in, 1)
		_, warmErr := crew.Run(o.round)
		before, beforeErr := load.ProcessCPU()
		t, runErr := crew.Run(o.round)
		after, afterErr := load.ProcessCPU()
		alone = float64(after-before) / float64(t.IDs)
		return errors.Join(warmErr, beforeErr, runErr, afterErr)
	})
	inLanes := func(lanes int) (cost float64) {
		err = cmp.Or(err, fresh(func(in *contender.Instance) error {
			u, err := load.Spread(in, lanes, s)
			cost = each(u.InCalls, u)
			return err
		}))
		return cost
	}
	if s.Sleep = at == coldRate; s.Sleep {
		alone = inLanes(1)
	}
	result.alone, result.spread, result.background = append(result.alone, alone), append(result.spread, inLanes(o.cores)), append(result.background, background)
	return err
}

// background returns a contender's CPU outside the calls, less that of noop. It is
// zero unless the two differ by more than their rounds do.
func (results rateResults) background(name string, at rate) float64 {
	own, floor := results[rateKey{name, at}].background, results[rateKey{"noop", at}].background
	if own.Quantile(0.25) <= floor.Quantile(0.75) {
		return 0
	}
	return own.Median() - floor.Median()
}

// cost returns the CPU for an ID, background included, or NaN if it was not taken.
func (results rateResults) cost(name string, at rate, spread bool) float64 {
	own, floor := results[rateKey{name, at}], results[rateKey{"noop", at}]
	switch {
	case own == nil:
		return math.NaN()
	case spread:
		return own.spread.Median() - floor.spread.Median() + results.background(name, at)
	case at == flatOut:
		return own.alone.Median()
	}
	return own.alone.Median() - floor.alone.Median() + results.background(name, at)
}

func (r *report) writeRates(contenders []contender.Contender, results rateResults) error {
	o := r.o
	r.paragraph("## The cost by rate")
	r.paragraph("Nanoseconds of CPU for an ID, background included: medians of %s of %v to %v, on `%v`, and flat out on `%v`. "+
		"Each call is timed, less what `noop` takes. At %v IDs/s the caller sleeps between calls, so caches are cold; at higher rates it spins. "+
		"In brackets is the speed as a multiple of bwmarrin's.",
		count(o.rounds, "interleaved round"), flatOut.schedule(o.round).Length, coldRate.schedule(o.round).Length, o.layoutOr(contender.Standard), o.layoutOr(contender.Wide), coldRate)
	table := func(title string, cell func(name string, at rate) string) {
		rows := [][]string{{title}}
		for _, at := range rates {
			rows[0] = append(rows[0], at.String())
		}
		for _, c := range contenders {
			row := []string{c.Name}
			for _, at := range rates {
				row = append(row, cell(c.Name, at))
			}
			rows = append(rows, row)
		}
		r.table(1, rows)
	}
	x := chart.Axis{Label: "IDs a second"}
	for i, at := range rates {
		x.At, x.Names = append(x.At, float64(i)), append(x.Names, at.String())
	}

	var errs []error
	for _, shape := range []struct {
		name, file string
		spread     bool
	}{{"one goroutine", "rates.svg", false}, {"a goroutine a call, on " + count(o.cores, "core") + " in turn", "rates-spread.svg", true}} {
		table(shape.name, func(name string, at rate) string {
			cost := results.cost(name, at, shape.spread)
			return fmt.Sprintf("%s (%s)", number(cost), withUnit(results.cost("bwmarrin", at, shape.spread)/max(cost, 0.01), "x"))
		})
		if results[rateKey{"sketch", flatOut}] != nil {
			table("speed as a share of the sketch's", func(name string, at rate) string {
				return withUnit(100*results.cost("sketch", at, shape.spread)/max(results.cost(name, at, shape.spread), 0.01), "%")
			})
		}
		var lines []chart.Series
		for _, c := range o.forLines(contenders, "atomicnode", "cached", "sketch", "bwmarrin", "sonyflake", "xid", "ulid", "uuid7") {
			s := chart.Series{Name: c.Name, Dashed: c.Kind != contender.Firn}
			for _, at := range rates {
				s.Values = append(s.Values, results.cost(c.Name, at, shape.spread))
			}
			lines = append(lines, s)
		}
		title := "The CPU for an ID, from " + shape.name
		errs = append(errs, chart.Lines(r.plot(shape.file, title), title, "ns an ID (less is better)", x, lines))
	}

	r.paragraph("The background is the CPU of all other threads while one goroutine calls, less that of `noop`. " +
		"It counts in both tables, unless the middle half of its rounds overlaps that of `noop`; it is then in brackets here.")
	table("background, percent of a core", func(name string, at rate) string {
		if at == flatOut {
			return absent
		}
		net := results[rateKey{name, at}].background.Median() - results[rateKey{"noop", at}].background.Median()
		text := fmt.Sprintf("%.3f", net*float64(at)/1e7)
		if results.background(name, at) == 0 {
			return "(" + text + ")"
		}
		return text
	})
	return errors.Join(errs...)
}
