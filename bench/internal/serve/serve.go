// Package serve measures "firn serve" over loopback: beside a net/http handler
// that writes a constant, beside a real Redis, in large batches, and with many
// connections. It needs wrk, redis-benchmark and redis-server.
//
// Each comparison alternates its two sides, so that a drift in the machine's
// speed hits both alike. The run fails if a request does.
package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/firn-id/firn/bench/internal/cli"
	"github.com/firn-id/firn/bench/internal/proc"
	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/test/servetest"
)

// benchmarkKey is what redis-benchmark increments.
const benchmarkKey = "counter:__rand_int__"

type bench struct {
	ctx    context.Context
	firn   servetest.Binary
	chosen []string
	rounds int
	turn   time.Duration // of one side in one round
	soak   time.Duration
	rows   table.Rows
}

// Define adds the section's flags, and returns what runs it.
func Define(f *cli.Flags) func(stdout io.Writer) error {
	if os.Getenv(constantVariable) != "" {
		return serveConstant
	}
	b := &bench{rows: table.Rows{{"case", "firn", "beside", "result"}}}
	f.Count(&b.rounds, "rounds", 9, 1, 0, "how many turns each side of a comparison gets")
	f.Length(&b.turn, "turn", 2*time.Second, time.Second, 0, "the length of a turn, in whole seconds")
	f.Length(&b.soak, "soak", 30*time.Second, 3*time.Second, 0, "how long to watch the memory under each load, in whole seconds")
	f.Names(&b.chosen, "run", "http,resp,batch,memory", "the `measurements` to take")
	return func(stdout io.Writer) error {
		return proc.WithFirn(func(firn servetest.Binary) error { return b.run(stdout, firn) })
	}
}

func (b *bench) run(stdout io.Writer, firn servetest.Binary) error {
	ctx, stop := cli.Interruptible()
	defer stop()
	b.ctx, b.firn = ctx, firn.With("FIRN_STORE=file:"+filepath.Join(filepath.Dir(firn.Path), "store"))
	if _, err := b.firn.Run("tags", "create", benchmarkKey); err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%s, shared by the server and its one-thread client. Rates are medians of %d turns of about %v;\n"+
		"a ratio is the median of the rounds' ratios, with the least and the most in brackets.\n\n", cli.Machine(), b.rounds, b.turn)
	defer func() { fmt.Fprint(stdout, b.rows.Markdown(4)) }()
	measurements := map[string]func() error{"http": b.http, "resp": b.resp, "batch": b.batch, "memory": b.memory}
	for _, name := range b.chosen {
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
