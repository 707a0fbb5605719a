package fleet

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/bench/internal/stats"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/store"
)

var quiet = slog.New(slog.DiscardHandler)

// starts has an entry for each generator that got a worker.
type starts struct {
	seconds stats.Sample // from the common signal to the first ID, connecting included
	calls   []uint64
}

// stampede starts all generators at one moment, in a namespace that is new, and
// keeps them running until the last has started.
func stampede(url string, o options) (s starts, failure error) {
	if err := spaces.Init(url, "twitter"); err != nil {
		return s, err
	}
	clients := make([]store.Store, o.clients)
	for i := range clients {
		client, err := store.OpenLazy(url)
		if err != nil {
			return s, err
		}
		defer client.Close()
		clients[i] = client
	}

	var (
		starting, closing sync.WaitGroup
		signal            = make(chan struct{})
		began             time.Time
		mu                sync.Mutex
		running           []*cachedgen.Generator
	)
	for i := range o.generators {
		starting.Go(func() {
			<-signal
			gen, err := start(firn.Config{Store: clients[i%len(clients)]}, 6*o.limit)
			took := time.Since(began)
			mu.Lock()
			defer mu.Unlock()
			if failure = cmp.Or(failure, err); err == nil {
				running, s.seconds, s.calls = append(running, gen), append(s.seconds, took.Seconds()), append(s.calls, gen.Stats().StoreCalls)
			}
		})
	}
	began = time.Now()
	close(signal)
	starting.Wait()

	held := map[int64]bool{}
	for _, gen := range running {
		for _, worker := range gen.Stats().Workers {
			held[worker] = true
		}
	}
	if len(held) != len(running) {
		failure = cmp.Or(failure, fmt.Errorf("%d generators hold %d workers", len(running), len(held)))
	}
	for _, gen := range running {
		closing.Go(func() { gen.Close() })
	}
	closing.Wait()
	return s, failure
}

func start(cfg firn.Config, limit time.Duration) (*cachedgen.Generator, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cfg.Logger = quiet
	gen, err := cachedgen.New(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if _, err := gen.Next(); err != nil {
		gen.Close()
		return nil, err
	}
	return gen, nil
}
