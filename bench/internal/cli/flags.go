// Package cli has what the sections share as commands: checked flags, signals and a heading.
package cli

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Flags are a flag set that also judges its values. The zero value is ready.
type Flags struct {
	flag.FlagSet
	checks []func() error
}

// Check adds a check, which runs once the flags are set and have passed the earlier ones.
func (f *Flags) Check(check func() error) { f.checks = append(f.checks, check) }

// Read sets the flags and checks them. It prints nothing, and wraps flag.ErrHelp for -h.
func (f *Flags) Read(args []string) error {
	f.SetOutput(io.Discard)
	if err := f.Parse(args); err != nil {
		return fmt.Errorf("%w; -h lists the flags", err)
	} else if f.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; -h lists the sections and how to name them", f.Arg(0))
	}
	for _, check := range f.checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// Count defines a flag for a number from low to high. A high of 0 sets no limit.
func (f *Flags) Count(p *int, name string, value, low, high int, usage string) {
	f.IntVar(p, name, value, usage)
	f.Check(func() error { return within(name, *p, low, high) })
}

// Length is Count for a duration.
func (f *Flags) Length(p *time.Duration, name string, value, low, high time.Duration, usage string) {
	f.DurationVar(p, name, value, usage)
	f.Check(func() error { return within(name, *p, low, high) })
}

func within[T int | time.Duration](name string, v, low, high T) error {
	if high == 0 && v < low {
		return fmt.Errorf("-%s %v: give at least %v", name, v, low)
	} else if high != 0 && (v < low || v > high) {
		return fmt.Errorf("-%s %v: give %v to %v", name, v, low, high)
	}
	return nil
}

// Counts defines a flag for a list of numbers from 1 to high.
func (f *Flags) Counts(p *[]int, name, value string, high int, usage string) {
	text := f.String(name, value, usage)
	f.Check(func() error {
		for field := range strings.SplitSeq(*text, ",") {
			n, err := strconv.Atoi(field)
			if err != nil || n < 1 || n > high {
				return fmt.Errorf("-%s %s: give numbers from 1 to %d", name, *text, high)
			}
			*p = append(*p, n)
		}
		return nil
	})
}

// Names defines a flag for a list of the known names, by default all of them.
func (f *Flags) Names(p *[]string, name, known, usage string) {
	text := f.String(name, known, usage)
	f.Check(func() error {
		*p = strings.Split(cmp.Or(*text, known), ",")
		return Among(name, known, *p...)
	})
}

// Program defines a flag that may name something to run.
func (f *Flags) Program(p *string, name, usage string) {
	f.Func(name, usage, func(path string) (err error) {
		*p, err = exec.LookPath(path)
		return err
	})
}

// Among checks that a flag's values are in a list with commas.
func Among(name, known string, values ...string) error {
	for _, v := range values {
		if !slices.Contains(strings.Split(known, ","), v) {
			return fmt.Errorf("-%s %q: choose from %s", name, v, known)
		}
	}
	return nil
}
