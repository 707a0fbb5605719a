// Package tags measures "firn serve" with many counters on a real store: a cold
// start, two scrapes at once, an outage, and SIGTERM. It has a column for each
// number of tags, to show how the figures grow.
//
// The server has its default settings but for --reserve, which is short so that
// the outage outlasts it and the IDs have to come back. Server, store and clients
// share the machine. It reads /proc, and so needs Linux.
package tags

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/firn-id/firn/bench/internal/cli"
	"github.com/firn-id/firn/bench/internal/proc"
	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
)

type options struct {
	store   string
	sizes   []int
	clients int
	outage  time.Duration
	verbose bool
}

// Define adds the section's flags, and returns what runs it.
func Define(f *cli.Flags) func(stdout io.Writer) error {
	var o options
	f.StringVar(&o.store, "store", "postgres", "postgres, mysql (MariaDB) or redis")
	f.Counts(&o.sizes, "tags", "25000,50000,100000", math.MaxInt32, "the `numbers` of tags, ascending")
	f.Count(&o.clients, "clients", 200, 1, 0, "how many clients ask at once")
	f.Length(&o.outage, "outage", 10*time.Second, leastOutage, 0, "how long to watch the outage once every tag wants a refill; at least "+leastOutage.String())
	f.BoolVar(&o.verbose, "v", false, "turn on the server's pprof port, and print its address, each step and the end of the server's log")
	f.Check(func() error {
		if !slices.IsSorted(o.sizes) {
			return errors.New("-tags: give the numbers in ascending order")
		}
		return cli.Among("store", "postgres,mysql,redis", o.store)
	})
	return func(stdout io.Writer) error {
		return proc.WithFirn(func(firn servetest.Binary) error { return o.run(stdout, firn) })
	}
}

func (o options) run(stdout io.Writer, firn servetest.Binary) error {
	ctx, stop := cli.Interruptible()
	defer stop()
	db, err := testserver.Launch(testserver.Kind(o.store), testserver.Options{})
	if err != nil {
		return err
	}
	defer db.Stop()
	if err := spaces.Init(db.URL(), "twitter"); err != nil {
		return err
	}

	fmt.Fprintf(stdout, "%s, shared by the server, %s and %d clients\n\n", cli.Machine(), o.store, o.clients)
	var rows table.Rows
	created := 0
	for _, size := range o.sizes {
		t := &trial{options: o, db: db, last: make([]int64, size), rows: &rows}
		if err = errors.Join(t.create(ctx, created), ctx.Err()); err == nil {
			err = t.run(ctx, firn)
		}
		if err != nil {
			err = fmt.Errorf("%d tags: %w", size, err)
			break
		}
		created = size
	}
	fmt.Fprint(stdout, rows.Markdown(1))
	return err
}
