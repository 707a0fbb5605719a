// Package cli has what the sections share as commands: flags, wrong calls and signals.
package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A WrongCall is a fault in the arguments, for which the program exits with 2.
type WrongCall struct{ error }

// Flags are a section's flags and the arguments to set them from.
type Flags struct {
	*flag.FlagSet
	args []string
}

// NewFlags returns an empty set that prints nothing.
func NewFlags(args []string) Flags {
	f := flag.NewFlagSet("bench", flag.ContinueOnError)
	f.SetOutput(io.Discard)
	return Flags{f, args}
}

// Read sets the flags and has check judge them. It returns flag.ErrHelp or a WrongCall.
func (f Flags) Read(check func() error) error {
	switch err := f.Parse(f.args); {
	case errors.Is(err, flag.ErrHelp):
		return err
	case err != nil:
		return WrongCall{fmt.Errorf("%w; -h lists the flags", err)}
	case f.NArg() > 0:
		return WrongCall{fmt.Errorf("unexpected argument %q; -h lists the sections and how to name them", f.Arg(0))}
	}
	if err := check(); err != nil {
		return WrongCall{err}
	}
	return nil
}

// Numbers defines a flag for a list of numbers from 1 to most. The default is what list holds.
func (f Flags) Numbers(list *[]int, name string, most int, usage string) {
	f.Func(name, withDefault(usage, *list), func(text string) error {
		*list = nil
		for field := range strings.SplitSeq(text, ",") {
			n, err := strconv.Atoi(field)
			if err != nil || n < 1 || n > most {
				return fmt.Errorf("give numbers from 1 to %d", most)
			}
			*list = append(*list, n)
		}
		return nil
	})
}

// Names defines a flag for a list of names. The default is all that are known.
func (f Flags) Names(list *[]string, name string, known []string, usage string) {
	*list = known
	f.Func(name, withDefault(usage, known), func(text string) error {
		*list = strings.Split(text, ",")
		return Among(name, known, *list...)
	})
}

func withDefault[T any](usage string, list []T) string {
	return fmt.Sprintf("%s (default %s)", usage, commas(list))
}

func commas[T any](list []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ",")
}

// Among checks that a flag has only known values.
func Among[T ~string](name string, known []T, values ...T) error {
	for _, v := range values {
		if !slices.Contains(known, v) {
			return fmt.Errorf("-%s %q: choose from %s", name, v, commas(known))
		}
	}
	return nil
}

// Within checks that a flag's value is from low to high.
func Within[T int | time.Duration](name string, v, low, high T) error {
	if v < low || v > high {
		return fmt.Errorf("-%s %v: give %v to %v", name, v, low, high)
	}
	return nil
}

// AtLeast checks that a flag's value is low or more.
func AtLeast[T int | time.Duration](name string, v, low T) error {
	if v < low {
		return fmt.Errorf("-%s %v: give at least %v", name, v, low)
	}
	return nil
}

// Program checks that a flag is empty or names something to run.
func Program(name, path string) error {
	if _, err := exec.LookPath(path); path != "" && err != nil {
		return fmt.Errorf("-%s: %w", name, err)
	}
	return nil
}
