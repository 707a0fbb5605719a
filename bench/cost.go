package main

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/firn-id/firn/bench/internal/chart"
	"github.com/firn-id/firn/bench/internal/contender"
	"github.com/firn-id/firn/bench/internal/load"
	"github.com/firn-id/firn/bench/internal/stats"
)

// quietShare is the least share of a core that a busy goroutine gets on a
// machine with nothing else to do.
const quietShare = 0.95

type costKey struct {
	contender  string
	goroutines int
}

// measureCost takes the time for an ID where no layout's ceiling is in the way.
func measureCost(o *options, contenders []contender.Contender, r *report) error {
	cost, allocs := map[costKey]stats.Sample{}, map[costKey]stats.Sample{}
	var used, wanted time.Duration // CPU time
	err := stats.Shuffled(o.rounds, len(contenders)*len(o.goroutines), func(i int) error {
		c, goroutines := contenders[i/len(o.goroutines)], o.goroutines[i%len(o.goroutines)]
		return o.with(c, o.layoutOr(contender.Wide), goroutines, func(in *contender.Instance) error {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			start := time.Now()
			cpuBefore, beforeErr := load.ProcessCPU()
			t, err := load.NewCrew(in, goroutines).RunAfter(o.round/2, o.round)
			cpuAfter, afterErr := load.ProcessCPU()
			if c.Kind == contender.Firn { // whose callers never block on this layout
				used += cpuAfter - cpuBefore
				wanted += time.Since(start) * time.Duration(runtime.GOMAXPROCS(0))
			}
			runtime.ReadMemStats(&after)
			if err := errors.Join(beforeErr, err, afterErr); err != nil {
				return err
			}

			key, ids := costKey{c.Name, goroutines}, float64(t.WarmUpIDs+t.IDs)
			allocsPerID := float64(after.Mallocs-before.Mallocs) / ids
			cost[key] = append(cost[key], t.NsPerID())
			allocs[key] = append(allocs[key], allocsPerID)
			r.benchmark(fmt.Sprintf("Cost/contender=%s/goroutines=%d", c.Name, goroutines), goroutines, t.IDs,
				fmt.Sprintf("%.4f ns/op\t%.0f B/op\t%.0f allocs/op", t.NsPerID(), float64(after.TotalAlloc-before.TotalAlloc)/ids, allocsPerID))
			return nil
		})
	})
	if err != nil {
		return err
	}
	r.cost = cost
	r.writeCost(contenders, allocs)
	if share := float64(used) / float64(wanted); share < quietShare && o.layout == nil {
		r.paragraph("**The machine was busy: firn's rounds got %.0f%% of their cores. Run again when it is quiet.**", 100*share)
	}
	return r.plotCost(contenders)
}

// speedup is how many times as fast as base a contender is.
func (r *report) speedup(name, base string, goroutines int) float64 {
	return r.cost[costKey{base, goroutines}].Median() / r.cost[costKey{name, goroutines}].Median()
}

func (o *options) shape(goroutines int) string {
	if goroutines <= o.cores {
		return count(goroutines, "core")
	}
	return fmt.Sprintf("%d on %s", goroutines, count(o.cores, "core"))
}

// firstShapes returns the numbers of goroutines that ratios and bars are given for.
func (o *options) firstShapes() []int { return o.goroutines[:min(2, len(o.goroutines))] }

func (r *report) writeCost(contenders []contender.Contender, allocs map[costKey]stats.Sample) {
	o := r.o
	r.paragraph("## The cost of the code")
	r.paragraph("Nanoseconds of wall time for an ID, over all goroutines, from %s of %v. "+
		"There is one goroutine to a core until the cores run out; then they take turns, about 100 µs at a time. "+
		"The layout is `%v`. The default one is wide, so that no ceiling plays a part; "+
		"a worker's there is 0.48 ns an ID, which `fill` passes only on borrowed time or with the second worker.",
		count(o.rounds, "interleaved round"), o.round, o.layoutOr(contender.Wide))

	head := []string{"contender"}
	for _, g := range o.goroutines {
		head = append(head, o.shape(g))
	}
	for _, g := range o.firstShapes() {
		head = append(head, "vs bwmarrin, "+o.shape(g))
	}
	rows := [][]string{append(head, "allocations an ID")}
	for _, c := range contenders {
		row := []string{c.Name}
		for _, g := range o.goroutines {
			row = append(row, withSpread(r.cost[costKey{c.Name, g}]))
		}
		for _, g := range o.firstShapes() {
			row = append(row, withUnit(r.speedup(c.Name, "bwmarrin", g), "x"))
		}
		rows = append(rows, append(row, fmt.Sprintf("%.3f", allocs[costKey{c.Name, o.goroutines[0]}].Median())))
	}
	r.table(1, rows)
	for _, pair := range [][2]string{{"cached", "pinned"}, {"atomicnode", "swap"}} {
		var shares []string
		for _, g := range o.firstShapes() {
			shares = append(shares, withUnit(100*r.speedup(pair[0], pair[1], g), "%")+" on "+o.shape(g))
		}
		if r.cost[costKey{pair[0], o.goroutines[0]}] != nil && r.cost[costKey{pair[1], o.goroutines[0]}] != nil {
			r.paragraph("The speed of `%s` as a share of its limit, `%s`: %s.", pair[0], pair[1], strings.Join(shares, ", "))
		}
	}
}

func (r *report) plotCost(contenders []contender.Contender) error {
	var bars []chart.Series
	for _, g := range r.o.firstShapes() {
		s := chart.Series{Name: r.o.shape(g)}
		for _, c := range contenders {
			s.Values = append(s.Values, r.cost[costKey{c.Name, g}].Median())
		}
		bars = append(bars, s)
	}
	const unit = "ns an ID (less is better)"
	err := chart.Bars(r.plot("cost.svg", "The cost of an ID"), "The cost of an ID, flat out", unit, names(contenders), bars)
	if err != nil || len(r.o.goroutines) < 2 {
		return err
	}

	x := chart.Axis{Label: "goroutines, on up to " + count(r.o.cores, "core")}
	for i, g := range r.o.goroutines {
		x.At, x.Names = append(x.At, float64(i)), append(x.Names, strconv.Itoa(g))
	}
	var lines []chart.Series
	for _, c := range r.o.forLines(contenders, "mutex", "atomicnode", "cached", "local", "fill", "bwmarrin", "xid", "ulid", "uuid4") {
		s := chart.Series{Name: c.Name, Dashed: c.Kind == contender.Peer}
		for _, g := range r.o.goroutines {
			s.Values = append(s.Values, r.cost[costKey{c.Name, g}].Median())
		}
		lines = append(lines, s)
	}
	return chart.Lines(r.plot("scaling.svg", "The cost by goroutines"), "The cost of an ID by goroutines, flat out", unit, x, lines)
}
