// Package segments compares segment.Counter.Next, in one interleaved run, with
// a bare shared atomic add, a MariaDB ticket table and Redis INCR. Then it
// draws a steady million numbers a second from a slow store and counts the
// waits. It starts its own servers, and fails if a target is missed.
package segments

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/firn-id/firn/bench/internal/cli"
	"github.com/firn-id/firn/bench/internal/table"
)

// The targets.
const (
	mostOverAtomic  = 1.5
	leastOverServer = 1000
)

type options struct {
	rounds       int
	turn, steady time.Duration
}

// Define adds the section's flags, and returns what runs it.
func Define(f *cli.Flags) func(stdout io.Writer) error {
	o := new(options)
	f.Count(&o.rounds, "rounds", 9, 1, 0, "turns that each contender gets")
	f.Length(&o.turn, "turn", 200*time.Millisecond, 1, 0, "the length of a turn")
	f.Length(&o.steady, "steady", 20*time.Second, 1, 0, "the length of the run on a slow store, after a second of warming")
	return o.run
}

func (o *options) run(stdout io.Writer) error {
	ctx := context.Background()
	var r rig
	defer r.close()
	if err := r.open(ctx); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%s, GOMAXPROCS %d; medians of %d interleaved turns of %v\n", cli.Machine(), runtime.GOMAXPROCS(0), o.rounds, o.turn)

	var errs []error
	for _, goroutines := range slices.Compact([]int{1, runtime.GOMAXPROCS(0)}) {
		results, err := race(r.contenders(ctx), goroutines, o.rounds, o.turn)
		if err != nil {
			return err
		}
		errs = append(errs, report(stdout, results, goroutines))
	}
	return errors.Join(append(errs, slowStore(ctx, stdout, r.store, o.steady))...)
}

// report prints the results, of which the first is Next's and the second the
// atomic add's, and returns the targets missed.
func report(stdout io.Writer, results []result, goroutines int) error {
	var errs []error
	next := results[0]
	rows := table.Rows{{"way", "ns per ID", "fastest", "slowest", "allocations per ID", "verdict"}}
	for i, r := range results {
		var verdict string
		switch i {
		case 0:
			// A window is allocated for each sixteenth of a step.
			if r.allocations() > 1e-4 {
				errs = append(errs, fmt.Errorf("missed: Next allocates %.4f times a call", r.allocations()))
			}
		case 1:
			ratio := next.ns.Over(r.ns).Median()
			verdict = fmt.Sprintf("Next costs %.2f times this", ratio)
			if ratio > mostOverAtomic {
				errs = append(errs, fmt.Errorf("missed: Next costs %.2f times an atomic add, above %v", ratio, mostOverAtomic))
			}
		default:
			ratio := r.ns.Over(next.ns).Median()
			verdict = fmt.Sprintf("Next is %.0f times as fast", ratio)
			if ratio < leastOverServer {
				errs = append(errs, fmt.Errorf("missed: Next is %.0f times as fast as %s, below %v", ratio, r.name, leastOverServer))
			}
		}
		rows.Addf("%s\t%.2f\t%.2f\t%.2f\t%.4f\t%s", r.name, r.ns.Median(), slices.Min(r.ns), slices.Max(r.ns), r.allocations(), verdict)
	}
	fmt.Fprintf(stdout, "\n%d goroutine(s)\n\n%s", goroutines, rows.Markdown(1))
	return errors.Join(errs...)
}
