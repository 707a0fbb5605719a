package segment_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/test/replicated"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

// A meter stands between a set and its store. It counts the calls, and lets a test slow
// them or make them fail.
type meter struct {
	firn.Store

	mu                      sync.Mutex
	calls, lists, now, most int
	mostGoroutines          int
	delay                   time.Duration
	trouble                 func(call) error
}

type call struct {
	context.Context
	tag          string // empty for a list
	write, claim bool
}

var errDown = errors.New("the store is down")

func down(call) error   { return errDown }
func hang(c call) error { <-c.Done(); return c.Err() }

// only keeps a trouble to the calls that match.
func only(match func(call) bool, trouble func(call) error) func(call) error {
	return func(c call) error {
		if match(c) {
			return trouble(c)
		}
		return nil
	}
}

func probes(c call) bool { return c.tag == names.AboutKey }
func writes(c call) bool { return c.write }
func claims(c call) bool { return c.claim }

// set also starts the counts anew.
func (m *meter) set(delay time.Duration, trouble func(call) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.delay, m.trouble, m.calls, m.lists, m.most, m.mostGoroutines = delay, trouble, 0, 0, 0, 0
}

func (m *meter) counts() (calls, lists, most, goroutines int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.calls, m.lists, m.most, m.mostGoroutines
}

func (m *meter) pass(ctx context.Context, key string, write bool) error {
	c := call{Context: ctx, tag: strings.TrimPrefix(strings.TrimPrefix(key, "default/tags/"), "name/"), write: write}
	_, c.claim = kv.ClaimOf(ctx)
	m.mu.Lock()
	if m.calls, m.now = m.calls+1, m.now+1; c.tag == "" {
		m.lists++
	}
	m.most, m.mostGoroutines = max(m.most, m.now), max(m.mostGoroutines, runtime.NumGoroutine())
	delay, trouble := m.delay, m.trouble
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.now--
	}()
	if time.Sleep(delay); trouble != nil {
		return trouble(c)
	}
	return nil
}

// hasTags reports whether the namespace has been made, which takes the store's own answer.
func (m *meter) hasTags() bool {
	tags, _ := m.Store.Load(context.Background(), "default/tags/name/0")
	return tags != nil
}

func (m *meter) Load(ctx context.Context, key string) ([]byte, error) {
	if err := m.pass(ctx, key, false); err != nil {
		return nil, err
	}
	value, err := m.Store.Load(ctx, key)
	if string(value) == names.CreatesAny && m.hasTags() { // as a server without replicas
		return json.Marshal(kv.Standing{History: "one"})
	}
	return value, err
}

func (m *meter) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	if err := m.pass(ctx, prefix, false); err != nil {
		return nil, err
	}
	return m.Store.List(ctx, prefix)
}

func (m *meter) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	if err := m.pass(ctx, key, true); err != nil {
		return false, err
	}
	return m.Store.CompareAndSwap(ctx, key, old, new)
}

func (*meter) WithClaim(ctx context.Context, term time.Duration) context.Context {
	return kv.WithClaim(ctx, term)
}

// A crowd is a set with the tags "0", "1" and so on, whose step is 10.
type crowd struct {
	*segment.Set
	*meter
	t        *testing.T
	log      *logBook
	counters []*segment.Counter
}

func newCrowd(t *testing.T, store firn.Store, tags int) *crowd {
	c := &crowd{meter: &meter{Store: store}, t: t, log: new(logBook), counters: make([]*segment.Counter, tags)}
	c.Set = newSet(t, segment.Config{Store: c.meter, MaxStep: 10, Logger: slog.New(c.log)})
	for i := range tags {
		must(t, c.Create(t.Context(), segment.Tag{Name: strconv.Itoa(i)}))
	}
	return c
}

// open fills the buffers of all tags.
func (c *crowd) open() *crowd {
	for i := range c.counters {
		c.counters[i] = counter(c.t, c.Set, strconv.Itoa(i))
	}
	synctest.Wait()
	return c
}

// lower makes each of the counters want a refill.
func (c *crowd) lower(counters []*segment.Counter) {
	for _, counter := range counters {
		must(c.t, counter.Fill(make([]int64, 5)))
	}
}

