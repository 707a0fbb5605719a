// Package serve measures "firn serve" over loopback: beside a net/http handler
// that writes a constant, beside a real Redis, in large batches, and with many
// connections. It needs wrk, redis-benchmark and redis-server.
//
// Each comparison alternates its two sides, so that a drift in the machine's
// speed hits both alike. The run fails if a request does.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/firn-id/firn/bench/internal/child"
	"github.com/firn-id/firn/bench/internal/cli"
	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/test/servetest"
)

// benchmarkKey is what redis-benchmark increments.
const benchmarkKey = "counter:__rand_int__"

type bench struct {
	ctx    context.Context
	firn   servetest.Binary
	rounds int
	turn   time.Duration // of one side in one round
	soak   time.Duration
	rows   table.Rows
}

// Run takes the chosen measurements, and prints what it has even if one fails.
func Run(f cli.Flags, stdout io.Writer) error {
	if os.Getenv(constantVariable) != "" {
		return serveConstant(stdout)
	}
	b := &bench{rows: table.Rows{{"case", "firn", "beside", "result"}}}
	var chosen []string
	f.IntVar(&b.rounds, "rounds", 9, "how many turns each side of a comparison gets")
	f.DurationVar(&b.turn, "turn", 2*time.Second, "the length of a turn, in whole seconds")
	f.DurationVar(&b.soak, "soak", 30*time.Second, "how long to watch the memory under each load, in whole seconds")
	f.Names(&chosen, "run", []string{"http", "resp", "batch", "memory"}, "the `measurements` to take")
	err := f.Read(func() error {
		return cmp.Or(cli.AtLeast("rounds", b.rounds, 1), cli.AtLeast("turn", b.turn, time.Second), cli.AtLeast("soak", b.soak, 3*time.Second))
	})
	if err != nil {
		return err
	}
	ctx, stop := cli.Interruptible()
	defer stop()

	fmt.Fprintf(stdout, "%s, shared by the server and its one-thread client. Rates are medians of %d turns of about %v;\n"+
		"a ratio is the median of the rounds' ratios, with the least and the most in brackets.\n\n", cli.Machine(), b.rounds, b.turn)
	err = child.WithFirn(func(firn servetest.Binary, dir string) error {
		b.ctx, b.firn = ctx, firn.With("FIRN_STORE=file:"+dir+"/store")
		return b.measure(chosen)
	})
	fmt.Fprint(stdout, b.rows.Markdown(4))
	return err
}

func (b *bench) measure(chosen []string) error {
	if _, err := b.firn.Run("tags", "create", benchmarkKey); err != nil {
		return err
	}
	measurements := map[string]func() error{"http": b.http, "resp": b.resp, "batch": b.batch, "memory": b.memory}
	for _, name := range chosen {
		if err := measurements[name](); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// withServer gives each measurement a fresh server with the default settings.
func (b *bench) withServer(measure func(*servetest.Server) error) error {
	s, err := b.firn.Serve()
	if err != nil {
		return err
	}
	return errors.Join(measure(s), s.Stop())
}
