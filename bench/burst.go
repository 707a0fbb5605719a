package main

import (
	"fmt"
	"time"

	"github.com/firn-id/firn/bench/internal/contender"
	"github.com/firn-id/firn/bench/internal/stats"
)

// measureBurst takes the time for a burst that one worker cannot serve without
// waiting for the clock.
func measureBurst(o *options, contenders []contender.Contender, r *report) error {
	size, layout := 100_000, o.layoutOr(contender.Seconds)
	if o.smoke {
		size /= 10
	}
	took, ahead, workers := make([]stats.Sample, len(contenders)), make([]time.Duration, len(contenders)), make([]int, len(contenders))
	rounds := (o.rounds + 2) / 3
	err := stats.Shuffled(rounds, len(contenders), func(i int) error {
		return o.with(contenders[i], layout, o.cores, func(in *contender.Instance) error {
			caller, start := in.Caller(), time.Now()
			for range size / 100 {
				last, _, err := caller.Take(100)
				if err != nil {
					return err
				}
				if in.Time != nil {
					ahead[i] = max(ahead[i], time.Until(in.Time(last)))
				}
			}
			elapsed := time.Since(start)
			took[i] = append(took[i], 1e3*elapsed.Seconds())
			if in.Workers != nil {
				workers[i] = max(workers[i], in.Workers())
			}
			r.benchmark("Burst/contender="+contenders[i].Name, o.cores, 1, fmt.Sprint(elapsed.Nanoseconds(), " ns/op"))
			return nil
		})
	})
	if err != nil {
		return err
	}
	r.paragraph("## A burst")
	r.paragraph("Milliseconds for %d IDs at once from a new generator on `%v`, over %s. Ahead is the most that an ID's tick started after the clock.",
		size, layout, count(rounds, "round"))
	rows := [][]string{{"contender", "median", "slowest", "ahead", "workers"}}
	for i, c := range contenders {
		rows = append(rows, []string{c.Name, withSpread(took[i]), number(took[i].Quantile(1)), fmt.Sprint(ahead[i].Milliseconds()), fmt.Sprint(workers[i])})
	}
	r.table(1, rows)
	return nil
}
