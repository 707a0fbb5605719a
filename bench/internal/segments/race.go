package segments

import (
	"fmt"
	"runtime"
	"time"

	"github.com/firn-id/firn/bench/internal/load"
	"github.com/firn-id/firn/bench/internal/stats"
)

// A contender draws n IDs, one a call. The loop is its own, so that no
// indirect call is counted against it.
type contender struct {
	name string
	draw func(n int) error
}

type result struct {
	name         string
	ns           stats.Sample // per ID over all goroutines, for each round
	ids, mallocs uint64
}

func (r result) allocations() float64 { return float64(r.mallocs) / float64(r.ids) }

// race gives the contenders their turns in rotation.
func race(contenders []contender, goroutines, rounds int, turn time.Duration) ([]result, error) {
	results := make([]result, len(contenders))
	counts := make([]int, len(contenders))
	for i, c := range contenders {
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
	samples, err := stats.Rotated(rounds, len(contenders), func(i int) (float64, error) {
		took, mallocs, err := timeTurn(contenders[i], goroutines, counts[i])
		ids := counts[i] * goroutines
		results[i].ids += uint64(ids)
		results[i].mallocs += mallocs
		return float64(took) / float64(ids), err
	})
	for i, ns := range samples {
		results[i].name, results[i].ns = contenders[i].name, ns
	}
	return results, err
}

func timeTurn(c contender, goroutines, n int) (took time.Duration, mallocs uint64, err error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	err = load.Parallel(goroutines, func(int) error { return c.draw(n) })
	took = time.Since(start)
	runtime.ReadMemStats(&after)
	if err != nil {
		return 0, 0, fmt.Errorf("%s: %w", c.name, err)
	}
	return took, after.Mallocs - before.Mallocs, nil
}
