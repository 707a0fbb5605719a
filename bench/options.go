package main

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/bench/internal/cli"
	"github.com/firn-id/firn/bench/internal/contender"
)

// The first argument may name a mode other than measuring.
const (
	modeProfile   = "profile"
	modeIdleChild = "idle-child" // started by the idle section, not by hand
)

const (
	maxGoroutines = 4096
	maxRounds     = 10_000
	maxRound      = time.Second // latency keeps each call of a round in memory
	maxDuration   = time.Hour
)

type options struct {
	args   []string // as given
	out    string
	only   string
	cores  int
	tuning firn.Config
	layout *contender.Layout // in place of each section's own

	// For measuring.
	sections   []string
	goroutines []int
	rounds     int
	round      time.Duration
	ramp       time.Duration
	sustain    time.Duration
	idle       time.Duration
	smoke      bool

	// For the other modes.
	duration time.Duration
	trace    time.Duration
	rate     int
}

func (o *options) define(f *cli.Flags, mode string) {
	f.StringVar(&o.out, "out", "out", "the `folder` to write to")
	f.StringVar(&o.only, "only", "", "take these `contenders` in place of the usual ones, as in cached,bwmarrin")
	f.Count(&o.cores, "cores", runtime.GOMAXPROCS(0), 1, runtime.NumCPU(), "the most GOMAXPROCS to use")
	f.IntVar(&o.tuning.BlockSize, "block-size", 0, "firn's Config.BlockSize")
	f.IntVar(&o.tuning.RingSize, "ring-size", 0, "firn's Config.RingSize")
	f.DurationVar(&o.tuning.MaxAge, "max-age", 0, "firn's Config.MaxAge")
	f.IntVar(&o.tuning.MaxWorkers, "max-workers", 0, "firn's Config.MaxWorkers")
	f.Func("layout", "the `layout` for every section: wide, standard, or any preset or spec of firn's", o.setLayout)
	switch mode {
	case modeIdleChild:
		f.DurationVar(&o.duration, "time", time.Second, "how long to measure")
		f.IntVar(&o.rate, "rate", 0, "IDs a second")
	case modeProfile:
		o.goroutines = make([]int, 1)
		f.Count(&o.goroutines[0], "goroutines", 2, 1, maxGoroutines, "the `number` of callers")
		f.Length(&o.duration, "time", 5*time.Second, time.Millisecond, maxDuration, "how long to record the mutex, block and heap profiles, and then the CPU profile")
		f.Length(&o.trace, "trace", 50*time.Millisecond, 0, time.Minute, "how long to trace; 0 for no trace")
		f.Count(&o.rate, "rate", 0, 0, 1e9, "IDs a second, from one goroutine that spins between calls (default flat out)")
	default:
		f.Names(&o.sections, "run", strings.Join(sectionNames(), ","), "the report's `sections` to run")
		f.Counts(&o.goroutines, "goroutines", "1,2,8,256", maxGoroutines, "the `numbers` of callers in the cost section")
		f.Count(&o.rounds, "rounds", 21, 1, maxRounds, "interleaved rounds of rates and cost; latency takes half as many again, idle a seventh")
		f.Length(&o.round, "round", 30*time.Millisecond, time.Millisecond, maxRound, "the length of a round, after a warm-up half as long")
		f.Length(&o.ramp, "ramp", 3*time.Second, 0, maxDuration, "the load that elastic workers get before their sustained rate counts")
		f.Length(&o.sustain, "sustain", 10*time.Second, 10*time.Millisecond, maxDuration, "how long the sustained rate is measured")
		f.Length(&o.idle, "idle", 4*time.Second, 100*time.Millisecond, maxDuration, "the length of a round of idle CPU")
		f.BoolVar(&o.smoke, "smoke", false, "cut every length and count so as to end in seconds")
	}
	f.Check(o.check)
}

func sectionNames() (names []string) {
	for _, s := range sections {
		names = append(names, s.name)
	}
	return names
}

func (o *options) setLayout(text string) error {
	l, err := contender.ParseLayout(text)
	o.layout = &l
	return err
}

// layoutOr returns that of -layout, or else the usual one.
func (o *options) layoutOr(usual contender.Layout) contender.Layout { return *cmp.Or(o.layout, &usual) }

func (o *options) check() error {
	if o.smoke {
		o.rounds, o.round = 1, 2*time.Millisecond
		o.ramp, o.sustain, o.idle = 20*time.Millisecond, 40*time.Millisecond, 100*time.Millisecond
	}
	o.goroutines = slices.Compact(slices.Sorted(slices.Values(o.goroutines)))
	if _, err := o.contenders("noop"); err != nil {
		return err
	}
	// firn judges its own settings; better now than minutes into a run.
	cached, err := contender.Select("cached")
	if err != nil {
		return err
	}
	return o.with(cached[0], o.layoutOr(contender.Standard), 1, func(*contender.Instance) error { return nil })
}

// contenders returns those of -only, or else the usual ones.
func (o *options) contenders(usual string) ([]contender.Contender, error) {
	return contender.Select(cmp.Or(o.only, usual))
}

// tuningArgs returns the flags that give a child process the same tuning.
func (o *options) tuningArgs() []string {
	args := []string{
		fmt.Sprint("-cores=", o.cores),
		fmt.Sprint("-block-size=", o.tuning.BlockSize),
		fmt.Sprint("-ring-size=", o.tuning.RingSize),
		fmt.Sprint("-max-age=", o.tuning.MaxAge),
		fmt.Sprint("-max-workers=", o.tuning.MaxWorkers),
	}
	if o.layout != nil {
		args = append(args, "-layout="+o.layout.String())
	}
	return args
}
