// Command segments compares segment.Counter.Next, in one interleaved run, with
// a bare shared atomic add, a MariaDB ticket table and Redis INCR. Then it
// draws a steady million numbers a second from a slow store and counts the
// waits. It starts its own servers, and exits with 1 if a target is missed.
//
//	go run ./segments
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"
)

// The targets.
const (
	mostOverAtomic  = 1.5
	leastOverServer = 1000
)

func main() {
	rounds := flag.Int("rounds", 9, "turns that each contender gets")
	turn := flag.Duration("turn", 200*time.Millisecond, "the length of a turn")
	steady := flag.Duration("steady", 20*time.Second, "the length of the run on a slow store, after a second of warming")
	flag.Parse()
	if *rounds < 1 || *turn <= 0 || *steady <= 0 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), *rounds, *turn, *steady); err != nil {
		fmt.Fprintln(os.Stderr, "segments:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, rounds int, turn, steady time.Duration) error {
	var r rig
	defer r.close()
	if err := r.open(ctx); err != nil {
		return err
	}
	fmt.Printf("%s %s/%s, GOMAXPROCS %d; medians of %d interleaved turns of %v\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), rounds, turn)

	var errs []error
	for _, goroutines := range slices.Compact([]int{1, runtime.GOMAXPROCS(0)}) {
		results, err := race(r.contenders(ctx), goroutines, rounds, turn)
		if err != nil {
			return err
		}
		errs = append(errs, report(results, goroutines))
	}
	return errors.Join(append(errs, slowStore(ctx, r.store, steady))...)
}

// report prints the results, of which the first is Next's and the second the
// atomic add's, and returns the targets missed.
func report(results []result, goroutines int) error {
	var errs []error
	next := results[0]
	fmt.Printf("\n%d goroutine(s)\n", goroutines)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "way\tns per ID\tfastest\tslowest\tallocations per ID\t")
	for i, r := range results {
		var verdict string
		switch i {
		case 0:
			// A window is allocated for each sixteenth of a step.
			if r.allocations() > 1e-4 {
				errs = append(errs, fmt.Errorf("missed: Next allocates %.4f times a call", r.allocations()))
			}
		case 1:
			ratio := next.over(r)
			verdict = fmt.Sprintf("Next costs %.2f times this", ratio)
			if ratio > mostOverAtomic {
				errs = append(errs, fmt.Errorf("missed: Next costs %.2f times an atomic add, above %v", ratio, mostOverAtomic))
			}
		default:
			ratio := r.over(next)
			verdict = fmt.Sprintf("Next is %.0f times as fast", ratio)
			if ratio < leastOverServer {
				errs = append(errs, fmt.Errorf("missed: Next is %.0f times as fast as %s, below %v", ratio, r.name, leastOverServer))
			}
		}
		fmt.Fprintf(w, "%s\t%.2f\t%.2f\t%.2f\t%.4f\t%s\n", r.name, median(r.ns), slices.Min(r.ns), slices.Max(r.ns), r.allocations(), verdict)
	}
	return errors.Join(append(errs, w.Flush())...)
}
