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
	"slices"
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
	run         func(f cli.Flags, stdout io.Writer) error
}

var standalones = []standalone{
	{"fleet", "starts, failovers, calls and ranges on real stores", fleet.Run},
	{"segments", "a counter beside a ticket table and Redis INCR", segments.Run},
	{"serve", "firn serve beside net/http and Redis", serve.Run},
	{"tags", "firn serve with many counters, through an outage", tags.Run},
	{"scan", "firn decode on long inputs", scan.Run},
}

// run returns the exit code: 1 for a failure and 2 for a wrong call.
func run(args []string, stdout, stderr io.Writer) int {
	f, err := dispatch(args, stdout, stderr)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, flag.ErrHelp):
		printHelp(f, stderr)
		return 0
	}
	fmt.Fprintln(stderr, "bench:", err)
	if errors.As(err, new(cli.WrongCall)) {
		return 2
	}
	return 1
}

// dispatch does what the first argument names, and returns the flags that it has.
func dispatch(args []string, stdout, stderr io.Writer) (cli.Flags, error) {
	o := &options{args: args}
	if len(args) > 0 {
		if i := slices.IndexFunc(standalones, func(s standalone) bool { return s.name == args[0] }); i >= 0 {
			f := cli.NewFlags(args[1:])
			return f, standalones[i].run(f, stdout)
		}
		if args[0] == modeProfile || args[0] == modeIdleChild {
			o.mode, args = args[0], args[1:]
		}
	}
	f := cli.NewFlags(args)
	if err := o.read(f); err != nil {
		return f, err
	}
	switch o.mode {
	case modeProfile:
		return f, recordProfiles(o, stderr)
	case modeIdleChild:
		return f, idleChild(o, stdout)
	}
	return f, measure(o, stdout, stderr)
}

func printHelp(f cli.Flags, w io.Writer) {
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