// wantServed wants a call that outruns the counter's buffers to succeed within limit.
func (c *crowd) wantServed(i int, limit time.Duration) {
	c.t.Helper()
	start := time.Now()
	if err := c.counters[i].Fill(make([]int64, 30)); err != nil || time.Since(start) > limit {
		c.t.Errorf("tag %d: %v after %v; want numbers within %v", i, err, time.Since(start), limit)
	}
}

func TestAnOutageCostsTheSameForAnyNumberOfTags(t *testing.T) {
	for name, trouble := range map[string]func(call) error{
		"errors":    down,
		"silence":   hang,
		"read-only": only(writes, down),
		"a grace":   only(claims, func(call) error { return kv.NotYet("a grace") }),
	} {
		bubble(t, name, func(t *testing.T) {
			idle := runtime.NumGoroutine()
			c := newCrowd(t, memstore.New(), 1000).open()
			c.set(time.Millisecond, trouble)
			c.lower(c.counters)
			time.Sleep(time.Minute)
			if calls, _, most, goroutines := c.counts(); calls > 1200 || most > 6 || goroutines-idle > 20 {
				t.Errorf("a minute took %d calls, %d at once, and %d goroutines", calls, most, goroutines-idle)
			}
			for _, st := range c.Stats() {
				if st.LastStoreError == nil || !st.Fetching {
					t.Fatalf("got %+v; want the cause", st)
				}
			}

			c.set(time.Millisecond, nil)
			time.Sleep(kv.CallTimeout + 5*time.Second)
			for _, st := range c.Stats() {
				if st.LastStoreError != nil || st.Buffered < 9 {
					t.Fatalf("after the outage: %+v; want it refilled", st)
				}
			}
			if said := c.log.at(slog.LevelInfo); len(said) != 2 || said[0].level != slog.LevelWarn {
				t.Errorf("the log has %d lines; want a warning, and the end of it", len(said))
			}
		})
	}
}

func TestCallersGoBeforeRefills(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, memstore.New(), 1000).open()
		c.set(10*time.Millisecond, down)
		var callers sync.WaitGroup
		for _, counter := range c.counters { // those who have given up hold no place
			callers.Go(func() {
				if err := counter.Fill(make([]int64, 30)); !errors.Is(err, errDown) {
					t.Errorf("got %v; want the cause of the outage", err)
				}
			})
		}
		callers.Wait()
		c.lower(c.counters)
		time.Sleep(time.Minute)
		c.set(10*time.Millisecond, nil)
		c.wantServed(999, 600*time.Millisecond)
		for i := 0; i < 999; i += 50 {
			c.wantServed(i, 50*time.Millisecond)
		}
	})
}

func TestTagsInTroubleHoldUpNoOther(t *testing.T) {
	troubled := func(c call) bool { return len(c.tag) > 1 && !probes(c) }
	for name, trouble := range map[string]func(call) error{"errors": down, "locked rows": hang} {
		bubble(t, name, func(t *testing.T) {
			c := newCrowd(t, memstore.New(), 200).open()
			c.set(time.Millisecond, only(writes, only(troubled, trouble)))
			c.lower(c.counters[10:])
			for range 20 {
				time.Sleep(3 * time.Second)
				c.wantServed(0, 600*time.Millisecond)
			}
		})
	}
	bubble(t, "one tag costs the others no wait at all", func(t *testing.T) {
		c := newCrowd(t, memstore.New(), 11).open()
		c.set(0, only(troubled, down))
		c.lower(c.counters[10:])
		for range 20 {
			time.Sleep(3 * time.Second)
			c.wantServed(0, 0)
		}
		if said := c.log.at(slog.LevelWarn); len(said) != 1 || said[0].tag != "10" {
			t.Errorf("the log says %v; want one warning", said)
		}
	})
	bubble(t, "nor a look-up", func(t *testing.T) {
		c := newCrowd(t, memstore.New(), 11)
		c.set(0, only(troubled, down))
		for range 100 {
			_, err := c.Counter(t.Context(), "10")
			wantError(t, err, errDown, "")
			time.Sleep(10 * time.Millisecond)
		}
		wantNext(t, counter(t, c.Set, "0"), 1)
	})
	bubble(t, "damaged records", func(t *testing.T) {
		store := memstore.New()
		c := newCrowd(t, store, 200).open()
		for i := 1; i < 200; i++ {
			key := fmt.Sprint("default/tags/name/", i)
			old, _ := store.Load(t.Context(), key)
			_, err := store.CompareAndSwap(t.Context(), key, old, []byte("{"))
			must(t, err)
		}
		c.lower(c.counters[1:])
		synctest.Wait()
		c.wantServed(0, 0)
	})
}

