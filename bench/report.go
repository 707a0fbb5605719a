package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/firn-id/firn/bench/internal/contender"
	"github.com/firn-id/firn/bench/internal/stats"
	"github.com/firn-id/firn/bench/internal/table"
)

// A report gathers what the sections find.
type report struct {
	o         *options
	started   time.Time
	body      strings.Builder   // Markdown
	benchstat map[string]string // the lines of each benchmark, by its name
	took      map[string]bool   // the contenders that took part

	// What ratios are taken from. A section that did not run leaves nil.
	cost      map[costKey]stats.Sample
	sustained map[string]*sustainedResult
}

func newReport(o *options) *report {
	return &report{o: o, started: time.Now(), took: map[string]bool{}, benchstat: map[string]string{}}
}

func (r *report) introduce(contenders []contender.Contender) {
	for _, c := range contenders {
		r.took[c.Name] = true
	}
}

func (r *report) paragraph(format string, args ...any) {
	fmt.Fprintf(&r.body, format+"\n\n", args...)
}

// plot shows a file in the report and returns the path to write it to.
func (r *report) plot(file, description string) string {
	r.paragraph("![%s](%s)", description, file)
	return filepath.Join(r.o.out, file)
}

func (r *report) table(textColumns int, rows table.Rows) {
	r.body.WriteString(rows.Markdown(textColumns) + "\n")
}

// benchmark adds a line in the format of go test -bench.
func (r *report) benchmark(name string, procs int, iterations int64, figures string) {
	r.benchstat[name] += fmt.Sprintf("Benchmark%s-%d\t%d\t%s\n", name, min(procs, r.o.cores), iterations, figures)
}

// write saves the report and the benchstat input, and copies the report to w.
func (r *report) write(w io.Writer) error {
	findings := r.body.String()
	r.body.Reset()
	r.writeSetting()
	r.body.WriteString(findings)
	r.writeContenders()
	text := strings.TrimSpace(r.body.String()) + "\n"

	figures := fmt.Sprintf("goos: %s\ngoarch: %s\npkg: github.com/firn-id/firn/bench\ncpu: %s\n", runtime.GOOS, runtime.GOARCH, cpuModel())
	for _, name := range slices.Sorted(maps.Keys(r.benchstat)) { // not in the order of the rounds, which is shuffled
		figures += r.benchstat[name]
	}
	_, err := io.WriteString(w, text)
	return errors.Join(err,
		os.WriteFile(filepath.Join(r.o.out, "report.md"), []byte(text), 0o666),
		os.WriteFile(filepath.Join(r.o.out, "bench.txt"), []byte(figures), 0o666))
}

func (r *report) writeSetting() {
	r.paragraph("# firn benchmarks")
	if r.o.smoke {
		r.paragraph("**This is a smoke run: it is too short for its figures to mean anything.**")
	}
	command := "go run "
	if pgo := buildSetting("-pgo"); pgo != "" {
		command += "-pgo=" + filepath.Base(pgo) + " "
	}
	command += strings.Join(append([]string{"."}, r.o.args...), " ")
	r.paragraph("- Machine: %s, %s, %s/%s\n- Go: %s\n- Command: `%s` in `bench/`, on %s; it took %v\n- Peers: %s",
		cpuModel(), count(runtime.NumCPU(), "logical CPU"), runtime.GOOS, runtime.GOARCH, runtime.Version(),
		command, r.started.UTC().Format(time.DateOnly), time.Since(r.started).Round(time.Second), peerVersions())
	r.paragraph("A figure with ± is a median and half the interquartile range. A ratio is one of medians. " +
		"\"Cores\" is GOMAXPROCS. Every round starts a new generator, and firn's use `memstore`.")
}

func (r *report) writeContenders() {
	r.paragraph("## Contenders")
	for _, c := range contender.All {
		if r.took[c.Name] {
			fmt.Fprintf(&r.body, "- **%s**: %s\n", c.Name, c.About)
		}
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func names(contenders []contender.Contender) (names []string) {
	for _, c := range contenders {
		names = append(names, c.Name)
	}
	return names
}

// forLines thins a section's usual contenders to as many as a plot of lines
// can show.
func (o *options) forLines(contenders []contender.Contender, keep ...string) []contender.Contender {
	return slices.DeleteFunc(slices.Clone(contenders), func(c contender.Contender) bool {
		return o.only == "" && !slices.Contains(keep, c.Name)
	})
}
