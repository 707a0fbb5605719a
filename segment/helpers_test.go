package segment_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/segment"
)

// newSet opens a quiet set until the test ends, and creates the given tags.
func newSet(t testing.TB, cfg segment.Config, tags ...segment.Tag) *segment.Set {
	t.Helper()
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	set, err := segment.New(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() { set.Close() })
	for _, tag := range tags {
		must(t, set.Create(t.Context(), tag))
	}
	return set
}

func counter(t testing.TB, set *segment.Set, name string) *segment.Counter {
	t.Helper()
	c, err := set.Counter(t.Context(), name)
	must(t, err)
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantNext(t testing.TB, c *segment.Counter, numbers ...int64) {
	t.Helper()
	for _, want := range numbers {
		if got, err := c.Next(); got != want || err != nil {
			t.Fatalf("Next() = %d, %v; want %d", got, err, want)
		}
	}
}

// takeInto fills dst with the numbers of one Take.
func takeInto(ctx context.Context, c *segment.Counter, dst []int64) error {
	first, last, err := c.Take(ctx, int64(len(dst)))
	if err == nil && last-first+1 != int64(len(dst)) {
		return fmt.Errorf("Take(%d) gave %d to %d", len(dst), first, last)
	}
	for i := range dst {
		dst[i] = first + int64(i)
	}
	return err
}

func wantError(t testing.TB, err, target error, text string) {
	t.Helper()
	if !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v; want %v, with %q", err, target, text)
	}
}

// storedNext returns the first unreserved number of the only tag.
func storedNext(t testing.TB, cfg segment.Config) int64 {
	t.Helper()
	tags, err := newSet(t, cfg).List(t.Context())
	if err != nil || len(tags) != 1 {
		t.Fatalf("List() = %v, %v; want one tag", tags, err)
	}
	return tags[0].Next
}

func liveHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

// A watchedStore says that it offers claims, so that counters watch it.
type watchedStore struct{ firn.Store }

func (watchedStore) WithClaim(ctx context.Context, _ time.Duration) context.Context { return ctx }

// A spyStore counts the calls to a store, and lets a test step into its swaps.
type spyStore struct {
	firn.Store
	calls, swaps atomic.Int64
	// around, if set, runs in place of the nth swap, which it may call.
	around func(nth int64, swap func() (bool, error)) (bool, error)
}

func (s *spyStore) Load(ctx context.Context, key string) ([]byte, error) {
	s.calls.Add(1)
	return s.Store.Load(ctx, key)
}

func (s *spyStore) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	s.calls.Add(1)
	return s.Store.List(ctx, prefix)
}

func (s *spyStore) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	s.calls.Add(1)
	nth := s.swaps.Add(1)
	if s.around == nil {
		return s.Store.CompareAndSwap(ctx, key, old, new)
	}
	return s.around(nth, func() (bool, error) {
		return s.Store.CompareAndSwap(context.WithoutCancel(ctx), key, old, new)
	})
}
