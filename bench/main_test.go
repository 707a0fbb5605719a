package main

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/bench/internal/contender"
	"github.com/firn-id/firn/bench/internal/load"
	"github.com/firn-id/firn/bench/internal/stats"
	"github.com/google/pprof/profile"
)

var goroutinesAtStart = runtime.NumGoroutine()

// TestMain lets the test binary stand in for the program in child processes.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && (os.Args[1] == modeIdleChild || os.Args[1] == modeProfile) {
		main()
	}
	os.Exit(m.Run())
}

func mustRun(t *testing.T, args ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	var stdout, stderr bytes.Buffer
	if code := run(append(args, "-out", dir), &stdout, &stderr); code != 0 {
		t.Fatalf("exit %d: %s", code, &stderr)
	}
	return dir
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestSmoke(t *testing.T) {
	if testing.Short() {
		t.Skip("runs every contender through every section")
	}
	dir := mustRun(t, "-smoke")

	report := string(read(t, dir, "report.md"))
	for _, c := range contender.All {
		if !strings.Contains(report, "\n| "+c.Name+" ") {
			t.Errorf("no table has a row for %s", c.Name)
		}
	}
	for _, bad := range []string{"NaN", "Inf", "%!"} {
		if strings.Contains(report, bad) {
			t.Errorf("the report holds %s:\n%s", bad, report)
		}
	}
	plots := regexp.MustCompile(`\(([\w-]+\.svg)\)`).FindAllStringSubmatch(report, -1)
	if len(plots) != 8 {
		t.Errorf("the report shows %d plots, want 8", len(plots))
	}
	for _, plot := range plots {
		svg := read(t, dir, plot[1])
		if err := xml.Unmarshal(svg, new(struct{})); err != nil || len(svg) > 32<<10 {
			t.Errorf("%s: %d bytes, %v", plot[1], len(svg), err)
		}
	}

	format := regexp.MustCompile(`^([a-z]+: .+|Benchmark[A-Z]\S+-\d+\t[1-9]\d*(\t-?[\d.]+ \S+)+)\n$`)
	for line := range strings.Lines(string(read(t, dir, "bench.txt"))) {
		if !format.MatchString(line) {
			t.Errorf("not benchstat input: %q", line)
		}
	}
	rates := regexp.MustCompile(`(?m)^BenchmarkRates/\S+=\d+`).FindAllString(string(read(t, dir, "bench.txt")), -1)
	if len(rates) == 0 || !slices.IsSorted(rates) {
		t.Errorf("the results are in no fixed order: %q", rates)
	}
}

func TestProfile(t *testing.T) {
	dir := mustRun(t, "profile", "-only", "mutex,cached", "-time", "20ms", "-trace", "1ms")
	for _, name := range []string{"mutex", "cached"} {
		for file, unit := range map[string]string{"cpu": "cpu", "mutex": "delay", "block": "delay", "heap": "inuse_space"} {
			p, err := profile.ParseData(read(t, dir, name, file+".pprof"))
			if err != nil {
				t.Fatal(err)
			}
			if got := p.SampleType[len(p.SampleType)-1].Type; got != unit {
				t.Errorf("%s/%s measures %s, want %s", name, file, got, unit)
			}
			for _, m := range p.Mapping {
				if filepath.IsAbs(m.File) {
					t.Errorf("%s/%s holds the path %s", name, file, m.File)
				}
			}
		}
		if trace := read(t, dir, name, "trace.out"); !bytes.HasPrefix(trace, []byte("go 1.")) {
			t.Errorf("%s/trace.out is no trace", name)
		}
	}
}

func TestWrongCalls(t *testing.T) {
	for args, want := range map[string]string{
		"-only cached,nope":        `"nope"; choose from mutex,`,
		"-run speed":               "choose from rates,",
		"-rounds 0":                "-rounds 0: give 1 to",
		"-round 1h":                "-round 1h0m0s: give 1ms to 1s",
		"-goroutines 1,x":          "give numbers from 1",
		"-cores 0":                 "-cores 0",
		"-block-size 99999999":     "BlockSize",
		"cost":                     `unexpected argument "cost"`,
		"profile -layout narrow":   "narrow",
		"profile -goroutines 1,2":  `invalid value "1,2" for flag -goroutines`,
		"fleet -measure speed":     "choose from calls,",
		"fleet -servers redis,db2": `"db2": choose from postgres,`,
		"fleet -n 5 -clients 6":    "-clients 6: give at most -n",
		"segments -turn 0":         "-turn 0s: give at least",
		"serve -run udp":           "choose from http,",
		"serve -soak 1s":           "-soak 1s: give at least 3s",
		"tags -tags 20,10":         "ascending",
		"scan -rows 15000":         "multiples of 10000",
		"scan -only xml":           "choose from list,",
		"scan list":                `unexpected argument "list"`,
	} {
		var stdout, stderr bytes.Buffer
		if code := run(strings.Fields(args), &stdout, &stderr); code != 2 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit %d, %q; want 2 and %q", args, code, &stderr, want)
		}
	}
}

