package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
)

// pauseLimit is more than any start should have to wait.
const pauseLimit = 3 * time.Minute

// An event is what happens to a group of servers before the starts are timed.
type event struct {
	name   string
	happen func(*testserver.Group) error
}

var events = []event{
	{"nothing", func(*testserver.Group) error { return nil }},
	{"a replica dies", func(g *testserver.Group) error { g.Replicas()[0].Crash(); return nil }},
	{"planned failover", func(g *testserver.Group) error { return g.Promote() }},
	{"crash and failover", func(g *testserver.Group) error { g.Crash(); return g.Promote() }},
}

// pauses adds how long starts take after each event. The events of one kind of
// server run side by side, since they mostly wait.
func pauses(rows *table.Rows, kind testserver.Kind, _ options) error {
	found, failures := make([]table.Rows, len(events)), make([]error, len(events))
	var wg sync.WaitGroup
	for i, e := range events {
		wg.Go(func() {
			free, takeover, err := pauseAfter(kind, e)
			if err != nil {
				failures[i] = fmt.Errorf("%s: %w", e.name, err)
				return
			}
			found[i].Addf("%s\t%s\t%.2f s\t%.2f s", kind, e.name, free.Seconds(), takeover.Seconds())
		})
	}
	wg.Wait()
	*rows = append(*rows, slices.Concat(found...)...)
	return errors.Join(failures...)
}

// pauseAfter times two new clients from the end of an event to their first IDs. One
// may take any free worker. The other needs a fixed one, whose holder crashed just
// before the event.
func pauseAfter(kind testserver.Kind, e event) (free, takeover time.Duration, err error) {
	g, err := testserver.LaunchGroup(kind)
	if err != nil {
		return 0, 0, err
	}
	defer g.Stop()
	if err := spaces.Init(g.URL(), "twitter"); err != nil {
		return 0, 0, err
	}
	const fixed, others = "0", "1-1023"
	if _, err := startAndCrash(g.URL(), fixed); err != nil {
		return 0, 0, err
	}
	if err := errors.Join(g.Sync(), e.happen(g)); err != nil {
		return 0, 0, err
	}
	var wg sync.WaitGroup
	var takeoverErr error
	wg.Go(func() { takeover, takeoverErr = startAndCrash(g.URL(), fixed) })
	free, err = startAndCrash(g.URL(), others)
	wg.Wait()
	return free, takeover, errors.Join(err, takeoverErr)
}

// startAndCrash times a start, which it repeats if the store fails, as a supervisor
// would. The generator then loses its client, so it gives nothing back.
func startAndCrash(url, workers string) (time.Duration, error) {
	began := time.Now()
	client, err := store.OpenLazy(url)
	if err != nil {
		return 0, err
	}
	for {
		gen, err := start(firn.Config{Store: client, Workers: workers}, pauseLimit)
		took := time.Since(began)
		if errors.Is(err, firn.ErrStoreUnavailable) && !errors.Is(err, context.DeadlineExceeded) && took < pauseLimit {
			time.Sleep(100 * time.Millisecond)
			continue
		}
		client.Close()
		if err == nil {
			gen.Close()
		}
		return took, err
	}
}
