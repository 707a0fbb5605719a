package segment_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

// bubble runs a test on synctest's clock.
func bubble(t *testing.T, name string, test func(t *testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// delayed returns a store whose swaps take d.
func delayed(d time.Duration) *spyStore {
	return &spyStore{Store: memstore.New(), around: func(_ int64, swap func() (bool, error)) (bool, error) {
		time.Sleep(d)
		return swap()
	}}
}

// drawAtOnce has each goroutine draw its share, by Next, Fill or Take, and wants
// every number from 1 up exactly once.
func drawAtOnce(t *testing.T, c *segment.Counter, goroutines, each int) {
	t.Helper()
	tally := make([]atomic.Int32, goroutines*each+1)
	var wg sync.WaitGroup
	for g := range goroutines {
		wg.Go(func() {
			var last int64
			var batch [10]int64
			for drawn := 0; drawn < each; {
				got := batch[:1]
				var err error
				if g%2 == 0 {
					got[0], err = c.Next()
				} else if got = batch[:min(1+drawn%10, each-drawn)]; g%4 == 1 {
					err = c.Fill(got)
				} else {
					err = takeInto(t.Context(), c, got)
				}
				for _, n := range got {
					if err != nil || n <= last || n >= int64(len(tally)) {
						t.Errorf("got %d, %v after %d", n, err, last)
						return
					}
					tally[n].Add(1)
					last = n
				}
				drawn += len(got)
			}
		})
	}
	wg.Wait()
	for n := 1; n < len(tally); n++ {
		if times := tally[n].Load(); times != 1 {
			t.Fatalf("%d came %d times", n, times)
		}
	}
	if issued := c.Stats().Issued; issued != uint64(goroutines*each) {
		t.Errorf("Stats counts %d issued; want %d", issued, goroutines*each)
	}
}

func TestOneProcessIsDense(t *testing.T) {
	for name, cfg := range map[string]segment.Config{
		"default":     {},
		"small steps": {MaxStep: 100},
		"steps of 1":  {MaxStep: 1},
		"no buffers":  {Reserve: -1},
	} {
		t.Run(name, func(t *testing.T) {
			each := 100_000
			if testing.Short() || cfg.MaxStep == 1 || cfg.Reserve < 0 {
				each = 1000
			}
			cfg.Store, cfg.MaxWait = memstore.New(), time.Minute
			drawAtOnce(t, counter(t, newSet(t, cfg, segment.Tag{Name: "t", Step: 1}), "t"), 8, each)
		})
	}
}

func TestNextIsLinearizable(t *testing.T) {
	cfg := segment.Config{Store: memstore.New(), MaxStep: 64, MaxWait: time.Minute}
	c := counter(t, newSet(t, cfg, segment.Tag{Name: "t"}), "t")
	var clock atomic.Int64
	history := make([][]porcupine.Operation, 4)
	var wg sync.WaitGroup
	for g := range history {
		wg.Go(func() {
			for range 2000 {
				call := clock.Add(1)
				n, _ := c.Next()
				history[g] = append(history[g], porcupine.Operation{ClientId: g, Call: call, Output: n, Return: clock.Add(1)})
			}
		})
	}
	wg.Wait()
	model := porcupine.Model{
		Init: func() any { return int64(0) },
		Step: func(last, _, n any) (bool, any) { return n == last.(int64)+1, n },
	}
	if !porcupine.CheckOperations(model, slices.Concat(history...)) {
		t.Error("the numbers are not those of one counter in any order of the calls")
	}
}

func TestBurstOnATinyStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := counter(t, newSet(t, segment.Config{Store: delayed(50 * time.Millisecond)}, segment.Tag{Name: "t", Step: 1}), "t")
		start := time.Now()
		drawAtOnce(t, c, 20, 10_000)
		if st, took := c.Stats(), time.Since(start); st.Step < 200_000 || st.Waits == 0 || st.Fetches > 18 {
			t.Errorf("the burst took %v and left %+v; want buffers that double with each fetch, and a step that covers it", took, st)
		}
	})
}

