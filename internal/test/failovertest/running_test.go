package failovertest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

// outlast is longer than a single fixed worker's reservation, its lead and MaxWait
// together, so that a renewal which is held up shows as an error.
const outlast = 6 * time.Second

func TestWhatIsReservedKeepsFlowing(t *testing.T) {
	t.Parallel() // with the mishaps, which also spend most of their time waiting
	tests := map[string]func(*testing.T){}
	for _, kind := range testserver.Groups {
		if isSQL(kind) {
			tests[string(kind)+"-grace"] = flowsThrough(kind, grace)
		}
		tests[string(kind)+"-dead-replica"] = flowsThrough(kind, deadReplica)
	}
	together(t, tests)
}

// An event happens to a group while callers draw. It returns what went wrong.
type event func(t *testing.T, g *testserver.Group, kind testserver.Kind) error

func deadReplica(t *testing.T, g *testserver.Group, kind testserver.Kind) (err error) {
	dead := g.Replicas()[0]
	name := dead.Addr()
	if kind == testserver.Postgres {
		name = dead.Name() // its slot
	}
	dead.Crash()
	over, wentOn := time.After(outlast), make(chan error, 1)
	go func() { wentOn <- drawsWithin(t, g.URL(), 35*time.Second) }()
	if isSQL(kind) {
		err = startOn(t, g.URL(), time.Second) // which does not wait for replicas
	} else {
		err = saysWhyItWaits(t, g.URL(), "replica", aStart, anEmptyCounter)
	}
	<-over
	return errors.Join(err, saysWhyItWaits(t, g.URL(), name, anEmptyCounter), <-wentOn)
}

func grace(t *testing.T, g *testserver.Group, _ testserver.Kind) error {
	old := g.Primary()
	must(t, g.Stall())
	time.Sleep(time.Second) // loses a renewal
	must(t, g.Promote())
	old.Crash()
	return errors.Join(saysWhyItWaits(t, g.URL(), "failed over", aStart, anEmptyCounter), startOn(t, g.URL(), patience))
}

// A reservation of 2 s does not outlast every stall of a loaded machine, so a try
// may fail. A renewal that waits for a replica or for the grace fails them all.
func flowsThrough(kind testserver.Kind, happen event) func(*testing.T) {
	try := func(t *testing.T) error {
		var g *testserver.Group
		if kind == testserver.Postgres {
			g = testserver.StartGroupWith(t, kind, slots)
		} else {
			g = testserver.StartGroup(t, kind)
		}
		defer g.Stop()
		stop := keepDrawing(t, g.URL())
		defer func() { _ = stop() }() // after a Fatal
		must(t, g.Sync())
		return errors.Join(happen(t, g, kind), stop())
	}
	return func(t *testing.T) {
		for range 3 {
			err := try(t)
			if err == nil {
				return
			}
			t.Log(err)
		}
		t.Error("every try failed")
	}
}

var quiet = slog.New(slog.DiscardHandler)

// keepDrawing calls generators of each sort, on any worker and on a fixed one, and a
// counter whose buffer is large. stop returns the first error of each.
func keepDrawing(t *testing.T, url string) (stop func() error) {
	createTagIn(t, url, "twitter", segment.Tag{Name: tag, Step: 1_000_000})
	s, err := store.Open(t.Context(), url)
	must(t, err)
	closers := []func() error{}
	callers := map[string]func() error{}
	for i, start := range generators {
		for _, workers := range []string{"8-63", fmt.Sprint(i)} {
			gen, err := start(t.Context(), firn.Config{Store: s, Workers: workers, Logger: quiet})
			must(t, err)
			closers = append(closers, gen.Close)
			callers[fmt.Sprintf("%T on workers %s", gen, workers)] = func() error { _, err := gen.Next(); return err }
		}
	}
	set, err := segment.New(t.Context(), segment.Config{Store: s, MaxWait: patience, Logger: quiet})
	must(t, err)
	counter, err := set.Counter(t.Context(), tag)
	must(t, err)
	_, err = counter.Next()
	must(t, err)
	callers["the counter"] = func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := counter.NextContext(ctx)
		return err
	}

	ctx, cancel := context.WithCancel(t.Context())
	failures := make(chan error, len(callers))
	for name, call := range callers {
		go func() {
			var err error
			for ; err == nil && ctx.Err() == nil; time.Sleep(20 * ms) {
				if err = call(); err != nil {
					err = fmt.Errorf("%s: %w", name, err)
				}
			}
			failures <- err
		}()
	}
	return sync.OnceValue(func() (err error) {
		cancel()
		for range callers {
			err = errors.Join(err, <-failures)
		}
		for _, closeIt := range append(closers, set.Close, s.Close) {
			_ = closeIt() // a give-back may fail
		}
		return err
	})
}

// startOn starts a generator within a limit.
func startOn(t *testing.T, url string, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	s, err := store.Open(ctx, url)
	if err != nil {
		return err
	}
	defer s.Close()
	gen, err := atomicnode.New(ctx, firn.Config{Store: s, Logger: quiet})
	if err != nil {
		return fmt.Errorf("a start within %v: %w", limit, err)
	}
	return gen.Close()
}

// drawsWithin wants a number from a counter with empty buffers.
func drawsWithin(t *testing.T, url string, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	s, err := store.OpenLazy(url)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := drawOnce(ctx, segment.Config{Store: s, MaxWait: limit, Logger: quiet}); err != nil {
		return fmt.Errorf("a number within %v: %w", limit, err)
	}
	return nil
}

func drawOnce(ctx context.Context, cfg segment.Config) error {
	set, err := segment.New(ctx, cfg)
	if err != nil {
		return err
	}
	defer set.Close()
	counter, err := set.Counter(ctx, tag)
	if err == nil {
		_, err = counter.Next()
	}
	return err
}

const aStart, anEmptyCounter = "a start", "an empty counter"

// saysWhyItWaits wants a start, or a counter with empty buffers, to give up after
// some seconds with cause in the error and in the log.
func saysWhyItWaits(t *testing.T, url, cause string, who ...string) error {
	const limit = 4 * time.Second
	s, err := store.OpenLazy(url)
	must(t, err)
	defer s.Close()
	waiters := map[string]func(context.Context, *slog.Logger) error{
		aStart: func(ctx context.Context, log *slog.Logger) error {
			gen, err := atomicnode.New(ctx, firn.Config{Store: s, Logger: log})
			if err == nil {
				gen.Close()
			}
			return err
		},
		anEmptyCounter: func(ctx context.Context, log *slog.Logger) error {
			return drawOnce(ctx, segment.Config{Store: s, MaxWait: limit, Logger: log})
		},
	}
	failures := make(chan error, len(waiters))
	for _, name := range who {
		log, err := os.Create(filepath.Join(t.TempDir(), "log"))
		must(t, err)
		defer log.Close()
		go func() {
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			err := waiters[name](ctx, slog.New(slog.NewTextHandler(log, nil)))
			logged, _ := os.ReadFile(log.Name())
			t.Logf("%s: %v\n%s", name, err, logged)
			if errors.Is(err, firn.ErrStoreUnavailable) && strings.Contains(err.Error(), cause) && strings.Contains(string(logged), cause) {
				failures <- nil
			} else {
				failures <- fmt.Errorf("%s must fail with ErrStoreUnavailable, and say %q in its error and in its log", name, cause)
			}
		}()
	}
	for range who {
		err = errors.Join(err, <-failures)
	}
	return err
}