func TestAColdStart(t *testing.T) {
	start := func(t *testing.T, c *crowd) {
		const clients = 200
		var wg sync.WaitGroup
		for client := range clients {
			wg.Go(func() {
				for i := client; i < len(c.counters); i += clients {
					counter, err := c.Counter(t.Context(), strconv.Itoa(i))
					if err == nil {
						_, err = counter.Next()
					}
					if err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
	}
	bubble(t, "waits for no list", func(t *testing.T) {
		c := newCrowd(t, memstore.New(), 2000)
		c.set(5*time.Millisecond, only(func(c call) bool { return c.tag == "" }, hang))
		start(t, c)
		if _, _, most, _ := c.counts(); most > 6 {
			t.Errorf("%d calls at once", most)
		}
	})
	bubble(t, "in an outage", func(t *testing.T) {
		c := newCrowd(t, memstore.New(), 1000)
		c.set(0, down)
		for i := range 1000 {
			_, err := c.Counter(t.Context(), strconv.Itoa(i))
			wantError(t, err, errDown, "")
			time.Sleep(10 * time.Millisecond)
		}
		if calls, _, _, _ := c.counts(); calls > 50 {
			t.Errorf("10 s took %d calls", calls)
		}
		c.set(time.Millisecond, nil)
		time.Sleep(500 * time.Millisecond)
		counter(t, c.Set, "0")
		start(t, c)
	})
}

// store.Open allows 8 connections, which the counters share with a generator.
func TestAllWorkTogetherLeavesConnectionsFree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, memstore.New(), 100).open()
		c.set(0, hang)
		c.lower(c.counters)
		var wg sync.WaitGroup
		for i := range 20 {
			name := fmt.Sprint("new", i)
			wg.Go(func() { _ = c.Create(t.Context(), segment.Tag{Name: name}) })
			wg.Go(func() { _ = c.Raise(t.Context(), name, 5) })
			wg.Go(func() { _, _ = c.Set.List(t.Context()) })
			wg.Go(func() { _, _ = c.Counter(t.Context(), name) })
		}
		wg.Wait()
		wantError(t, c.Close(), firn.ErrStoreUnavailable, "100 of 100")
		if _, _, most, _ := c.counts(); most < 5 || most > 6 {
			t.Errorf("%d calls at once; want 5 or 6", most)
		}
	})
}

func TestABacklogDoesNotStarveTheWatch(t *testing.T) {
	for name, trouble := range map[string]func(call) error{"claims are refused": nil, "claims hang": only(claims, hang)} {
		bubble(t, name, func(t *testing.T) {
			s := site{t, replicated.New(replicated.Grace)}
			c := newCrowd(t, s.cluster.Connect(replicated.Next, 0), 500)
			s.lose(0, func() { c.open() })
			c.set(10*time.Millisecond, trouble)
			c.lower(c.counters)
			for _, counter := range c.counters {
				go func() { _ = counter.Fill(make([]int64, 30)) }()
			}
			time.Sleep(kv.Grace - time.Second)
			tags, err := s.start().List(t.Context())
			must(t, err)
			for _, tag := range tags {
				if tag.Next != 11 {
					t.Fatalf("near the end of the grace the store has %+v; want its range put back", tag)
				}
			}
		})
	}
}

func TestTheWatchGoesOnAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := site{t, replicated.New(replicated.Grace)}
		c := newCrowd(t, s.cluster.Connect(replicated.Next, 0), 500)
		s.lose(time.Minute, func() { c.open() })
		c.set(time.Millisecond, only(func(c call) bool { return len(c.tag) == 2 }, down)) // 90 rows of their own
		time.Sleep(kv.Grace)
		c.set(0, nil)
		tags, err := s.start().List(t.Context())
		must(t, err)
		for _, tag := range tags {
			if len(tag.Name) != 2 && tag.Next != 11 {
				t.Fatalf("at the end of the grace the store has %+v; want its range put back", tag)
			}
		}
	})
}