// A fetch that is overtaken by a later one would put a lower range behind a
// higher. Here the replies would come in reverse order if fetches overlapped.
func TestPrefetchesCannotFinishOutOfOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var under atomic.Int32
		store := &spyStore{Store: memstore.New(), around: func(nth int64, swap func() (bool, error)) (bool, error) {
			if under.Add(1) > 1 {
				t.Error("two swaps are under way at once")
			}
			defer under.Add(-1)
			defer time.Sleep(time.Second / time.Duration(nth))
			return swap()
		}}
		drawAtOnce(t, counter(t, newSet(t, segment.Config{Store: store, MaxStep: 10}, segment.Tag{Name: "t"}), "t"), 8, 100)
	})
}

func TestFill(t *testing.T) {
	bubble(t, "1,000 in one call, whatever the step", func(t *testing.T) {
		c := counter(t, newSet(t, segment.Config{Store: memstore.New(), MaxStep: 3}, segment.Tag{Name: "t", Step: 1}), "t")
		batch := make([]int64, 1000)
		must(t, c.Fill(batch))
		for i, n := range batch {
			if n != int64(i+1) {
				t.Fatalf("batch[%d] = %d", i, n)
			}
		}
		if fetches := c.Stats().Fetches; fetches > 3 {
			t.Errorf("it took %d fetches", fetches)
		}
		must(t, c.Fill(nil))
		wantNext(t, c, 1001)
	})
	bubble(t, "a failure zeroes the slice and uses up nothing", func(t *testing.T) {
		store := faultstore.New(memstore.New(), 1)
		c := counter(t, newSet(t, segment.Config{Store: store}, segment.Tag{Name: "t"}), "t")
		wantNext(t, c, 1)
		store.Set(faultstore.Down)
		batch := slices.Repeat([]int64{7}, 5000)
		wantError(t, c.Fill(batch), firn.ErrStoreUnavailable, faultstore.ErrInjected.Error())
		if slices.Max(batch) != 0 {
			t.Error("the slice is not zeroed")
		}
		wantNext(t, c, 2)
	})
}

func TestWaitsAreBounded(t *testing.T) {
	for name, faults := range map[string]faultstore.Faults{"errors": faultstore.Down, "silence": {Hang: 1}} {
		bubble(t, name, func(t *testing.T) {
			store := faultstore.New(memstore.New(), 1)
			set := newSet(t, segment.Config{Store: store, MaxStep: 10}, segment.Tag{Name: "t"})
			c := counter(t, set, "t")
			synctest.Wait()
			store.Set(faults)
			must(t, c.Fill(make([]int64, 10)))

			took := func(call func()) time.Duration {
				start := time.Now()
				call()
				return time.Since(start)
			}
			if d := took(func() { _, err := c.Next(); wantError(t, err, firn.ErrStoreUnavailable, `"t"`) }); d != 2*time.Second {
				t.Errorf("Next failed after %v", d)
			}
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			if d := took(func() { _, err := c.NextContext(ctx); wantError(t, err, context.DeadlineExceeded, "") }); d != time.Millisecond {
				t.Errorf("NextContext failed after %v", d)
			}
			if d := took(func() { _, err := set.Counter(t.Context(), "u"); wantError(t, err, firn.ErrStoreUnavailable, "") }); d > 2*time.Second {
				t.Errorf("Counter failed after %v", d)
			}

			store.Set(faultstore.Faults{})
			time.Sleep(11 * time.Second)
			if st := c.Stats(); st.Buffered != 10 || st.LastStoreError != nil || st.StoreErrors == 0 {
				t.Errorf("after the outage: %+v; want it refilled without a call", st)
			}
			store.Set(faults)
			wantNext(t, c, 11, 12)
			if d := took(func() { wantError(t, set.Close(), firn.ErrStoreUnavailable, "gap") }); d > 2*time.Second {
				t.Errorf("Close took %v", d)
			}
		})
	}
}

