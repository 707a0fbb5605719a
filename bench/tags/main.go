// Command tags measures "firn serve" with many counters on a real store: a cold
// start, two scrapes at once, an outage, and SIGTERM. It has a column for each
// number of tags, to show how the figures grow.
//
// The server has its default settings but for --reserve, which is short so that
// the outage outlasts it and the IDs have to come back. Server, store and clients
// share the machine. It reads /proc, and so needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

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

func main() {
	var o options
	kind := flag.String("store", "postgres", "postgres, mysql (MariaDB) or redis")
	sizes := flag.String("tags", "25000,50000,100000", "the numbers of tags, ascending")
	flag.IntVar(&o.clients, "clients", 200, "how many clients ask at once")
	flag.DurationVar(&o.outage, "outage", 10*time.Second, "how long to watch the outage once every tag wants a refill; at least "+reserve.String())
	flag.BoolVar(&o.verbose, "v", false, "turn on the server's pprof port, and print its address, each step and the end of the server's log")
	flag.Parse()
	o.kind = testserver.Kind(*kind)
	for size := range strings.SplitSeq(*sizes, ",") {
		n, _ := strconv.Atoi(size)
		o.sizes = append(o.sizes, n)
	}
	if flag.NArg() > 0 || o.clients < 1 || o.outage < reserve || o.sizes[0] < 1 || !slices.IsSorted(o.sizes) ||
		!slices.Contains([]testserver.Kind{testserver.Postgres, testserver.MySQL, testserver.Redis}, o.kind) {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tags:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	dir, err := os.MkdirTemp("", "firn-bench-tags")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	firn, err := servetest.Build(dir)
	if err != nil {
		return err
	}
	db, err := testserver.Launch(o.kind, testserver.Options{})
	if err != nil {
		return err
	}
	defer db.Stop()
	if err := spaces.Init(db.URL(), "twitter"); err != nil {
		return err
	}

	fmt.Printf("%s, %s %s/%s, %d cores shared by the server, the store and %d clients\n\n",
		o.kind, runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), o.clients)
	var columns [][]figure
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
		columns, created = append(columns, t.figures), size
	}
	printTable(columns)
	return err
}

// A figure is a cell of the table, with the name of its row.
type figure struct{ name, value string }

func printTable(columns [][]figure) {
	if len(columns) == 0 {
		return
	}
	for row, f := range columns[0] {
		fmt.Printf("| %-42s |", f.name)
		for _, column := range columns {
			fmt.Printf(" %9s |", column[row].value)
		}
		if fmt.Println(); row == 0 {
			fmt.Println("|---|" + strings.Repeat("--:|", len(columns)))
		}
	}
}
