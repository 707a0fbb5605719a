package reserve

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/workers"
	"github.com/firn-id/firn/store/memstore"
)

// A scripted store lets a test decide the fate of each of the next swaps.
type scripted struct {
	firn.Store
	fates  []func(swap func() bool) (bool, error)
	values []string
}

var errTimeout = errors.New("timed out")

func (s *scripted) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	s.values = append(s.values, string(new))
	swap := func() bool {
		ok, _ := s.Store.CompareAndSwap(context.WithoutCancel(ctx), key, old, new)
		return ok
	}
	if len(s.fates) == 0 {
		return swap(), nil
	}
	fate := s.fates[0]
	s.fates = s.fates[1:]
	return fate(swap)
}

func (s *scripted) then(fate func(swap func() bool) (bool, error)) { s.fates = append(s.fates, fate) }

// A process is one user of a store, with a clock of its own.
type process struct {
	*testing.T
	store *scripted
	space *Space
	terms Terms
}

func newProcess(t *testing.T, store firn.Store, shift time.Duration) *process {
	spec, _ := layout.Parse("time=41,worker=3,seq=8,epoch=1999-01-01")
	c := clock.New(clock.Options{Wall: func() time.Time { return time.Now().Add(shift) }})
	t.Cleanup(c.Close)
	p := &process{T: t, store: &scripted{Store: store}}
	p.terms = Terms{Clock: c, MaxLead: time.Second, Reserve: 5 * time.Minute, MaxWait: time.Second, Logger: slog.New(slog.DiscardHandler)}
	var err error
	if p.space, err = Open(t.Context(), NewClient(p.store), "ns", spec, false); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *process) records() Records {
	records, err := p.space.Records(p.Context())
	if err != nil {
		p.Fatal(err)
	}
	return records
}

func (p *process) acquire(allowed workers.Set) *Grant {
	p.Helper()
	g, err := p.space.Acquire(p.Context(), Request{Terms: p.terms, Allowed: allowed, OnWait: func(error) {}}, p.records())
	if err != nil {
		p.Fatal(err)
	}
	return g
}

var only0 = workers.Of(0)

func TestNothingIsGrantedUntilASwapReturnsTrue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProcess(t, memstore.New(), 0)
		g := p.acquire(only0)
		before := g.Mark()
		time.Sleep(time.Second)
		for range attempts {
			p.store.then(func(swap func() bool) (bool, error) { return swap(), errTimeout })
		}
		if err := g.Renew(t.Context()); !errors.Is(err, firn.ErrStoreUnavailable) || g.Mark() != before {
			t.Errorf("Renew = %v and moved the mark by %d on writes that were seen but never acknowledged", err, g.Mark()-before)
		}
	})
}

func TestGiveBackIsFinalOnceSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		p := newProcess(t, store, 0)
		g := p.acquire(only0)
		var late func() bool
		for range attempts {
			p.store.then(func(swap func() bool) (bool, error) { late = swap; return false, errTimeout })
		}
		if g.Release(t.Context(), g.Start+10) == nil {
			t.Fatal("Release hid its failure")
		}
		if g.Renew(t.Context()) == nil {
			t.Error("a grant was renewed after its give-back had been sent")
		}
		if !late() {
			t.Fatal("the record changed after the give-back")
		}
		if next := newProcess(t, store, 0).acquire(only0); next.Start != g.Start+10 {
			t.Errorf("the successor starts at %d, want %d", next.Start, g.Start+10)
		}
	})
}

func TestOwnTokenKeepsTheWorker(t *testing.T) {
	var late func() bool
	for name, fates := range map[string][]func(func() bool) (bool, error){
		"lost reply":     {func(swap func() bool) (bool, error) { swap(); return false, errTimeout }},
		"resent request": {func(swap func() bool) (bool, error) { swap(); return swap(), nil }},
		"late write": {
			func(swap func() bool) (bool, error) { late = swap; return false, errTimeout },
			func(swap func() bool) (bool, error) { late(); return swap(), nil },
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newProcess(t, memstore.New(), 0)
				p.store.fates = fates
				g := p.acquire(workers.Range(0, 7))
				if len(p.records()) != 1 || g.Start != 0 {
					t.Errorf("used %d workers and starts at %d, want 1 and the mark first read", len(p.records()), g.Start)
				}
				p.store.fates = fates
				if err := g.Renew(t.Context()); err != nil {
					t.Error(err)
				}
				// No time has passed, so only the tokens tell these writes apart.
				seen := map[string]bool{}
				for _, value := range p.store.values {
					if seen[value] {
						t.Errorf("written twice: %s", value)
					}
					seen[value] = true
				}
			})
		})
	}
}

// Both processes have the same host, pid and clock, so they write equal marks.
func TestAnEqualMarkHostAndPidProveNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		p, twin := newProcess(t, store, 0), newProcess(t, store, 0)
		var theirs *Grant
		p.store.then(func(func() bool) (bool, error) { theirs = twin.acquire(only0); return false, errTimeout })
		if ours := p.acquire(workers.Of(0, 1)); ours.Worker == theirs.Worker {
			t.Errorf("both were granted worker %d from %d", ours.Worker, ours.Start)
		}
	})
}

func TestAStrangersRecordIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		p := newProcess(t, store, 0)
		ours := p.acquire(only0)
		theirs := newProcess(t, store, time.Hour).acquire(only0)
		if theirs.Start != ours.Mark() {
			t.Errorf("the stranger starts at %d, want our mark %d", theirs.Start, ours.Mark())
		}
		if err := ours.Renew(t.Context()); !errors.Is(err, ErrTaken) {
			t.Errorf("Renew = %v", err)
		}
		if err := ours.Release(t.Context(), 0); err != nil || *p.records()[0].Mark != theirs.Mark() {
			t.Errorf("Release = %v, or it lowered the stranger's mark", err)
		}
	})
}

func TestPreference(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProcess(t, memstore.New(), 0)
		for _, w := range []int64{0, 5} {
			p.acquire(workers.Of(w)) // left to expire
		}
		for _, w := range []int64{2, 3} {
			if err := p.acquire(workers.Of(w)).Release(t.Context(), 0); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(2 * time.Minute)
		for i, want := range []int64{2, 1, 0, 3, 4, 5} {
			g := p.acquire(workers.Range(0, 5))
			horizon, interval := time.Minute, 6*time.Second
			if i >= 3 {
				horizon, interval = upperHorizon, upperHorizon/3
			}
			if g.Worker != want || g.Horizon() != horizon || g.Interval() != interval {
				t.Errorf("lease %d: worker %d for %v, renewed every %v; want worker %d", i, g.Worker, g.Horizon(), g.Interval(), want)
			}
		}
	})
}

func TestExtrasLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, pool := newProcess(t, memstore.New(), 0), workers.Range(0, 7)
		for range 4 {
			p.acquire(pool)
		}
		extras, err := p.space.Extras(t.Context(), p.terms, pool, workers.Set{}, 100)
		if err != nil || len(extras) != 3 {
			t.Fatalf("got %d extras, %v; want 3 of the 4 free", len(extras), err)
		}
		time.Sleep(time.Hour)
		if g := extras[0]; g.Worker < 4 || g.Horizon() != upperHorizon {
			t.Errorf("extra %d has the horizon %v", g.Worker, g.Horizon())
		}
	})
}
