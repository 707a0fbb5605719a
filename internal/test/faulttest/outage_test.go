package faulttest

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
)

const (
	maxWait = 300 * ms
	// scheduling is what a loaded machine may add to a wait. The exact bound is
	// tested on a simulated clock, in package promises.
	scheduling = 2 * time.Second
)

func TestOutageIsRiddenOut(t *testing.T) {
	for _, kind := range servers() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := testserver.Start(t, kind)
			must(t, spaces.Init(server.URL(), "twitter"))
			proxy := testserver.NewProxy(t, server)
			s, err := store.Open(t.Context(), proxy.URL())
			must(t, err)
			defer s.Close()
			var riders []*rider
			for _, start := range generators {
				gen, err := start(t.Context(), firn.Config{Store: s, Reserve: 3 * time.Second, MaxLead: 100 * ms, MaxWait: maxWait, Logger: quiet})
				must(t, err)
				defer gen.Close()
				riders = append(riders, &rider{t: t, gen: gen, seen: map[firn.ID]bool{}})
			}
			all := func(do func(*rider)) {
				var wg sync.WaitGroup
				for _, r := range riders {
					wg.Go(func() { do(r) })
				}
				wg.Wait()
			}

			server.Kill()
			all((*rider).rideOut)
			must(t, server.Restart())
			all((*rider).recover)

			proxy.Set(testserver.Fault{Silent: true})
			all((*rider).rideOut)
			proxy.Set(testserver.Fault{})
			all((*rider).recover)
		})
	}
}

// A rider draws from one generator at a gentle rate.
type rider struct {
	t    *testing.T
	gen  generator
	seen map[firn.ID]bool
}

func (r *rider) next() error {
	time.Sleep(ms)
	id, err := r.gen.Next()
	if err == nil && r.seen[id] {
		r.t.Errorf("%T repeated %d", r.gen, id)
	}
	r.seen[id] = true
	return err
}

// rideOut starts when the store has just gone.
func (r *rider) rideOut() {
	began := time.Now()
	stats := r.gen.Stats()
	for time.Since(began) < patience {
		called := time.Now()
		err := r.next()
		if err == nil {
			if r.gen.Stats().Waits != stats.Waits {
				r.t.Errorf("%T made a caller wait %v into a reservation of %v", r.gen, called.Sub(began), stats.ReserveLeft)
				return
			}
			continue
		}
		if !errors.Is(err, firn.ErrStoreUnavailable) || time.Since(called) > maxWait+scheduling {
			r.t.Errorf("%T failed after %v with %v", r.gen, time.Since(called), err)
		}
		if lasted := time.Since(began); lasted < stats.ReserveLeft {
			r.t.Errorf("%T failed %v into a reservation of %v", r.gen, lasted, stats.ReserveLeft)
		}
		r.t.Logf("%T: %v reserved, first error after %v, in a call of %v", r.gen,
			stats.ReserveLeft.Round(ms), time.Since(began).Round(ms), time.Since(called).Round(ms))
		return
	}
	r.t.Errorf("%T went on far beyond a reservation of %v", r.gen, stats.ReserveLeft)
}

func (r *rider) recover() {
	for deadline := time.Now().Add(patience); ; {
		err := r.next()
		if err == nil {
			break
		}
		if time.Now().After(deadline) {
			r.t.Errorf("%T did not recover: %v", r.gen, err)
			return
		}
	}
	if lost := r.gen.Stats().LostWrites; lost > 0 {
		r.t.Errorf("%T counts %d lost writes", r.gen, lost)
	}
}