func TestCloseCountsWhatItCouldNotGiveBack(t *testing.T) {
	for _, delay := range []time.Duration{time.Millisecond, 20 * time.Millisecond} {
		bubble(t, fmt.Sprint("calls take ", delay), func(t *testing.T) {
			store := memstore.New()
			c := newCrowd(t, store, 1000).open()
			c.set(delay, nil)
			start := time.Now()
			err := c.Close()
			if took := time.Since(start); took > 2*time.Second {
				t.Errorf("Close took %v", took)
			}
			tags, _ := newSet(t, segment.Config{Store: store}).List(t.Context())
			kept := 0
			for _, tag := range tags {
				if tag.Next != 1 {
					kept++
				}
			}
			if delay > time.Millisecond {
				wantError(t, err, firn.ErrStoreUnavailable, fmt.Sprint(" ", kept, " of 1000 counters"))
			} else if err != nil || kept > 0 {
				t.Errorf("got %v, and %d tags were not given back", err, kept)
			}
		})
	}
}

func TestCloseRepairsBeforeItGivesBack(t *testing.T) {
	const old, young = 2000, 150
	lose := func(t *testing.T) (site, *crowd) {
		s := site{t, replicated.New(replicated.Grace)}
		c := newCrowd(t, s.cluster.Connect(replicated.Next, 0), old+young).open()
		time.Sleep(2 * kv.WatchFor)
		s.lose(0, func() { c.lower(c.counters[old:]); synctest.Wait() })
		return s, c
	}
	bubble(t, "a probe that hangs leaves time for the repairs", func(t *testing.T) {
		s, c := lose(t)
		c.set(10*time.Millisecond, only(probes, hang))
		wantError(t, c.Close(), firn.ErrStoreUnavailable, "not given back")
		tags, err := s.start().List(t.Context())
		must(t, err)
		for _, tag := range tags {
			if i, _ := strconv.Atoi(tag.Name); i >= old && tag.Next != 21 {
				t.Fatalf("the store has %+v; want its range put back", tag)
			}
		}
	})
	bubble(t, "a repair that fails is an error in the log", func(t *testing.T) {
		_, c := lose(t)
		c.set(0, only(writes, down))
		c.lower(c.counters[old:])
		c.lower(c.counters[old:])
		err := c.Close()
		wantError(t, err, errDown, "")
		wantError(t, err, kv.ErrMayRepeat, `11 to 15 of tag "2000", 11 to 15 of tag "2001"`)
		wantError(t, err, kv.ErrMayRepeat, "140 more counters")
		if said := c.log.saying("may repeat numbers"); len(said) != young || said[0].first != 11 || said[0].last != 15 {
			t.Errorf("%d lines say that numbers may repeat; want %d", len(said), young)
		}
	})
}

func TestOnlyAClaimThatWasWrittenShrinksTheNext(t *testing.T) {
	for name, written := range map[string]bool{"refused": false, "written, but not confirmed": true} {
		bubble(t, name, func(t *testing.T) {
			var waiting atomic.Bool
			store := &spyStore{Store: memstore.New(), around: func(_ int64, swap func() (bool, error)) (bool, error) {
				if !waiting.Load() {
					return swap()
				}
				if written {
					_, _ = swap()
				}
				return false, kv.NotYet("not yet")
			}}
			set := newSet(t, segment.Config{Store: store}, segment.Tag{Name: "t", Step: 1e6})
			waiting.Store(true)
			c := counter(t, set, "t")
			time.Sleep(kv.Grace)
			waiting.Store(false)
			time.Sleep(time.Second)
			st := c.Stats()
			if written && (st.Current.First < 1e6 || st.Current.First > 2.1e6) {
				t.Errorf("got %+v; want a gap of about two steps", st)
			}
			if !written && (st.Current != segment.Range{First: 1, Next: 1, End: 1e6 + 1} || st.Fetches != 1) {
				t.Errorf("got %+v; want one whole step", st)
			}
		})
	}
}

func TestAnOpenTagTakesLittleMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tags = 5000
		store := memstore.New()
		c := newCrowd(t, store, tags).open()
		must(t, c.Close()) // so that the store's records have grown
		before := liveHeap()
		set := newSet(t, segment.Config{Store: watchedStore{store}})
		for i := range tags {
			wantNext(t, counter(t, set, strconv.Itoa(i)), 1)
		}
		each := (liveHeap() - before) / tags
		if t.Logf("%d bytes a tag", each); each > 1100 {
			t.Error("want about a kilobyte at most")
		}
	})
}
