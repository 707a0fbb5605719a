package main

import (
	"fmt"
	"math"
	"time"

	"github.com/firn-id/firn/bench/internal/contender"
)

// maxLead is the default of Config.MaxLead, which no flag changes.
const maxLead = time.Second

// A target is a figure and the bound that firn sets itself for it.
type target struct {
	measure  string
	measured float64 // NaN if this run did not take it
	relation relation
	bound    float64
	unit     string
}

type relation string

const (
	atLeast relation = "at least"
	atMost  relation = "at most"
	below   relation = "below"
)

func (t target) met() bool {
	switch t.relation {
	case atLeast:
		return t.measured >= t.bound
	case atMost:
		return t.measured <= t.bound
	default:
		return t.measured < t.bound
	}
}

func (r *report) targets() []target {
	// twoCores voids a figure that needs a second core where there was none.
	twoCores := 1.0
	if r.o.cores < 2 {
		twoCores = math.NaN()
	}
	faster := func(call, name, base string, cores int, floor float64) target {
		ratio := r.speedup(name, base, cores)
		if cores > 1 {
			ratio *= twoCores
		}
		return target{fmt.Sprintf("%s vs %s, wide layout, %s", call, base, count(cores, "core")), ratio, atLeast, floor, "x"}
	}
	ahead := func(name string) float64 {
		if s := r.sustained[name]; s != nil {
			return 1e3 * s.ahead.Seconds()
		}
		return math.NaN()
	}
	idle := func(name string, rate int) float64 {
		return max(0, math.Round(1e3*r.idle[idleKey{name, rate}].median())/1e3)
	}
	const next, node, many = "`cachedgen.Next`", "`atomicnode.Next`", "`MaxWorkers: 128`"
	return []target{
		faster(next, "cached", "bwmarrin", 1, 10),
		faster(next, "cached", "bwmarrin", 2, 20),
		faster("`Local.Next`", "local", "bwmarrin", 1, 35),
		faster("`Fill` of 1,024", "fill", "bwmarrin", 1, 80),
		faster(node, "atomicnode", "bwmarrin", 1, 5),
		faster(node, "atomicnode", "bwmarrin", 2, 4),
		faster(next, "cached", "mutex", 1, 10),
		faster(next, "cached", "mutex", 2, 20),
		faster(node, "atomicnode", "mutex", 1, 5),
		faster(node, "atomicnode", "mutex", 2, 3),
		{next + " vs bwmarrin, standard layout, sustained", r.sustainedSpeedup("cached"), atLeast, 15, "x"},
		{next + ", furthest ID ahead of the clock", ahead("cached"), atMost, 1e3 * maxLead.Seconds(), " ms"},
		{next + ", time to a second worker", r.sustainedOf("cached").grew, atMost, 5, " s"},
		{next + ", time back to one worker", r.sustainedOf("cached").released, atMost, 10, " s"},
		{many + " vs bwmarrin, standard layout, sustained, 2 cores", r.sustainedSpeedup("cached-128") * twoCores, atLeast, 60, "x"},
		{many + ", furthest ID ahead of the clock", ahead("cached-128"), atMost, 1e3 * maxLead.Seconds(), " ms"},
		{many + ", time back to one worker", r.sustainedOf("cached-128").released, atMost, 10, " s"},
		{next + ", cost with 256 goroutines over cost with 2", r.cost[costKey{"cached", 256}].median() / r.cost[costKey{"cached", 2}].median(), atMost, 1.2, "x"},
		r.tailTarget(response),
		r.tailTarget(replayed),
		r.tailTarget(service),
		{"`cachedgen`, share of a core when idle", idle("cached", 0), below, 0.1, "%"},
		{"`cachedgen`, share of a core at 20 IDs/s", idle("cached", trickle), below, 0.5, "%"},
		{"`atomicnode`, share of a core when idle", idle("atomicnode", 0), below, 0.1, "%"},
		{"`atomicnode`, share of a core at 20 IDs/s", idle("atomicnode", trickle), below, 0.5, "%"},
	}
}

// tailTarget holds the paced p99.9 of cachedgen.Next against the lowest of any peer.
func (r *report) tailTarget(v view) target {
	tail := func(name string) float64 {
		if result := r.paced[name]; result != nil {
			return result[v].byRound[p999].median()
		}
		return math.NaN()
	}
	var best string
	for _, c := range contender.All {
		if c.Kind == contender.Peer && (math.IsNaN(tail(best)) || tail(c.Name) < tail(best)) {
			best = c.Name
		}
	}
	measure := fmt.Sprintf("`cachedgen.Next` vs the best peer (%s), p99.9 of %s at 1 M IDs/s", best, viewNames[v])
	if floor := tail("noop"); !math.IsNaN(floor) {
		measure += fmt.Sprintf("; noop has %s ns", number(floor))
	}
	return target{measure, tail("cached"), below, tail(best), " ns"}
}

func (r *report) writeTargets() {
	rows := [][]string{{"measure", "measured", "target", "met"}}
	all := r.targets()
	for _, t := range all {
		if math.IsNaN(t.measured) || math.IsNaN(t.bound) {
			continue
		}
		met := "**no**"
		if t.met() {
			met = "yes"
		}
		rows = append(rows, []string{t.measure, withUnit(t.measured, t.unit), fmt.Sprintf("%s %.10g%s", t.relation, t.bound, t.unit), met})
	}
	if len(rows) == 1 {
		return
	}
	r.paragraph("## Targets")
	r.table(1, rows)
	if left := len(all) - (len(rows) - 1); left > 0 {
		r.paragraph("This run has no figure for %s.", count(left, "other target"))
	}
}