func TestHelpNamesEverySection(t *testing.T) {
	var help bytes.Buffer
	code := run([]string{"-h"}, &help, &help)
	for _, name := range append(sectionNames(), "profile", "fleet", "segments", "serve", "tags", "scan") {
		if code != 0 || !strings.Contains(help.String(), " "+name) {
			t.Fatalf("exit %d; want 0 and %s in:\n%s", code, name, &help)
		}
	}
}

// A driver that polled from the start would count towards every contender's CPU time.
func TestNothingLinkedRunsInTheBackground(t *testing.T) {
	if goroutinesAtStart != 1 {
		t.Errorf("%d goroutines run before main", goroutinesAtStart)
	}
}

type stuck struct{}

func (stuck) Take(int) (contender.Key, uint64, error) { return contender.Key{Lo: 1}, 1, nil }

func TestARepeatFailsTheRun(t *testing.T) {
	o := &options{cores: 1, round: time.Millisecond}
	c := contender.Contender{Name: "stuck", Kind: contender.Firn, Open: func(contender.Layout, firn.Config) (*contender.Instance, error) {
		return &contender.Instance{Caller: func() contender.Caller { return stuck{} }}, nil
	}}
	if err := measureDuplicates(o, []contender.Contender{c}, newReport(o)); err == nil || !strings.Contains(err.Error(), "stuck repeated") {
		t.Errorf("got %v", err)
	}
}

func TestBorrowedTimeEarnsNothing(t *testing.T) {
	// Twenty seconds' worth of IDs in ten, by going from one second ahead to eleven.
	borrowed := load.Tally{IDs: 20 * 4_096_000, Elapsed: 10 * time.Second, Lead: 11 * time.Second}
	if got := trueRate(borrowed, time.Second); got != 4_096_000 {
		t.Errorf("true rate %v, want the layout's ceiling", got)
	}
}

func TestBackgroundCountsOnlyAboveTheNoise(t *testing.T) {
	results := rateResults{
		{"noop", 1000}:   {alone: stats.Sample{30}, spread: stats.Sample{40}, background: stats.Sample{90, 100, 110}},
		{"quiet", 1000}:  {alone: stats.Sample{50}, spread: stats.Sample{90}, background: stats.Sample{95, 104, 112}},
		{"ticker", 1000}: {alone: stats.Sample{35}, spread: stats.Sample{45}, background: stats.Sample{380, 400, 420}},
	}
	got := []float64{results.cost("quiet", 1000, false), results.cost("quiet", 1000, true), results.cost("ticker", 1000, false)}
	if want := []float64{20, 50, 305}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEverySectionTakesAnyLayout(t *testing.T) {
	const spec = "time=37,seq=16,worker=10,tick=10ms"
	report := string(read(t, mustRun(t, "-smoke", "-layout", spec, "-only", "cached,bwmarrin,sonyflake"), "report.md"))
	if got := strings.Count(report, "cannot follow the layout: bwmarrin."); got != len(sections) {
		t.Errorf("%d sections leave bwmarrin out, want all", got)
	}
	if strings.Contains(report, "time=41") || !strings.Contains(report, "\n| sonyflake ") {
		t.Errorf("want only %s, and sonyflake on it:\n%s", spec, report)
	}
}

func TestSample(t *testing.T) {
	if got := withSpread(stats.Sample{120, 90, 100, 110, 5}); got != "100 ±10%" {
		t.Errorf("got %s", got)
	}
}
