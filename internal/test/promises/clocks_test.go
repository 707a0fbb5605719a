package promises

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/internal/test/faultstore"
)

const year = 365 * 24 * time.Hour

var policies = []firn.Rollback{firn.Continue, firn.Wait, firn.Reject, firn.Switch}

func TestStepsBack(t *testing.T) {
	for _, policy := range policies {
		for _, step := range []time.Duration{ms, 5 * ms, 16 * ms, 2600 * ms, time.Hour} {
			t.Run(fmt.Sprint(policy, "/", step), func(t *testing.T) {
				inBubbles(t, func(w *world) { stepBack(w, policy, step) })
			})
		}
	}
}

func stepBack(w *world, policy firn.Rollback, step time.Duration) {
	p := w.start(firn.Config{OnRollback: policy})
	for range 20 {
		p.fill(4096)
		time.Sleep(ms)
	}
	time.Sleep(5 * ms)
	before, then := p.next(), p.wall()
	p.step(-step)

	var wantStall time.Duration
	switch {
	case policy == firn.Wait && step <= 2*time.Second:
		wantStall = step
	case policy == firn.Wait || policy == firn.Reject:
		if took := timed(func() { p.fails(firn.ErrClockRollback, step.String()) }); took > 0 {
			w.Errorf("rejecting took %v", took)
		}
		time.Sleep(step)
	}
	var after firn.ID
	reads := p.reads.Load()
	if stall := timed(func() { after = p.next() }); stall != wantStall || p.reads.Load()-reads > 40 {
		w.Errorf("Next stalled for %v and read the clock %d times", stall, p.reads.Load()-reads)
	}
	if policy == firn.Switch {
		if p.layout.Decode(after).Worker == p.layout.Decode(before).Worker {
			w.Error("Switch kept its worker")
		}
		p.wantTime(p.wall())
	} else if p.wantTime(then); after <= before {
		w.Errorf("%d came after %d", after, before)
	}
	if s := p.Stats(); s.StepsBack != 1 || (s.ClockOffset == step) != (policy == firn.Continue) {
		w.Errorf("StepsBack %d, ClockOffset %v", s.StepsBack, s.ClockOffset)
	}
	p.wantLog("clock stepped")
	for range 40 {
		p.fill(4096)
		time.Sleep(ms)
	}
}

func TestStepBackUnderLoad(t *testing.T) {
	for _, policy := range policies {
		inBubbles(t, func(w *world) {
			p := w.start(firn.Config{OnRollback: policy})
			p.rush(p.next)
			p.step(-time.Hour)
			time.Sleep(2 * ms)
			switch policy {
			case firn.Continue:
				p.next()
			case firn.Switch: // the filler may already have borrowed on the new worker
				if lead := p.nextParts().Time.Sub(p.wall()); lead > time.Second || lead < -50*ms {
					w.Errorf("the ID is %v ahead of the wall clock", lead)
				}
			default:
				p.fails(firn.ErrClockRollback)
			}
		})
	}
}

func TestBackAndForthInsideOneTick(t *testing.T) {
	for _, policy := range policies {
		inBubbles(t, func(w *world) {
			p := w.start(firn.Config{OnRollback: policy})
			for range 30 {
				before := p.next()
				p.step(-5 * time.Second)
				id, err := p.Next()
				if err == nil {
					w.note(id)
				}
				p.step(5 * time.Second)
				if after := p.next(); err != nil && after != before+1 {
					w.Errorf("%v: the failed call changed the state: %d follows %d", policy, after, before)
				}
			}
		})
	}
}

func TestSwitchWithNoOtherWorker(t *testing.T) {
	inBubbles(t, func(w *world) {
		p := w.start(firn.Config{OnRollback: firn.Switch, Workers: "7"})
		p.next()
		p.step(-time.Minute)
		p.fails(firn.ErrClockRollback, "no worker to switch to")
		time.Sleep(time.Minute)
		p.next()
	})
}

func TestAWrongClockCannotStart(t *testing.T) {
	inBubbles(t, func(w *world) {
		holder := w.start(eightWorkers)
		time.Sleep(time.Hour)
		w.refused(eightWorkers, year, firn.ErrClockSkew, "ahead of")
		w.refused(eightWorkers, -10*time.Minute, firn.ErrClockSkew, "behind")
		if keys, _ := w.store.List(w.Context(), "default/workers/"); len(keys) != 1 || holder.Stats().WorkersLost > 0 {
			w.Errorf("the wrong clocks left %d records", len(keys))
		}
		if took := timed(func() { w.startAt(eightWorkers, 30*time.Second) }); took > 0 {
			w.Errorf("a clock within MaxSkew waited %v", took)
		}
	})
}

func TestADeadHolderIsNoWitness(t *testing.T) {
	inBubbles(t, func(w *world) {
		w.start(eightWorkers).crash()
		if took := timed(func() { w.startAt(eightWorkers, year).crash() }); took != 8*time.Second {
			w.Errorf("watched for %v, want one renewal and the slack", took)
		}
		time.Sleep(time.Hour)
		if took := timed(func() { w.start(eightWorkers) }); took > 0 {
			w.Errorf("waited %v for holders that died on this host an hour ago", took)
		}
	})
}

