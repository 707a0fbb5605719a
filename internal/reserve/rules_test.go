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
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/layout"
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
	store  *scripted
	space  *Space
	writer Writer
}

func newProcess(t *testing.T, store firn.Store, shift time.Duration) *process {
	spec, _ := layout.Parse("time=41,worker=3,seq=8,epoch=1999-01-01")
	c := clock.New(clock.Options{Wall: func() time.Time { return time.Now().Add(shift) }})
	t.Cleanup(c.Close)
	p := &process{T: t, store: &scripted{Store: store}}
	p.writer = Writer{Holder: ThisProcess("a"), Clock: c, MaxLead: time.Second, Logger: slog.New(slog.DiscardHandler)}
	var err error
	if p.space, err = Open(t.Context(), kv.NewClient(p.store), "ns", spec, false); err != nil {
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

// prepare returns a grant of worker 0 from its present record.
func (p *process) prepare() *Grant { return p.space.NewGrant(p.writer, 0, p.records()[0]) }

func (p *process) renew(g *Grant) error {
	return g.Renew(p.Context(), Terms{Horizon: time.Minute, Interval: time.Second})
}

func (p *process) acquire() *Grant {
	p.Helper()
	g := p.prepare()
	if err := p.renew(g); err != nil {
		p.Fatal(err)
	}
	return g
}

func TestNothingIsGrantedUntilASwapReturnsTrue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProcess(t, memstore.New(), 0)
		g := p.acquire()
		before := g.Mark()
		time.Sleep(time.Second)
		for range attempts {
			p.store.then(func(swap func() bool) (bool, error) { return swap(), errTimeout })
		}
		if err := p.renew(g); !errors.Is(err, firn.ErrStoreUnavailable) || g.Mark() != before {
			t.Errorf("Renew = %v and moved the mark by %d on writes that were seen but never acknowledged", err, g.Mark()-before)
		}
	})
}

func TestGiveBackIsFinalOnceSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		p := newProcess(t, store, 0)
		g := p.acquire()
		var late func() bool
		for range attempts {
			p.store.then(func(swap func() bool) (bool, error) { late = swap; return false, errTimeout })
		}
		if g.Release(t.Context(), g.Start+10) == nil {
			t.Fatal("Release hid its failure")
		}
		if p.renew(g) == nil {
			t.Error("a grant was renewed after its give-back had been sent")
		}
		if !late() {
			t.Fatal("the record changed after the give-back")
		}
		if next := newProcess(t, store, 0).acquire(); next.Start != g.Start+10 {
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
				g := p.acquire()
				if len(p.records()) != 1 || g.Start != 0 {
					t.Errorf("used %d workers and starts at %d, want 1 and the mark first read", len(p.records()), g.Start)
				}
				p.store.fates = fates
				if err := p.renew(g); err != nil {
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
		p.store.then(func(func() bool) (bool, error) { theirs = twin.acquire(); return false, errTimeout })
		if err := p.renew(p.prepare()); !errors.Is(err, ErrTaken) {
			t.Errorf("both were granted the positions from %d (%v)", theirs.Start, err)
		}
	})
}

func TestAStrangersRecordIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		p := newProcess(t, store, 0)
		ours := p.acquire()
		theirs := newProcess(t, store, time.Hour).acquire()
		if theirs.Start != ours.Mark() {
			t.Errorf("the stranger starts at %d, want our mark %d", theirs.Start, ours.Mark())
		}
		if err := p.renew(ours); !errors.Is(err, ErrTaken) {
			t.Errorf("Renew = %v", err)
		}
		if err := ours.Release(t.Context(), 0); err != nil || *p.records()[0].Mark != theirs.Mark() {
			t.Errorf("Release = %v, or it lowered the stranger's mark", err)
		}
	})
}

func TestASharedGrantIsNeverGivenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, local := newProcess(t, memstore.New(), 0), newProcess(t, memstore.New(), -time.Second)
		shared, turn := p.acquire(), local.acquire()
		turn.Divide(shared, "here")
		time.Sleep(time.Hour)
		if err := local.renew(turn); err != nil || turn.Mark() != shared.Mark() {
			t.Errorf("an hour later the turn ends at %d, want %d (%v)", turn.Mark(), shared.Mark(), err)
		}
		joined := p.space.Join(p.writer, 0, *local.records()[0].Backing, false)
		for _, g := range []*Grant{shared, joined} {
			if err := g.Release(t.Context(), 0); err != nil || p.records()[0].Released || *p.records()[0].Mark != shared.Mark() {
				t.Errorf("Release = %v and left %+v", err, p.records()[0])
			}
		}
	})
}

func TestNobodyIsNamedForAnOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProcess(t, memstore.New(), 0)
		g := p.acquire()
		time.Sleep(2 * time.Second)
		stranger := newProcess(t, memstore.New(), 0) // on the store as a flush left it
		other := stranger.acquire()
		if err := other.Release(t.Context(), other.from+1); err != nil {
			t.Fatal(err)
		}
		p.store.Store = stranger.store.Store
		if err := g.Release(t.Context(), other.from+1000); err != nil {
			t.Fatal(err)
		}
		if r := p.records()[0]; !g.Wrote(r) || r.ParseTenures().HolderAt(other.from) != nil {
			t.Errorf("want the mark raised and nobody named, got %s", r.raw)
		}
	})
}