func TestUnknownOutcomeIsDropped(t *testing.T) {
	errLost := errors.New("the reply was lost")
	bubble(t, "the write landed", func(t *testing.T) {
		store := &spyStore{Store: memstore.New(), around: func(nth int64, swap func() (bool, error)) (bool, error) {
			ok, err := swap()
			if nth == 2 {
				return false, errLost
			}
			return ok, err
		}}
		wantNext(t, counter(t, newSet(t, segment.Config{Store: store}, segment.Tag{Name: "t"}), "t"), 1001)
	})
	bubble(t, "for an hour, every write lands and fails", func(t *testing.T) {
		store := faultstore.New(memstore.New(), 1)
		set := newSet(t, segment.Config{Store: store}, segment.Tag{Name: "t", Step: 1e6})
		store.Set(faultstore.Faults{LoseReply: 1})
		c := counter(t, set, "t")
		time.Sleep(time.Hour)
		store.Set(faultstore.Faults{})
		if n, err := c.Next(); n < 1e6 || n > 2.1e6 || err != nil {
			t.Errorf("got %d, %v; want a gap of about two steps", n, err)
		}
	})
	bubble(t, "a stranger wrote the same mark", func(t *testing.T) {
		shared := memstore.New()
		stranger := newSet(t, segment.Config{Store: shared}, segment.Tag{Name: "t"})
		store := &spyStore{Store: shared, around: func(nth int64, swap func() (bool, error)) (bool, error) {
			if nth > 1 {
				return swap()
			}
			wantNext(t, counter(t, stranger, "t"), 1)
			return false, errLost
		}}
		wantNext(t, counter(t, newSet(t, segment.Config{Store: store}), "t"), 1001)
	})
}

func TestClose(t *testing.T) {
	bubble(t, "restarts leave no gap", func(t *testing.T) {
		cfg := segment.Config{Store: delayed(time.Millisecond)}
		newSet(t, cfg, segment.Tag{Name: "t", Step: 10, Offset: 2, Increment: 3})
		want := int64(2)
		for run := range 40 { // some end with two ranges in hand, some with a fetch under way
			set := newSet(t, cfg)
			for c := counter(t, set, "t"); run > 0; run-- {
				wantNext(t, c, want)
				want += 3
			}
			must(t, set.Close())
		}
	})
	bubble(t, "not once somebody has reserved past it", func(t *testing.T) {
		cfg := segment.Config{Store: memstore.New()}
		first, second := newSet(t, cfg, segment.Tag{Name: "t"}), newSet(t, cfg)
		wantNext(t, counter(t, first, "t"), 1)
		wantNext(t, counter(t, second, "t"), 1001)
		must(t, first.Close())
		must(t, second.Close())
		wantNext(t, counter(t, newSet(t, cfg), "t"), 1002)
	})
	bubble(t, "not across another's range", func(t *testing.T) {
		cfg := segment.Config{Store: memstore.New(), MaxStep: 1000}
		set := newSet(t, cfg, segment.Tag{Name: "t"})
		c := counter(t, set, "t")
		wantNext(t, c, 1)
		wantNext(t, counter(t, newSet(t, cfg), "t"), 1001)
		must(t, c.Fill(make([]int64, 499)))
		synctest.Wait()
		st := c.Stats()
		if st.Current != (segment.Range{First: 1, Next: 501, End: 1001}) || st.Ahead != (segment.Range{First: 2001, Next: 2001, End: 3001}) || st.Buffered != 1500 {
			t.Fatalf("got %+v", st)
		}
		must(t, set.Close())
		if next := storedNext(t, cfg); next != 2001 {
			t.Errorf("the store has %d; want 2001", next)
		}
	})
	bubble(t, "a give-back is sent once, and is final", func(t *testing.T) {
		store := &spyStore{Store: memstore.New(), around: func(nth int64, swap func() (bool, error)) (bool, error) {
			if nth == 3 {
				return false, context.DeadlineExceeded
			}
			return swap()
		}}
		set := newSet(t, segment.Config{Store: store}, segment.Tag{Name: "t"})
		c := counter(t, set, "t")
		wantNext(t, c, 1)
		for range 2 {
			wantError(t, set.Close(), firn.ErrStoreUnavailable, "gap")
		}
		time.Sleep(time.Minute)
		if n := store.swaps.Load(); n != 3 {
			t.Errorf("%d swaps; want a creation, a reservation and one give-back", n)
		}
		_, nextErr := c.Next()
		_, openErr := set.Counter(t.Context(), "t")
		_, listErr := set.List(t.Context())
		for _, err := range []error{nextErr, openErr, listErr, c.Fill(make([]int64, 1)),
			set.Create(t.Context(), segment.Tag{Name: "u"}), set.Raise(t.Context(), "t", 1e6)} {
			wantError(t, err, firn.ErrClosed, "")
		}
	})
	bubble(t, "it wakes waiters", func(t *testing.T) {
		cfg := segment.Config{Store: delayed(time.Second)}
		set := newSet(t, cfg, segment.Tag{Name: "t"})
		c := counter(t, set, "t")
		time.AfterFunc(time.Millisecond, func() { set.Close() })
		_, err := c.Next()
		wantError(t, err, firn.ErrClosed, "")
	})
	t.Run("racing callers get in before the seal or fail", func(t *testing.T) {
		for range 100 {
			cfg := segment.Config{Store: memstore.New(), MaxWait: time.Minute}
			set := newSet(t, cfg, segment.Tag{Name: "t", Step: 1e6})
			c := counter(t, set, "t")
			var issued atomic.Int64
			var wg sync.WaitGroup
			for range 4 {
				wg.Go(func() {
					for n, err := c.Next(); err == nil; n, err = c.Next() {
						issued.Add(1)
						if n == 20_000 {
							set.Close()
						}
					}
				})
			}
			wg.Wait()
			if next := storedNext(t, cfg); next != issued.Load()+1 {
				t.Fatalf("%d numbers were issued and the store goes on at %d", issued.Load(), next)
			}
		}
	})
}

