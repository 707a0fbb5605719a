// Bench measures firn's generators side by side with other libraries and with
// the designs that lead up to them, and records profiles of any of them.
//
//	go run .                                  the whole report, in about 15 minutes
//	go run . -smoke                           the same, too briefly to mean much
//	go run . -run cost -only cached,bwmarrin  one question, in seconds
//	go run -trimpath . profile -only cached   profiles and a trace
//	go run . fleet -servers redis             a section that runs on its own
//
// The report goes to report.md, bench.txt for benchstat and SVG plots in the folder
// named by -out. The run fails if a contender that is not a peer repeats an ID.
// Run it with -h for the other sections and the flags.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/firn-id/firn/bench/internal/cli"
	"github.com/firn-id/firn/bench/internal/fleet"
	"github.com/firn-id/firn/bench/internal/scan"
	"github.com/firn-id/firn/bench/internal/segments"
	"github.com/firn-id/firn/bench/internal/serve"
	"github.com/firn-id/firn/bench/internal/tags"
)

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

// A standalone is a section that starts other programs. It has flags of its
// own, and prints its tables instead of adding to the report.
type standalone struct {
	name, about string
	define      func(*cli.Flags) (run func(stdout io.Writer) error)
}

var standalones = []standalone{
	{"fleet", "starts, failovers, calls and ranges on real stores", fleet.Define},
	{"segments", "a counter beside a ticket table and Redis INCR", segments.Define},
	{"serve", "firn serve beside net/http and Redis", serve.Define},
	{"tags", "firn serve with many counters, through an outage", tags.Define},
	{"scan", "firn decode on long inputs", scan.Define},
}

// run returns the exit code: 1 for a failure and 2 for a wrong call.
func run(args []string, stdout, stderr io.Writer) int {
	var f cli.Flags
	act, args := choose(&f, args, stderr)
	code, err := 2, f.Read(args)
	if errors.Is(err, flag.ErrHelp) {
		printHelp(&f, stderr)
		return 0
	} else if err == nil {
		code, err = 1, act(stdout)
	}
	if err != nil {
		fmt.Fprintln(stderr, "bench:", err)
		return code
	}
	return 0
}

// choose defines the flags of what the first argument names, and returns the other arguments.
func choose(f *cli.Flags, args []string, stderr io.Writer) (act func(stdout io.Writer) error, rest []string) {
	o, first := &options{args: args}, ""
	if len(args) > 0 {
		first = args[0]
	}
	for _, s := range standalones {
		if s.name == first {
			return s.define(f), args[1:]
		}
	}
	switch o.define(f, first); first {
	case modeProfile:
		return func(io.Writer) error { return recordProfiles(o, stderr) }, args[1:]
	case modeIdleChild:
		return func(stdout io.Writer) error { return idleChild(o, stdout) }, args[1:]
	}
	return func(stdout io.Writer) error { return measure(o, stdout, stderr) }, args
}

func printHelp(f *cli.Flags, w io.Writer) {
	const line = "  go run . %-17s %s\n"
	fmt.Fprintf(w, "Usage:\n"+line, "[flags]", "the report: "+strings.Join(sectionNames(), ", "))
	fmt.Fprintf(w, line, "profile [flags]", "profiles and a trace of a contender")
	for _, s := range standalones {
		fmt.Fprintf(w, line, s.name+" [flags]", s.about)
	}
	fmt.Fprint(w, "\nEach has its own -h. The flags of this one:\n")
	f.SetOutput(w)
	f.PrintDefaults()
}
