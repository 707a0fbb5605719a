package stored

// The tests and testdata/writer share this file, so it must compile in every release.

import (
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/segment"
)

// The file stores were written on 1 January 2000, where the clock of a synctest bubble starts.
const (
	layoutSpec  = "time=41,worker=10,seq=12,tick=1ms,epoch=915148800000" // from 1999
	shardedSpec = "time=41,worker=7,seq=8,shard=7,caller=shard,epoch=1999-01-01"
	pool        = "4-7"
	floor       = firn.ID(364*24*3_600_000)<<22 + 12345 // a day before
	veilKey     = "0123456789abcdef0123456789abcdef"
)

// The workers of the namespace "orders".
const (
	unusedWorker = 4 + iota
	releasedWorker
	heldWorker
	journalWorker
)

var (
	plainTag  = segment.Tag{Name: "invoice", Next: 1003, Step: 50, Offset: 3, Increment: 10, Description: "sales invoices"}
	hashedTag = segment.Tag{Name: "Orders/Zürich", Next: 502, Step: 20, Offset: 2, Increment: 4, Description: "Bestellungen"}

	// formats holds the patterns of the namespace "formats" by tag. Each has given three numbers.
	formats = map[string]string{"day": "D{yyyyMMdd}-{3}", "month": "M{yyyy-MM}/{4}", "year": "{5}/{yyyy}"}

	// dailyDays are the times at which a Daily of the tag "order" in the namespace "daily" ran.
	dailyDays = []time.Time{
		time.Date(2000, 1, 1, 20, 0, 0, 0, time.UTC), // 2 January in Shanghai
		time.Date(2000, 2, 1, 0, 0, 0, 0, time.UTC),
	}
)

var quiet = slog.New(slog.DiscardHandler)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pass moves a bubble's clock on, which takes no real time.
func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func parseLayout(t *testing.T, spec string) firn.Layout {
	t.Helper()
	layout, err := firn.ParseLayout(spec)
	check(t, err)
	return layout
}

// config is for one worker of the namespace "orders".
func config(t *testing.T, store firn.Store, worker int) firn.Config {
	t.Helper()
	return firn.Config{Store: store, Namespace: "orders", MustExist: true, Layout: parseLayout(t, layoutSpec), Workers: fmt.Sprint(worker), Logger: quiet}
}

func start(t *testing.T, cfg firn.Config) *atomicnode.Node {
	t.Helper()
	node, err := atomicnode.New(t.Context(), cfg)
	check(t, err)
	t.Cleanup(func() { _ = node.Close() }) // its store may be down
	return node
}

func openSet(t *testing.T, store firn.Store, namespace string) *segment.Set {
	t.Helper()
	set, err := segment.New(t.Context(), segment.Config{Store: store, Namespace: namespace, Logger: quiet})
	check(t, err)
	t.Cleanup(func() { _ = set.Close() }) // its store may be down
	return set
}
