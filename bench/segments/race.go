package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
)

// A contender draws n IDs, one a call. The loop is its own, so that no
// indirect call is counted against it.
type contender struct {
	name string
	draw func(n int) error
}

type result struct {
	name         string
	ns           []float64 // per ID over all goroutines, for each round
	ids, mallocs uint64
}

func (r result) allocations() float64 { return float64(r.mallocs) / float64(r.ids) }

// over returns the median of the rounds' ratios, which a drift in the
// machine's speed leaves alone.
func (r result) over(other result) float64 {
	ratios := make([]float64, len(r.ns))
	for i := range ratios {
		ratios[i] = r.ns[i] / other.ns[i]
	}
	return median(ratios)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// race gives the contenders their turns in rotation.
func race(contenders []contender, goroutines, rounds int, turn time.Duration) ([]result, error) {
	results := make([]result, len(contenders))
	counts := make([]int, len(contenders))
	for i, c := range contenders {
		results[i].name = c.name
		for n := 4; counts[i] == 0; n *= 2 { // warm up, and find the count that fills a turn
			took, _, err := timeTurn(c, goroutines, n)
			if err != nil {
				return nil, err
			}
			if took > turn/2 {
				counts[i] = max(int(float64(n)*turn.Seconds()/took.Seconds()), 1)
			}
		}
	}
	for round := range rounds {
		for k := range contenders {
			i := (k + round) % len(contenders)
			took, mallocs, err := timeTurn(contenders[i], goroutines, counts[i])
			if err != nil {
				return nil, err
			}
			r, ids := &results[i], counts[i]*goroutines
			r.ns = append(r.ns, float64(took)/float64(ids))
			r.ids += uint64(ids)
			r.mallocs += mallocs
		}
	}
	return results, nil
}

func timeTurn(c contender, goroutines, n int) (took time.Duration, mallocs uint64, err error) {
	errs := make([]error, goroutines)
	var before, after runtime.MemStats
	var wg sync.WaitGroup
	runtime.ReadMemStats(&before)
	start := time.Now()
	for g := range goroutines {
		wg.Go(func() { errs[g] = c.draw(n) })
	}
	wg.Wait()
	took = time.Since(start)
	runtime.ReadMemStats(&after)
	if err := errors.Join(errs...); err != nil {
		return 0, 0, fmt.Errorf("%s: %w", c.name, err)
	}
	return took, after.Mallocs - before.Mallocs, nil
}
