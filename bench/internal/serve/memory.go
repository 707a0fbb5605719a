package serve

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/firn-id/firn/bench/internal/stats"
	"github.com/firn-id/firn/internal/test/servetest"
)

const manyConnections = 2000

func (b *bench) memory() error {
	overHTTP := func(path string) func(context.Context, *servetest.Server) (float64, error) {
		return func(ctx context.Context, s *servetest.Server) (float64, error) {
			return wrk(ctx, s.HTTP, path, manyConnections, time.Hour+b.soak)
		}
	}
	overRESP := func(ctx context.Context, s *servetest.Server) (float64, error) {
		return redisBenchmark(ctx, s.RESP, manyConnections, 16, math.MaxInt32, "INCR", benchmarkKey)
	}
	return errors.Join(
		b.soakUnder("HTTP, one ID a request", "http", overHTTP("/v1/ids")),
		b.soakUnder("HTTP, 1000 IDs a request", "http", overHTTP("/v1/ids?n=1000")),
		b.soakUnder("INCR, pipeline of 16", "resp", overRESP),
	)
}

// soakUnder watches a server's resident memory while load keeps it busy.
func (b *bench) soakUnder(name, protocol string, load func(context.Context, *servetest.Server) (float64, error)) error {
	return b.withServer(func(s *servetest.Server) error {
		ctx, stop := context.WithCancelCause(b.ctx)
		ended := make(chan struct{})
		go func() {
			_, err := load(ctx, s)
			stop(fmt.Errorf("the load ended early: %w", err))
			close(ended)
		}()
		defer func() { stop(nil); <-ended }()

		var sizes stats.Sample
		for start := time.Now(); time.Since(start) < b.soak || len(sizes) < 3; time.Sleep(200 * time.Millisecond) {
			size, err := residentMiB(s.PID())
			if err := errors.Join(err, context.Cause(ctx)); err != nil {
				return err
			}
			sizes = append(sizes, size)
		}
		open, err := metric(s.HTTP, `firn_server_connections{protocol="`+protocol+`"}`)
		failed, err2 := metric(s.HTTP, "firn_server_errors_total")
		if err := errors.Join(err, err2); err != nil {
			return err
		}
		if open < manyConnections || failed > 0 {
			return fmt.Errorf("%s: %.0f connections were open, and %.0f requests failed; check ulimit -n", name, open, failed)
		}
		third := len(sizes) / 3
		b.rows.Addf("memory, %d connections: %s\t%.0f MiB midway, %.0f MiB at the end of %v\t\t%.0f MiB at most",
			manyConnections, name, sizes[third:2*third].Median(), sizes[2*third:].Median(), b.soak, slices.Max(sizes))
		return nil
	})
}

// residentMiB asks ps, since the garbage of frequent scrapes of /metrics would
// look like growth until the server's first collection.
func residentMiB(pid int) (float64, error) {
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return 0, fmt.Errorf("ps: %w", err)
	}
	kib, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	return kib / 1024, err
}
