package segment_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

var seedsFlag = flag.Int("seeds", 1000, "seeds for each simulation in memory")

// A simulation has hosts that start a process, draw numbers under store
// faults, close or crash, and start again, while an operator raises the tag.
// The seed fixes the settings and the faults, but not the scheduler's choices.
type simulation struct {
	store firn.Store
	seed  uint64
	// unit scales the delays: anything in a bubble, a short time outside.
	unit time.Duration
	// tokenless runs it on the model of Leaf's table, beside a Leaf server.
	tokenless bool

	tag   segment.Tag
	floor atomic.Int64 // the highest acknowledged raise

	mu       sync.Mutex
	issued   map[string]bool
	problems []error
}

var errRepeated = errors.New("came twice")

func (s *simulation) problem(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.problems = append(s.problems, err)
}

func (s *simulation) record(number string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.issued[number] {
		s.problems = append(s.problems, fmt.Errorf("%s %w", number, errRepeated))
	}
	s.issued[number] = true
}

// run returns how many numbers were issued, and the first broken promise.
func (s *simulation) run(ctx context.Context) (int, error) {
	r := rand.New(rand.NewPCG(s.seed, 0))
	s.issued = map[string]bool{}
	s.tag = segment.Tag{Name: fmt.Sprint("seed", s.seed), Step: 1 + r.Int64N(8), Offset: 1, Increment: 1}
	if !s.tokenless {
		s.tag.Increment += r.Int64N(3)
		s.tag.Offset += r.Int64N(s.tag.Increment)
	}
	operator, err := s.open(segment.Config{Store: s.store, MaxWait: time.Minute})
	if err != nil {
		return 0, err
	}
	defer operator.Close()
	if err := operator.Create(ctx, s.tag); err != nil {
		return 0, err
	}
	if !s.tokenless {
		if err := operator.SetFormat(ctx, s.tag.Name, byDay, ""); err != nil {
			return 0, err
		}
	}

	var wg sync.WaitGroup
	for range 2 + r.IntN(3) {
		r := split(r)
		wg.Go(func() {
			for range 4 {
				s.process(ctx, r, &wg)
			}
		})
	}
	if s.tokenless {
		wg.Go(func() { s.leafServer(ctx, r) })
	} else {
		wg.Go(func() { s.raise(ctx, r, operator) })
	}
	wg.Wait()

	// Once the faults are over the counter works, and nothing issued is free.
	tail := make([]int64, 200)
	c, err := operator.Counter(ctx, s.tag.Name)
	if err == nil {
		err = c.Fill(tail)
	}
	if err != nil {
		return 0, err
	}
	issued := len(s.issued)
	for _, n := range tail {
		s.record(strconv.FormatInt(n, 10))
	}
	if len(s.problems) > 0 {
		return issued, s.problems[0]
	}
	return issued, nil
}

func split(r *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(r.Uint64(), r.Uint64())) }

func (s *simulation) pause(r *rand.Rand, units float64) {
	time.Sleep(time.Duration(r.Float64() * units * float64(s.unit)))
}

func (s *simulation) open(cfg segment.Config) (*segment.Set, error) {
	cfg.Logger = slog.New(slog.DiscardHandler)
	if s.tokenless {
		return segment.NewTokenless(cfg, s.tag.Step)
	}
	if s.seed%2 == 1 {
		cfg.Store = watchedStore{cfg.Store}
	}
	return segment.New(context.Background(), cfg)
}

// process lives one life. Its late writes outlive it, and are added to late.
func (s *simulation) process(ctx context.Context, r *rand.Rand, late *sync.WaitGroup) {
	store := faultstore.New(s.store, r.Uint64())
	defer late.Go(store.Wait)
	level := r.Float64() * 0.3
	store.Set(faultstore.Faults{
		Fail: level / 2, LoseReply: level, LateWrite: level, Hang: level / 20,
		Slow: r.Float64(), MaxDelay: time.Duration(1+r.IntN(4)) * s.unit,
	})
	var hours atomic.Int64 // the clock jumps about midnight
	set, err := s.open(segment.Config{
		Store:   store,
		MaxWait: 20 * s.unit,
		MaxStep: []int64{1, 4, 8, 32, 0}[r.IntN(5)],
		Reserve: []time.Duration{-1, s.unit, 0, 0}[r.IntN(4)],
		Clock:   func() time.Time { return time.Date(2026, 12, 25, int(hours.Load()), 0, 0, 0, time.UTC) },
	})
	if err != nil {
		s.problem(err)
		return
	}

	floor := s.floor.Load()
	var latest atomic.Int64
	var callers sync.WaitGroup
	for range 1 + r.IntN(3) {
		r := split(r)
		dated := !s.tokenless && r.IntN(4) == 0
		callers.Go(func() {
			for range r.IntN(12) {
				var err error
				if dated {
					hours.Store(r.Int64N(6) - 3)
					err = s.drawDated(ctx, set)
				} else {
					err = s.draw(ctx, r, set, floor, &latest)
				}
				if err != nil && !errors.Is(err, firn.ErrStoreUnavailable) && !errors.Is(err, firn.ErrClosed) {
					s.problem(err)
				}
				s.pause(r, 1)
			}
		})
	}

	s.pause(r, 30)
	if r.IntN(3) == 0 { // a crash: the callers go on a little, as a paused process would
		store.Set(faultstore.Down)
		callers.Wait()
	}
	_ = set.Close() // under faults it may fail
	callers.Wait()
	for _, st := range set.Stats() {
		if st.LostWrites > 0 {
			s.problem(errors.New("a store that lost nothing was reported"))
		}
	}
}