func TestAHolderThatDiedElsewhereIsWatchedOnce(t *testing.T) {
	inBubbles(t, func(w *world) {
		w.machine.Host = "other"
		w.start(firn.Config{Workers: "7-8"}).crash()
		w.machine.Host = "this"
		for _, want := range []time.Duration{8 * time.Second, 0} {
			time.Sleep(24 * time.Hour)
			if took := timed(func() { w.start(firn.Config{}).stop() }); took != want {
				w.Errorf("the start took %v, want %v", took, want)
			}
		}
	})
}

func TestAHolderWhoseClockWasSetBackVouchesForTheNewTime(t *testing.T) {
	inBubbles(t, func(w *world) {
		w.startAt(firn.Config{}, time.Hour).step(-time.Hour)
		time.Sleep(time.Minute)
		w.start(firn.Config{}).wantTime(time.Now())
	})
}

func TestAnOutageDoesNotSilenceTheWitnesses(t *testing.T) {
	inBubbles(t, func(w *world) {
		good, bad := w.start(firn.Config{}), w.start(firn.Config{})
		time.Sleep(10 * time.Minute)
		bad.step(year)
		bad.wantTime(time.Now())
		good.link.Set(faultstore.Down)
		bad.link.Set(faultstore.Down)
		time.Sleep(2 * time.Minute)
		bad.link.Set(faultstore.Faults{})
		time.Sleep(10 * time.Second)
		good.link.Set(faultstore.Faults{})
		time.Sleep(2 * time.Minute)
		bad.wantTime(time.Now())
	})
}

// A clockedStore tells the bubble's time.
type clockedStore struct{ firn.Store }

func (clockedStore) Now(context.Context) (time.Time, error) { return time.Now(), nil }

func TestTheStoresClockIsTheWitness(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg := firn.Config{Store: clockedStore{w.store}}
		w.refused(cfg, year, firn.ErrClockSkew, "8760h0m0s ahead of the store's")
		w.refused(cfg, -61*time.Second, firn.ErrClockSkew, "behind")
		cfg.MaxSkew = 2 * time.Minute
		p := w.startAt(cfg, -90*time.Second)
		p.step(150 * time.Second) // larger than MaxSkew, but the store agrees
		p.wantTime(p.wall())
		then := p.wall()
		p.step(year)
		p.wantTime(then)
	})
}

func TestAForwardStepThatOthersDoNotSee(t *testing.T) {
	inBubbles(t, func(w *world) {
		w.start(firn.Config{})
		p := w.start(firn.Config{})
		p.step(year)
		p.wantTime(time.Now())
		p.wantLog("staying on the monotonic clock")
		time.Sleep(10 * time.Minute)
		p.wantTime(time.Now())
		if s := p.Stats(); s.ClockOffset != -year || s.ReserveLeft > 6*time.Minute || s.StepsForward != 1 {
			w.Errorf("%+v", s)
		}
		w.refused(firn.Config{}, year, firn.ErrClockSkew) // nor does its record vouch for the wrong time
		p.step(-year)
		p.wantTime(time.Now())
	})
}

func TestAForwardStepThatAllSee(t *testing.T) {
	inBubbles(t, func(w *world) {
		a := w.start(firn.Config{})
		a.step(8 * time.Hour) // alone, as after a suspend
		a.wantTime(a.wall())

		b := w.startAt(firn.Config{}, 8*time.Hour)
		a.step(time.Hour)
		b.step(time.Hour)
		time.Sleep(20 * time.Second)
		a.wantTime(a.wall())
		b.wantTime(b.wall())
	})
}

func TestAForwardStepWhileTheStoreIsSilent(t *testing.T) {
	inBubbles(t, func(w *world) {
		p := w.start(firn.Config{MaxSkew: time.Second})
		p.link.Set(faultstore.Faults{Hang: 1})
		p.step(9 * time.Second)
		if got := p.nextParts().Time; time.Since(got) > ms {
			w.Errorf("the ID's time is %v", got)
		}
	})
}

func TestObserve(t *testing.T) {
	inBubble(t, "atomic", func(w *world) {
		p := w.start(firn.Config{Workers: "0-1"})
		node := p.generator.(*atomicnode.Node)
		ahead := w.startAt(firn.Config{Workers: "9"}, 900*ms)
		for range 100 {
			seen := ahead.next()
			if err := node.Observe(seen); err != nil {
				w.Fatal(err)
			}
			if id := p.next(); id <= seen {
				w.Fatalf("%d follows the observed %d", id, seen)
			}
			time.Sleep(ms)
		}

		before := p.next()
		w.wantError(node.Observe(w.startAt(firn.Config{Workers: "10"}, 5*time.Second).next()), firn.ErrClockSkew, "5s ahead")
		w.wantError(node.Observe(-1), nil, "not an ID")
		if err := node.Observe(1); err != nil || p.next() != before+1 {
			w.Errorf("old and refused IDs moved the cursor (%v)", err)
		}

		// It also holds across the loss of the worker.
		w.startAt(firn.Config{Workers: "0", MaxSkew: -1}, time.Hour)
		time.Sleep(6*time.Second - 200*ms)
		seen := ahead.next()
		err := node.Observe(seen)
		time.Sleep(200 * ms)
		if id := p.next(); err != nil || id <= seen || p.layout.Decode(id).Worker != 1 {
			w.Errorf("%+v follows the observed %+v (%v)", p.layout.Decode(id), p.layout.Decode(seen), err)
		}
		p.wantLog("lost a worker")
		if p.stop(); !errors.Is(node.Observe(seen), firn.ErrClosed) {
			w.Error("Observe works after Close")
		}
	})
}
