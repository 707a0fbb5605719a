// Command scan streams lists, tables, JSON and a service's log through "firn
// decode", and reports the time and the peak memory for each length. It checks that
// every ID, and nothing else, was found.
//
// The input comes through a pipe from this process, which also reads the output. It
// reads /proc, and so needs Linux.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/firn-id/firn/bench/internal/proc"
	"github.com/firn-id/firn/internal/test/servetest"
)

func main() {
	list := flag.String("rows", "1000000,10000000", "the lengths of an input, in multiples of 10000")
	runs := flag.Int("runs", 3, "how often to run each; the median time and the highest peak are shown")
	only := flag.String("only", "", "the names of the inputs to run, with commas; by default all")
	beside := flag.String("beside", "", "another build of firn, to run in turn with this one")
	flag.Parse()
	var sizes []int
	for size := range strings.SplitSeq(*list, ",") {
		n, _ := strconv.Atoi(size)
		if sizes = append(sizes, n); n < 1 || n%blockRows != 0 || *runs < 1 || flag.NArg() > 0 {
			flag.Usage()
			os.Exit(2)
		}
	}
	if err := run(sizes, *runs, *only, *beside); err != nil {
		fmt.Fprintln(os.Stderr, "scan:", err)
		os.Exit(1)
	}
}

func run(sizes []int, runs int, only, beside string) error {
	dir, err := os.MkdirTemp("", "firn-bench-scan")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	firn, err := servetest.Build(dir)
	if err != nil {
		return err
	}
	fmt.Printf("%s %s/%s, %d cores; median of %d\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runs)
	fmt.Println("| input | bytes a row | rows | time | range | ns a row | peak memory | speed over the other build's |\n|---|---|---|---|---|---|---|---|")
	for _, in := range inputs {
		if only != "" && !slices.Contains(strings.Split(only, ","), in.name) {
			continue
		}
		block, ids := in.block()
		for _, rows := range sizes {
			var times, ratios []float64
			var peak float64
			for range runs {
				took, mib, err := in.stream(firn.Path, block, rows/blockRows, ids)
				if err == nil && beside != "" {
					var other time.Duration
					other, _, err = in.stream(beside, block, rows/blockRows, ids)
					ratios = append(ratios, other.Seconds()/took.Seconds())
				}
				if err != nil {
					return fmt.Errorf("%s: %w", in.name, err)
				}
				times, peak = append(times, took.Seconds()), max(peak, mib)
			}
			slices.Sort(times)
			ratio := ""
			if slices.Sort(ratios); ratios != nil {
				ratio = fmt.Sprintf("%.2f", ratios[runs/2])
			}
			fmt.Printf("| %s | %d | %d | %.2f s | %.2f to %.2f s | %.0f | %.1f MiB | %s |\n", in.name, len(block)/blockRows, rows,
				times[runs/2], times[0], times[runs-1], times[runs/2]*1e9/float64(rows), peak, ratio)
		}
	}
	return nil
}

// stream feeds firn a block with so many IDs so many times.
func (in input) stream(firn string, block []byte, times, ids int) (took time.Duration, peakMiB float64, err error) {
	cmd := exec.Command(firn, strings.Fields("decode --layout twitter "+in.flag)...)
	output, want := &counter{mark: '\n'}, ids*times // each ID shows in the output as one mark
	if in.flag == "--annotate" {
		output.mark = '['
	}
	cmd.Stdout, cmd.Stderr = output, os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return 0, 0, err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	_, err = io.WriteString(stdin, in.head)
	for i := 0; i < times && err == nil; i++ {
		_, err = stdin.Write(block)
	}
	peakMiB, peakErr := proc.PeakMiB(cmd.Process.Pid) // while it lives, with all but a pipe's worth read
	_, tailErr := io.WriteString(stdin, in.tail)
	if err = errors.Join(err, peakErr, tailErr, stdin.Close(), cmd.Wait()); err == nil && output.marks != want {
		err = fmt.Errorf("found %d IDs of %d", output.marks, want)
	}
	return time.Since(start), peakMiB, err
}

type counter struct {
	mark  byte
	marks int
}

func (c *counter) Write(b []byte) (int, error) {
	c.marks += bytes.Count(b, []byte{c.mark})
	return len(b), nil
}
