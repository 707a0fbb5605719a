package serve

import (
	"fmt"
	"slices"

	"github.com/firn-id/firn/bench/internal/proc"
	"github.com/firn-id/firn/bench/internal/stats"
	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/testserver"
)

// connections is redis-benchmark's default, and is used for HTTP too.
const connections = 50

// A turn puts load on a server and returns the requests it answered a second.
type turn func() (float64, error)

// compare gives each side a turn in every round, after one to warm up.
func (b *bench) compare(name string, firn turn, otherName string, other turn) error {
	sides := []turn{firn, other}
	rates, err := stats.Rotated(1+b.rounds, len(sides), func(i int) (float64, error) { return sides[i]() })
	if err != nil {
		return err
	}
	ours, theirs := rates[0][1:], rates[1][1:]
	ratios := ours.Over(theirs)
	b.rows.Addf("%s\t%.0f/s\t%s, %.0f/s\t%.0f%% (%.0f–%.0f)", name, ours.Median(), otherName, theirs.Median(),
		100*ratios.Median(), 100*slices.Min(ratios), 100*slices.Max(ratios))
	return nil
}

func (b *bench) http() error {
	helper, err := proc.Start("", "serve", constantVariable+"=1")
	if err != nil {
		return err
	}
	defer helper.Stop()
	var constant string
	if _, err := fmt.Fscanln(helper.Out, &constant); err != nil {
		return fmt.Errorf("starting the constant server: %w", err)
	}
	on := func(addr string) turn {
		return func() (float64, error) { return wrk(b.ctx, addr, "/v1/ids", connections, b.turn) }
	}
	return b.withServer(func(s *servetest.Server) error {
		return b.compare("HTTP, one ID a request", on(s.HTTP), "a constant", on(constant))
	})
}

// resp turns Redis's persistence off, which is its fastest and lets it repeat
// numbers after a crash. firn's counter is durable.
func (b *bench) resp() error {
	redis, err := testserver.Launch(testserver.Redis, testserver.Options{Settings: []string{"--appendonly", "no"}})
	if err != nil {
		return err
	}
	defer redis.Stop()
	return b.withServer(func(s *servetest.Server) error {
		for _, pipeline := range []int{1, 16} {
			// redis-benchmark runs for a count, so each turn is sized by the last.
			on := func(addr string, command ...string) turn {
				count := 20_000 * pipeline
				return func() (float64, error) {
					rate, err := redisBenchmark(b.ctx, addr, connections, pipeline, count, command...)
					count = max(int(rate*b.turn.Seconds()), connections*pipeline)
					return rate, err
				}
			}
			for _, command := range [][]string{{"INCR", benchmarkKey}, {"NEXTID"}} {
				name := fmt.Sprintf("%s, pipeline of %d", command[0], pipeline)
				if err := b.compare(name, on(s.RESP, command...), "Redis INCR", on(redis.Addr(), "INCR", benchmarkKey)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// batch leaves out its first turn, in which workers are leased and time is borrowed.
func (b *bench) batch() error {
	for _, size := range []int{1000, 100_000} {
		err := b.withServer(func(s *servetest.Server) error {
			var rates stats.Sample
			for range 1 + b.rounds {
				rate, err := wrk(b.ctx, s.HTTP, fmt.Sprint("/v1/ids?n=", size), 4, b.turn)
				if err != nil {
					return err
				}
				rates = append(rates, rate*float64(size)/1e6)
			}
			rates = rates[1:]
			workers, err := metric(s.HTTP, "firn_workers_held")
			if err != nil {
				return err
			}
			b.rows.Addf("HTTP, %d IDs a request, as JSON\t%.0f workers\t\t%.1f M IDs/s (%.1f–%.1f)",
				size, workers, rates.Median(), slices.Min(rates), slices.Max(rates))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
