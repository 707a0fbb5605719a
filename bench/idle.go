package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/firn-id/firn/bench/internal/contender"
	"github.com/firn-id/firn/bench/internal/load"
	"github.com/firn-id/firn/bench/internal/stats"
)

const trickle = 20 // IDs a second

var idleRates = []int{0, trickle}

type idleKey struct {
	contender string
	rate      int
}

// measureIdle takes the CPU that a generator uses when it has little to do. The
// children of a round all run at once, which they can as they mostly sleep.
func measureIdle(o *options, contenders []contender.Contender, r *report) error {
	const baseline = "noop"
	measured := slices.DeleteFunc(names(contenders), func(name string) bool { return name == baseline })
	var keys []idleKey
	for _, name := range append([]string{baseline}, measured...) {
		for _, rate := range idleRates {
			keys = append(keys, idleKey{name, rate})
		}
	}

	rounds := max(1, o.rounds/7)
	gross, net := map[idleKey]stats.Sample{}, map[idleKey]stats.Sample{}
	for round := range rounds {
		shares := make([]float64, len(keys))
		err := load.Parallel(len(keys), func(i int) (err error) {
			shares[i], err = startIdleChild(o, keys[i])
			return err
		})
		if err != nil {
			return err
		}
		for i, key := range keys {
			gross[key] = append(gross[key], shares[i])
			net[key] = append(net[key], shares[i]-gross[idleKey{baseline, key.rate}][round])
			r.benchmark(fmt.Sprintf("Idle/contender=%s/rate=%d", key.contender, key.rate), o.cores, 1, fmt.Sprintf("%.4f %%core", shares[i]))
		}
	}

	r.paragraph("## Idle CPU")
	r.paragraph("Percent of a core, over %s of %v, each in a process of its own and after a burst. "+
		"A net figure is less that of `noop`, which keeps the same pace with no generator; noise can take it below zero.",
		count(rounds, "round"), o.idle)
	rows := [][]string{{"contender", "idle, net", "whole process", "20 IDs/s, net", "whole process"}}
	for _, name := range append([]string{baseline}, measured...) {
		row := []string{name}
		for _, rate := range idleRates {
			key := idleKey{name, rate}
			row = append(row, fmt.Sprintf("%.3f ±%.3f", net[key].Median(), net[key].Spread()), fmt.Sprintf("%.3f", gross[key].Median()))
		}
		rows = append(rows, row)
	}
	r.table(1, rows)
	return nil
}

func startIdleChild(o *options, key idleKey) (percent float64, _ error) {
	out, err := o.child(modeIdleChild, "-only="+key.contender, fmt.Sprint("-rate=", key.rate), fmt.Sprint("-time=", o.idle))
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(string(out), 64)
}

// idleChild prints the percent of a core that this process uses at -rate.
func idleChild(o *options, stdout io.Writer) error {
	const burst = 10_000
	contenders, err := o.contenders("noop")
	if err != nil {
		return err
	}
	return o.with(contenders[0], o.layoutOr(contender.Standard), o.cores, func(in *contender.Instance) error {
		caller := in.Caller()
		if _, _, err := caller.Take(burst); err != nil {
			return err
		}
		if err := trickleFor(caller, o.rate, o.duration/4); err != nil {
			return err
		}
		start := time.Now()
		before, beforeErr := load.ProcessCPU()
		trickleErr := trickleFor(caller, o.rate, o.duration)
		after, afterErr := load.ProcessCPU()
		_, err := fmt.Fprint(stdout, 100*float64(after-before)/float64(time.Since(start)))
		return errors.Join(beforeErr, trickleErr, afterErr, err)
	})
}

func trickleFor(caller contender.Caller, rate int, d time.Duration) error {
	start := time.Now()
	for i := range int(d.Seconds() * float64(rate)) {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(rate))))
		if _, _, err := caller.Take(1); err != nil {
			return err
		}
	}
	time.Sleep(time.Until(start.Add(d)))
	return nil
}
