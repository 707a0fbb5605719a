package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

type claimingStore interface {
	firn.Store
	firn.StoreClock
	firn.StoreClaimer
}

// A tally counts the reads and writes of records.
type tally struct {
	claimingStore
	reads, writes atomic.Int64
}

func (t *tally) Load(ctx context.Context, key string) ([]byte, error) {
	t.reads.Add(1)
	return t.claimingStore.Load(ctx, key)
}

func (t *tally) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	t.reads.Add(1)
	return t.claimingStore.List(ctx, prefix)
}

func (t *tally) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	t.writes.Add(1)
	return t.claimingStore.CompareAndSwap(ctx, key, old, new)
}

// A holder reserves something and then idles. i tells it from the others of its sort.
type holder struct {
	name   string
	sample int // how many are counted together
	start  func(s firn.Store, i int, o options) (io.Closer, error)
}

// The slowest to start comes first, so that all are young together.
var holders = []holder{
	{"set of counters", 1, startCounters},
	{"generator", 40, func(s firn.Store, _ int, _ options) (io.Closer, error) {
		return start(firn.Config{Store: s}, time.Minute)
	}},
	{"generator on a fixed worker", 40, func(s firn.Store, i int, _ options) (io.Closer, error) {
		return start(firn.Config{Store: s, Namespace: "fixed", Workers: fmt.Sprint(i)}, time.Minute)
	}},
}

func startCounters(s firn.Store, _ int, o options) (io.Closer, error) {
	ctx := context.Background()
	set, err := segment.New(ctx, segment.Config{Store: s, MaxWait: time.Minute, Logger: quiet})
	for i := 0; i < o.counters && err == nil; i++ {
		var counter *segment.Counter
		if err = set.Create(ctx, segment.Tag{Name: fmt.Sprint(i)}); err == nil {
			counter, err = set.Counter(ctx, fmt.Sprint(i))
		}
		if err == nil {
			_, err = counter.Next()
		}
	}
	return set, err
}

// calls adds how often each sort of holder calls the store after its start: while
// its reservation is young, and for four times as long once it is old.
func calls(rows *table.Rows, kind testserver.Kind, o options) error {
	// On SQL, the replica is one that firn cannot see, which costs the most calls.
	group, err := testserver.LaunchGroup(kind)
	if err != nil {
		return err
	}
	defer group.Stop()
	url := group.Primary().URL()
	if kind == testserver.Postgres {
		if _, err := group.Primary().Ask("CREATE ROLE plain LOGIN", "GRANT CREATE ON SCHEMA public TO plain"); err != nil {
			return err
		}
		url = strings.Replace(url, "firn@", "plain@", 1)
	}
	if err := spaces.Init(url, "twitter", "default", "fixed"); err != nil {
		return err
	}
	client, err := store.Open(context.Background(), url)
	if err != nil {
		return err
	}
	defer client.Close()
	claiming, ok := client.(claimingStore)
	if !ok {
		return errors.New("it has no claims; choose postgres, mysql or redis")
	}
	tallies := make([]tally, len(holders))
	for i, h := range holders {
		tallies[i].claimingStore = claiming
		for n := range h.sample {
			running, err := h.start(&tallies[i], n, o)
			if err != nil {
				return err
			}
			defer running.Close()
		}
	}
	began, young := time.Now(), min(kv.WatchFor, o.old)
	for _, ages := range [][2]time.Duration{{0, young}, {o.old, o.old + 4*young}} {
		time.Sleep(ages[0] - time.Since(began))
		for i := range tallies {
			tallies[i].reads.Store(0)
			tallies[i].writes.Store(0)
		}
		time.Sleep(ages[1] - ages[0])
		for i, h := range holders {
			minutes := float64(h.sample) * (ages[1] - ages[0]).Minutes()
			rows.Addf("%s\t%s\t%v to %v\t%.1f\t%.1f", kind, h.name, ages[0], ages[1],
				float64(tallies[i].writes.Load())/minutes, float64(tallies[i].reads.Load())/minutes)
		}
	}
	return nil
}