func TestEndOfInt64(t *testing.T) {
	for _, increment := range []int64{1, 2, 7, 1_000_000} {
		bubble(t, fmt.Sprint("increment ", increment), func(t *testing.T) {
			store := &spyStore{Store: memstore.New()}
			tag := segment.Tag{Name: "t", Next: math.MaxInt64 - 20*increment, Increment: increment}
			set := newSet(t, segment.Config{Store: store}, tag)
			c := counter(t, set, "t")
			wantError(t, c.Fill(make([]int64, 21)), segment.ErrExhausted, "end of int64")
			for last, i := int64(0), 0; i < 20; i++ {
				n, err := c.Next()
				if err != nil || n <= last || (n-1)%increment != 0 {
					t.Fatalf("got %d, %v after %d", n, err, last)
				}
				last = n
			}
			before := store.calls.Load()
			for range 1000 {
				_, err := c.Next()
				wantError(t, err, segment.ErrExhausted, "end of int64")
			}
			if calls := store.calls.Load() - before; calls > 2 {
				t.Errorf("a used-up counter made %d calls to the store", calls)
			}
			must(t, set.Close())
			_, err := counter(t, newSet(t, segment.Config{Store: store}), "t").Next()
			wantError(t, err, segment.ErrExhausted, "end of int64")
		})
	}
}

// A swappableStore is one whose contents a test can replace, as a restore does.
type swappableStore struct{ firn.Store }

func TestStoreThatLosesWrites(t *testing.T) {
	start := func(t *testing.T) (*swappableStore, *segment.Set, *segment.Counter) {
		store := &swappableStore{memstore.New()}
		set := newSet(t, segment.Config{Store: store, Reserve: -1}, segment.Tag{Name: "t"})
		c := counter(t, set, "t")
		wantNext(t, c, 1, 2, 3)
		synctest.Wait()
		store.Store = memstore.New()
		return store, set, c
	}
	bubble(t, "lowered", func(t *testing.T) {
		store, set, c := start(t)
		must(t, set.Create(t.Context(), segment.Tag{Name: "t", Next: 2}))
		wantNext(t, c, 4, 5)
		if lost, next := c.Stats().LostWrites, storedNext(t, segment.Config{Store: store}); lost != 1 || next != 6 {
			t.Errorf("%d lost writes, and the store has %d; want 1 and 6", lost, next)
		}
	})
	bubble(t, "a day's record is gone", func(t *testing.T) {
		store := &swappableStore{memstore.New()}
		d := dated(t, newSet(t, segment.Config{Store: store, Reserve: -1}, segment.Tag{Name: "t"}), byDay)
		wantText(t, d, "20000101000001")
		synctest.Wait()
		store.Store = memstore.New()
		wantText(t, d, "20000101000002")
	})
	bubble(t, "gone, then created again", func(t *testing.T) {
		_, set, c := start(t)
		_, err := c.Next()
		wantError(t, err, segment.ErrUnknownTag, "gone")
		must(t, set.Create(t.Context(), segment.Tag{Name: "t"}))
		time.Sleep(time.Second)
		wantNext(t, c, 4)
	})
}
