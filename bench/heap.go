package main

import (
	"fmt"
	"runtime"

	"github.com/firn-id/firn/bench/internal/contender"
	"github.com/firn-id/firn/bench/internal/load"
	"github.com/firn-id/firn/bench/internal/stats"
)

// measureHeap takes the memory that one generator keeps alive.
func measureHeap(o *options, contenders []contender.Contender, r *report) error {
	rounds := (o.rounds + 2) / 3
	fresh, loaded := make([]stats.Sample, len(contenders)), make([]stats.Sample, len(contenders))
	goroutines := make([]int, len(contenders))
	err := stats.Shuffled(rounds, len(contenders), func(i int) error {
		// What the generator holds is what goes away with it. To compare with
		// the time before would count whatever the runtime grows under load.
		var opened, used float64
		others := runtime.NumGoroutine()
		err := o.with(contenders[i], o.layoutOr(contender.Standard), o.cores, func(in *contender.Instance) error {
			opened = liveHeap()
			goroutines[i] = runtime.NumGoroutine() - others
			runtime.KeepAlive(in)
			return nil
		})
		if err != nil {
			return err
		}
		fresh[i] = append(fresh[i], opened-liveHeap())
		err = o.with(contenders[i], o.layoutOr(contender.Standard), o.cores, func(in *contender.Instance) error {
			_, err := load.NewCrew(in, o.cores).Run(o.round)
			used = liveHeap()
			runtime.KeepAlive(in)
			return err
		})
		held := used - liveHeap()
		loaded[i] = append(loaded[i], held)
		r.benchmark("Heap/contender="+contenders[i].Name, o.cores, 1, fmt.Sprintf("%.0f live-B", held))
		return err
	})
	if err != nil {
		return err
	}

	r.paragraph("## Memory")
	r.paragraph("KiB of heap that one generator keeps alive with %s, when new and after %v of full load: medians of %s. "+
		"firn's include their `memstore`. Stacks are not counted.", count(o.cores, "core"), o.round, count(rounds, "round"))
	rows := [][]string{{"contender", "new", "after load", "goroutines when new"}}
	for i, c := range contenders {
		rows = append(rows, []string{c.Name,
			fmt.Sprintf("%.1f", fresh[i].Median()/1024), fmt.Sprintf("%.1f", loaded[i].Median()/1024), fmt.Sprint(goroutines[i])})
	}
	r.table(1, rows)
	return nil
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // empties the sync.Pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}
