package segment_test

import (
	"context"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

func wantTake(t *testing.T, c *segment.Counter, first, last int64) {
	t.Helper()
	if a, b, err := c.Take(t.Context(), last-first+1); a != first || b != last || err != nil {
		t.Fatalf("Take() = %d, %d, %v; want %d, %d", a, b, err, first, last)
	}
}

func wantNoTake(t *testing.T, c *segment.Counter, n int64, target error, text string) {
	t.Helper()
	first, last, err := c.Take(t.Context(), n)
	if wantError(t, err, target, text); first != 0 || last != 0 {
		t.Fatalf("a failed Take gave %d and %d", first, last)
	}
}

func TestTake(t *testing.T) {
	tag := segment.Tag{Name: "t"}
	bubble(t, "any size up to the limit, whatever the step, and the rest goes back", func(t *testing.T) {
		cfg := segment.Config{Store: memstore.New(), MaxStep: 7}
		set := newSet(t, cfg, tag)
		c := counter(t, set, "t")
		for _, n := range []int64{0, -1, 1_000_001, math.MaxInt64, math.MinInt64} {
			wantNoTake(t, c, n, segment.ErrInvalid, "1 to 1000000")
		}
		wantTake(t, c, 1, 1)
		wantTake(t, c, 2, 1_000_001)
		wantNext(t, c, 1_000_002)
		must(t, set.Close())
		wantNoTake(t, c, 1, firn.ErrClosed, "")
		if next := storedNext(t, cfg); next != 1_000_003 {
			t.Errorf("Close left the tag at %d", next)
		}
	})
	bubble(t, "it skips what ends at a stranger's range, and that earns nothing", func(t *testing.T) {
		cfg := segment.Config{Store: memstore.New()}
		set := newSet(t, cfg, tag)
		c := counter(t, set, "t")
		wantNext(t, c, 1)
		wantNext(t, counter(t, newSet(t, cfg), "t"), 1001)
		wantTake(t, c, 2001, 3000)
		wantNext(t, c, 3001)
		synctest.Wait()
		if st := c.Stats(); st.Issued != 1002 || st.Buffered > 2*1002+1000 {
			t.Errorf("%+v", st)
		}
		must(t, set.Close())
		if next := storedNext(t, cfg); next != 3002 {
			t.Errorf("Close left the tag at %d", next)
		}
	})
	bubble(t, "a failure skips nothing", func(t *testing.T) {
		store := faultstore.New(memstore.New(), 1)
		c := counter(t, newSet(t, segment.Config{Store: store}, tag), "t")
		wantNext(t, c, 1)
		store.Set(faultstore.Down)
		wantNoTake(t, c, 1000, firn.ErrStoreUnavailable, faultstore.ErrInjected.Error())
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, _, err := c.Take(ctx, 1000)
		wantError(t, err, context.DeadlineExceeded, "")
		wantTake(t, c, 2, 1000)
	})
	bubble(t, "without buffers, leftovers do not pass for part of the row", func(t *testing.T) {
		cfg := segment.Config{Store: delayed(time.Second), Reserve: -1}
		c := counter(t, newSet(t, cfg, tag), "t")
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, _, err := c.Take(ctx, 3)
		wantError(t, err, context.DeadlineExceeded, "")
		time.Sleep(time.Second)
		wantNext(t, counter(t, newSet(t, cfg), "t"), 4)
		wantTake(t, c, 5, 14)
	})
	bubble(t, "the end of int64", func(t *testing.T) {
		c := counter(t, newSet(t, segment.Config{Store: memstore.New()}, segment.Tag{Name: "t", Next: math.MaxInt64 - 10, Step: 3}), "t")
		wantNoTake(t, c, 11, segment.ErrExhausted, "int64")
		wantTake(t, c, math.MaxInt64-10, math.MaxInt64-1)
		wantNoTake(t, c, 1, segment.ErrExhausted, "int64")
	})
	bubble(t, "a tag with an increment", func(t *testing.T) {
		c := counter(t, newSet(t, segment.Config{Store: memstore.New()}, segment.Tag{Name: "t", Increment: 2}), "t")
		wantNoTake(t, c, 1, segment.ErrInvalid, "increment of 2")
		must(t, c.Fill(make([]int64, 100))) // which opens a window
		wantNoTake(t, c, 2, segment.ErrInvalid, "increment of 2")
		wantNext(t, c, 201)
	})
	bubble(t, "it waits its turn, and newcomers do not starve it", func(t *testing.T) {
		cfg := segment.Config{Store: delayed(100 * time.Millisecond), MaxStep: 5}
		c := counter(t, newSet(t, cfg, tag), "t")
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				for range 100 {
					if _, err := c.Next(); err != nil {
						t.Error(err)
					}
				}
			})
		}
		time.Sleep(time.Second)
		start := time.Now()
		if _, _, err := c.Take(t.Context(), 10_000); err != nil || time.Since(start) > 200*time.Millisecond {
			t.Errorf("got %v after %v; want a row from the second fetch at the latest", err, time.Since(start))
		}
		callers.Wait()
	})
}

// Two servers take turns, so no two ranges of either adjoin.
func TestTakesOfTwoProcessesSkipLittleAndRideOutAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := faultstore.New(memstore.New(), 1)
		cfg := segment.Config{Store: store}
		counters := []*segment.Counter{counter(t, newSet(t, cfg, segment.Tag{Name: "t"}), "t"), counter(t, newSet(t, cfg), "t")}
		takeFor := func(seconds int) {
			for range seconds {
				for _, c := range counters {
					_, _, err := c.Take(t.Context(), 700)
					must(t, err)
				}
				time.Sleep(time.Second)
			}
		}
		takeFor(600)
		const issued = 2 * 600 * 700
		skipped := storedNext(t, cfg) - 1 - issued - counters[0].Stats().Buffered - counters[1].Stats().Buffered
		if t.Log(skipped); skipped <= 0 || skipped > issued/50 {
			t.Errorf("%d numbers skipped %d", issued, skipped)
		}
		store.Set(faultstore.Down)
		takeFor(590)
	})
}
