// Package tags measures "firn serve" with many counters on a real store: a cold
// start, two scrapes at once, an outage, and SIGTERM. It has a column for each
// number of tags, to show how the figures grow.
//
// The server has its default settings but for --reserve, which is short so that
// the outage outlasts it and the IDs have to come back. Server, store and clients
// share the machine. It reads /proc, and so needs Linux.
package tags

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/firn-id/firn/bench/internal/child"
	"github.com/firn-id/firn/bench/internal/cli"
	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
)

type options struct {
	kind    testserver.Kind
	sizes   []int
	clients int
	outage  time.Duration
	verbose bool
}

// Run holds a trial for each number of tags, and prints those that came to an end.
func Run(f cli.Flags, stdout io.Writer) error {
	o := options{sizes: []int{25_000, 50_000, 100_000}}
	f.StringVar((*string)(&o.kind), "store", "postgres", "postgres, mysql (MariaDB) or redis")
	f.Numbers(&o.sizes, "tags", math.MaxInt32, "the `numbers` of tags, ascending")
	f.IntVar(&o.clients, "clients", 200, "how many clients ask at once")
	f.DurationVar(&o.outage, "outage", 10*time.Second, "how long to watch the outage once every tag wants a refill; at least "+reserve.String())
	f.BoolVar(&o.verbose, "v", false, "turn on the server's pprof port, and print its address, each step and the end of the server's log")
	err := f.Read(func() error {
		if !slices.IsSorted(o.sizes) {
			return errors.New("-tags: give the numbers in ascending order")
		}
		return cmp.Or(
			cli.Among("store", []testserver.Kind{testserver.Postgres, testserver.MySQL, testserver.Redis}, o.kind),
			cli.AtLeast("clients", o.clients, 1),
			cli.AtLeast("outage", o.outage, reserve))
	})
	if err != nil {
		return err
	}
	ctx, stop := cli.Interruptible()
	defer stop()
	return child.WithFirn(func(firn servetest.Binary, _ string) error { return measure(ctx, stdout, firn, o) })
}

func measure(ctx context.Context, stdout io.Writer, firn servetest.Binary, o options) error {
	db, err := testserver.Launch(o.kind, testserver.Options{})
	if err != nil {
		return err
	}
	defer db.Stop()
	if err := spaces.Init(db.URL(), "twitter"); err != nil {
		return err
	}

	fmt.Fprintf(stdout, "%s, shared by the server, %s and %d clients\n\n", cli.Machine(), o.kind, o.clients)
	var rows table.Rows
	created := 0
	for _, size := range o.sizes {
		t := &trial{options: o, db: db, last: make([]int64, size)}
		if err = errors.Join(t.create(ctx, created), ctx.Err()); err == nil {
			err = t.run(ctx, firn)
		}
		if err != nil {
			err = fmt.Errorf("%d tags: %w", size, err)
			break
		}
		for i, figure := range t.figures {
			if created == 0 {
				rows.Addf("%s", figure.name)
			}
			rows[i] = append(rows[i], figure.value)
		}
		created = size
	}
	fmt.Fprint(stdout, rows.Markdown(1))
	return err
}

// A figure is a cell of the table, with the name of its row.
type figure struct{ name, value string }
