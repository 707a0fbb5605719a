// Package scan streams lists, tables, JSON and a service's log through "firn
// decode", and reports the time and the peak memory for each length. It checks that
// every ID, and nothing else, was found.
//
// The input comes through a pipe from this process, which also reads the output. It
// reads /proc, and so needs Linux.
package scan

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/firn-id/firn/bench/internal/cli"
	"github.com/firn-id/firn/bench/internal/proc"
	"github.com/firn-id/firn/bench/internal/stats"
	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/test/servetest"
)

type options struct {
	sizes  []int
	runs   int
	only   []string
	beside string
}

// Define adds the section's flags, and returns what runs it.
func Define(f *cli.Flags) func(stdout io.Writer) error {
	var o options
	var names []string
	for _, in := range inputs {
		names = append(names, in.name)
	}
	f.Counts(&o.sizes, "rows", "1000000,10000000", math.MaxInt, "the `lengths` of an input, in multiples of 10000")
	f.Count(&o.runs, "runs", 3, 1, 0, "how often to run each; the median time and the highest peak are shown")
	f.Names(&o.only, "only", strings.Join(names, ","), "the `inputs` to run")
	f.Program(&o.beside, "beside", "another `build` of firn, to run in turn with this one")
	f.Check(func() error {
		if slices.ContainsFunc(o.sizes, func(n int) bool { return n%blockRows != 0 }) {
			return fmt.Errorf("-rows: give multiples of %d", blockRows)
		}
		return nil
	})
	return func(stdout io.Writer) error {
		return proc.WithFirn(func(firn servetest.Binary) error { return o.run(stdout, firn.Path) })
	}
}

func (o options) run(stdout io.Writer, firn string) (err error) {
	ctx, stop := cli.Interruptible()
	defer stop()
	fmt.Fprintf(stdout, "%s; median of %d\n\n", cli.Machine(), o.runs)
	rows := table.Rows{{"input", "bytes a row", "rows", "time", "range", "ns a row", "peak memory", "speed over the other build's"}}
	for _, in := range inputs {
		if err == nil && slices.Contains(o.only, in.name) {
			err = in.measure(ctx, &rows, firn, o)
		}
	}
	fmt.Fprint(stdout, rows.Markdown(1))
	return err
}

// measure adds a row for each length.
func (in input) measure(ctx context.Context, rows *table.Rows, firn string, o options) error {
	builds := []string{firn}
	if o.beside != "" {
		builds = append(builds, o.beside)
	}
	block, ids := in.block()
	for _, size := range o.sizes {
		peaks := make([]float64, len(builds))
		times, err := stats.InTurn(o.runs, len(builds), func(i int) (float64, error) {
			took, mib, err := in.stream(builds[i], block, size/blockRows, ids)
			peaks[i] = max(peaks[i], mib)
			return took.Seconds(), cmp.Or(context.Cause(ctx), err)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
		own, ratio := times[0], ""
		if len(builds) > 1 {
			ratio = fmt.Sprintf("%.2f", times[1].Over(own).Median())
		}
		rows.Addf("%s\t%d\t%d\t%.2f s\t%.2f to %.2f s\t%.0f\t%.1f MiB\t%s", in.name, len(block)/blockRows, size,
			own.Median(), slices.Min(own), slices.Max(own), own.Median()*1e9/float64(size), peaks[0], ratio)
	}
	return nil
}