func (s *simulation) draw(ctx context.Context, r *rand.Rand, set *segment.Set, floor int64, latest *atomic.Int64) error {
	c, err := set.Counter(ctx, s.tag.Name)
	if err != nil {
		return err
	}
	last := latest.Load()
	got := make([]int64, 1)
	switch call := r.IntN(4); {
	case call == 0:
		got = make([]int64, 1+r.IntN(12))
		err = c.Fill(got)
	case call == 1 && s.tag.Increment == 1:
		got = make([]int64, 1+r.IntN(12))
		err = takeInto(ctx, c, got)
	default:
		got[0], err = c.Next()
	}
	if err != nil {
		return err
	}
	for _, n := range got {
		s.record(strconv.FormatInt(n, 10))
		if n <= last || n < floor || (n-s.tag.Offset)%s.tag.Increment != 0 {
			return fmt.Errorf("got %d after %d, from %+v raised to %d", n, last, s.tag, floor)
		}
		last = n
	}
	latest.Store(last)
	return nil
}

func (s *simulation) drawDated(ctx context.Context, set *segment.Set) error {
	d, err := set.Dated(ctx, s.tag.Name)
	if err != nil {
		return err
	}
	number, err := d.Next()
	if err == nil {
		s.record(number)
	}
	return err
}

// raise moves the tag to its present value or a little above.
func (s *simulation) raise(ctx context.Context, r *rand.Rand, operator *segment.Set) {
	for range r.IntN(4) {
		s.pause(r, 30)
		tags, _ := operator.List(ctx)
		for _, tag := range tags {
			if next := tag.Next + r.Int64N(2); tag.Name == s.tag.Name && operator.Raise(ctx, tag.Name, next) == nil {
				s.floor.Store(next)
			}
		}
	}
}

// leafServer adds the step to max_id, and issues the whole range.
func (s *simulation) leafServer(ctx context.Context, r *rand.Rand) {
	for range r.IntN(6) {
		s.pause(r, 30)
		old, _ := s.store.Load(ctx, s.tag.Name)
		from, _ := strconv.ParseInt(string(old), 10, 64)
		if ok, _ := s.store.CompareAndSwap(ctx, s.tag.Name, old, strconv.AppendInt(nil, from+s.tag.Step, 10)); ok {
			for n := range s.tag.Step {
				s.record(strconv.FormatInt(from+n, 10))
			}
		}
	}
}

func simulateInBubble(t *testing.T, store firn.Store, seed int, tokenless bool) (issued int, err error) {
	synctest.Test(t, func(t *testing.T) {
		s := simulation{store: store, seed: uint64(seed), unit: 100 * time.Millisecond, tokenless: tokenless}
		issued, err = s.run(t.Context())
	})
	return issued, err
}

// startSeeds returns how many seeds a simulation runs. Until the test ends the heap is
// seldom collected, since it is small and that took a quarter of the time.
func startSeeds(t *testing.T) int {
	percent := debug.SetGCPercent(1000)
	t.Cleanup(func() { debug.SetGCPercent(percent) })
	if testing.Short() {
		return *seedsFlag / 10
	}
	return *seedsFlag
}

func TestSimulation(t *testing.T) {
	seeds := startSeeds(t)
	for name, tokenless := range map[string]bool{"store": false, "Leaf's table": true} {
		t.Run(name, func(t *testing.T) {
			total := 0
			for seed := range seeds {
				issued, err := simulateInBubble(t, memstore.New(), seed, tokenless)
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				total += issued
			}
			t.Logf("%d seeds issued %d numbers", seeds, total)
			if total < 50*seeds {
				t.Error("too few numbers to prove anything")
			}
		})
	}
}

// The simulation must notice when reservations do not exclude each other.
func TestSimulationFindsRepeats(t *testing.T) {
	for seed := range 100 {
		lying := &spyStore{Store: memstore.New(), around: func(_ int64, swap func() (bool, error)) (bool, error) {
			_, err := swap()
			return true, err
		}}
		if _, err := simulateInBubble(t, lying, seed, false); errors.Is(err, errRepeated) {
			return
		}
	}
	t.Error("a store that says yes to every swap went unnoticed")
}
