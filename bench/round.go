package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/firn-id/firn/bench/internal/contender"
)

// with gives use a new generator, with GOMAXPROCS set to procs or to -cores if
// that is less. No garbage of an earlier round is left when use begins, and no
// goroutine of this one when with returns.
func (o *options) with(c contender.Contender, l contender.Layout, procs int, use func(*contender.Instance) error) error {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(min(procs, o.cores)))
	goroutines := runtime.NumGoroutine()
	in, err := c.Open(l, o.tuning)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	runtime.GC()
	err = use(in)
	if in.Close != nil {
		err = errors.Join(err, in.Close())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.Name, err)
	}
	for start := time.Now(); runtime.NumGoroutine() > goroutines; time.Sleep(100 * time.Microsecond) {
		if time.Since(start) > 10*time.Second {
			return fmt.Errorf("%s: goroutines outlive Close, and would disturb later rounds", c.Name)
		}
	}
	return nil
}

// fitting splits contenders by whether they can follow a section's layout.
func (o *options) fitting(contenders []contender.Contender, usual contender.Layout) (fit []contender.Contender, unfit []string) {
	for _, c := range contenders {
		if err := o.with(c, o.layoutOr(usual), 1, func(*contender.Instance) error { return nil }); errors.Is(err, contender.ErrLayout) {
			unfit = append(unfit, c.Name)
		} else { // the section reports any other error
			fit = append(fit, c)
		}
	}
	return fit, unfit
}

// child runs this program again with the same tuning, and returns its output.
func (o *options) child(args ...string) ([]byte, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd := exec.Command(self, append(args, o.tuningArgs()...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("child process: %w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
