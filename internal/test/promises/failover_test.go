package promises

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/internal/test/replicated"
)

const second = time.Second

// A duel is a store that fails over, and processes that all want its one worker.
type duel struct {
	*world
	*replicated.Cluster
	cfg     firn.Config
	ctx     context.Context
	running sync.WaitGroup
}

// inDuel runs test, and then lets the processes go on for two minutes.
func inDuel(t *testing.T, guard replicated.Guard, reserve time.Duration, test func(*duel)) {
	inBubble(t, "atomic", func(w *world) {
		ctx, cancel := context.WithCancel(w.Context())
		d := &duel{world: w, Cluster: replicated.New(guard), ctx: ctx}
		d.cfg = firn.Config{Layout: fleetLayout, Workers: "0", Reserve: reserve, MaxWait: fleetTick, Logger: slog.New(slog.DiscardHandler)}
		defer d.running.Wait()
		defer cancel()
		test(d)
		time.Sleep(2 * time.Minute)
	})
}

// A holder is a process of a duel that takes IDs all the time.
type holder struct {
	generator
	log    logBuffer
	errors logBuffer
}

func (d *duel) link(route replicated.Route) *stalling {
	pool := d.Connect(route, 1)
	return &stalling{Store: faultstore.New(pool, 0), Pool: pool}
}

func (d *duel) try(store firn.Store) (*holder, error) {
	h, cfg := new(holder), d.cfg
	cfg.Store, cfg.Logger = store, slog.New(slog.NewTextHandler(&h.log, nil))
	var err error
	if h.generator, err = newGenerator(d.ctx, d.kind, cfg); err != nil {
		return nil, err
	}
	d.running.Go(func() {
		defer h.Close()
		for ; d.ctx.Err() == nil; time.Sleep(fleetTick) {
			ids := make([]firn.ID, 3)
			if err := h.Fill(ids); err != nil {
				_, _ = h.errors.Write([]byte(err.Error() + "\n"))
			} else {
				d.note(ids...)
			}
		}
	})
	return h, nil
}

func (d *duel) hold(store firn.Store) *holder {
	d.Helper()
	h, err := d.try(store)
	if err != nil {
		d.Fatal(err)
	}
	return h
}

// rival keeps trying to start, until it has.
func (d *duel) rival(route replicated.Route) {
	d.running.Go(func() {
		for d.ctx.Err() == nil {
			if _, err := d.try(d.link(route)); err == nil {
				return
			}
			time.Sleep(100 * ms)
		}
	})
}

// fail starts a failover, and returns once the replica has stopped following.
func (d *duel) fail(f replicated.Failover) {
	d.running.Go(func() { d.FailOver(f) })
	time.Sleep(ms)
}

// wantUndisturbed waits out a grace. h must have met no error and no overlap.
func (d *duel) wantUndisturbed(h *holder, logged string) {
	d.Helper()
	time.Sleep(time.Minute)
	if log := h.log.String(); h.errors.String() != "" || !strings.Contains(log, logged) || strings.Contains(log, overlapLine) {
		d.Errorf("want no error, and %q in the log:\n%s%s", logged, h.errors.String(), log)
	}
}

func TestALostClaimIsWrittenAgainInTheGrace(t *testing.T) {
	failovers := []replicated.Failover{{Lag: second}, {Lag: 9999 * ms, Linger: 5 * second}, {Lag: 8 * second, Linger: 5 * second}}
	for down := 24 * second; down < 36*second; down += 12 * second / time.Duration(rounds(24)) { // some call hangs from just before its end
		failovers = append(failovers, replicated.Failover{Lag: 2 * second, Down: down, Hang: true})
	}
	for _, f := range failovers {
		inDuel(t, replicated.Grace, time.Hour, func(d *duel) {
			d.fail(f)
			h := d.hold(d.link(replicated.Old)) // the namespace is lost too
			time.Sleep(f.Lag + f.Down)
			d.rival(replicated.Next)
			if time.Sleep(8 * second); h.Stats().LostWrites != 1 {
				d.Errorf("the loss in %+v is not found with time to spare", f)
			}
			d.wantUndisturbed(h, "shows no other holder")
		})
	}
}

// A hanging pool lets one call hang: that for which left comes down to zero.
type hanging struct {
	*replicated.Pool
	left atomic.Int32
}

func (h *hanging) hang(ctx context.Context) {
	if h.left.Add(-1) == 0 {
		<-ctx.Done()
	}
}

func (h *hanging) Load(ctx context.Context, key string) ([]byte, error) {
	h.hang(ctx)
	return h.Pool.Load(ctx, key)
}

func (h *hanging) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	h.hang(ctx)
	return h.Pool.CompareAndSwap(ctx, key, old, new)
}

func TestNoCallOfARepairHangsThroughTheGrace(t *testing.T) {
	for call := range int32(6) {
		inDuel(t, replicated.Grace, 29*second, func(d *duel) {
			d.fail(replicated.Failover{Lag: second})
			link := &hanging{Pool: d.Connect(replicated.Old, 1)}
			h := d.hold(link)
			link.left.Store(1 + call)
			time.Sleep(second)
			d.rival(replicated.Next)
			d.wantUndisturbed(h, "shows no other holder")
		})
	}
}

func TestASlowPrimaryIsRepairedInTheGrace(t *testing.T) {
	for _, reserve := range []time.Duration{0, 29 * second, time.Hour} {
		inDuel(t, replicated.Grace, reserve, func(d *duel) {
			d.fail(replicated.Failover{Lag: second}) // the namespace is lost too
			pool := d.Connect(replicated.Old, 1)
			d.hold(pool)
			time.Sleep(second)
			pool.Slow(second)
			d.rival(replicated.Next)
		})
	}
}

func TestARepairIsWatchedInItsTurn(t *testing.T) {
	inDuel(t, replicated.Grace, time.Hour, func(d *duel) {
		d.fail(replicated.Failover{Lag: 9999 * ms, Linger: 5 * second})
		h := d.hold(d.link(replicated.Old))
		d.rival(replicated.Next)
		time.Sleep(15 * second) // the next look is the watch's last
		d.FailOver(replicated.Failover{Lag: 4 * second, Linger: 5 * second})
		d.wantUndisturbed(h, "shows no other holder")
	})
}

func TestALostRenewalIsNoLostWrite(t *testing.T) {
	for _, guard := range []replicated.Guard{replicated.Grace, replicated.Wait} {
		for _, reserve := range []time.Duration{2 * second, 29 * second, 30 * second, time.Minute} {
			inDuel(t, guard, reserve, func(d *duel) {
				h := d.hold(d.link(replicated.Old))
				time.Sleep(time.Minute)
				d.rival(replicated.Next)
				d.FailOver(replicated.Failover{Lag: 9999 * ms, Linger: 5 * second})
				if d.wantUndisturbed(h, "lost a renewal"); h.Stats().LostWrites > 0 || strings.Contains(h.log.String(), "level=ERROR") {
					d.Errorf("%d lost writes:\n%s", h.Stats().LostWrites, h.log.String())
				}
			})
		}
	}
}

func TestTheRenewalThatEndsAnOutageIsWatched(t *testing.T) {
	inDuel(t, replicated.Grace, 5*time.Minute, func(d *duel) {
		link := d.link(replicated.Old)
		h := d.hold(link)
		time.Sleep(10 * time.Minute)
		link.Set(faultstore.Down)
		time.Sleep(h.Stats().ReserveLeft - 3*second)
		d.fail(replicated.Failover{Lag: 2 * second})
		link.Set(faultstore.Faults{})
		d.rival(replicated.Next)
		d.wantUndisturbed(h, "lost a renewal")
	})
}

func TestAPredecessorsRecordIsNoOverlap(t *testing.T) {
	for _, used := range []time.Duration{0, 20 * second} {
		inDuel(t, replicated.Grace, time.Hour, func(d *duel) {
			predecessor := d.hold(d.link(replicated.Old))
			time.Sleep(used)
			d.fail(replicated.Failover{Lag: 5 * second})
			_ = predecessor.Close()
			h := d.hold(d.link(replicated.Old))
			d.rival(replicated.Next)
			d.wantUndisturbed(h, "shows no other holder")
		})
	}
}

func TestAPausedHolderDoesNotRenewOverALostClaim(t *testing.T) {
	inDuel(t, replicated.Grace, 2*second, func(d *duel) {
		paused := d.link(replicated.Next)
		paused.from, paused.until = time.Now().Add(second), time.Now().Add(22*second+100*ms)
		d.hold(paused)
		time.Sleep(20 * second)
		d.fail(replicated.Failover{Lag: 2 * second, Linger: 5 * second})
		d.hold(d.link(replicated.Old))
	})
}

func TestARenewalThatArrivesAfterTheMarkIsNoGrant(t *testing.T) {
	inDuel(t, replicated.Grace, time.Minute, func(d *duel) {
		paused := d.link(replicated.Next)
		paused.from, paused.until = time.Now().Add(59*second), time.Now().Add(69*second)
		d.hold(paused)
		paused.Set(faultstore.Down)
		time.Sleep(59 * second)
		paused.Set(faultstore.Faults{})
		d.fail(replicated.Failover{Lag: 9 * second, Linger: 5 * second})
		d.hold(d.link(replicated.Old))
	})
}

func TestNoWorkerIsTakenOnTheOldPrimary(t *testing.T) {
	inDuel(t, replicated.Grace, 2*second, func(d *duel) {
		h := d.hold(d.link(replicated.Next))
		time.Sleep(time.Minute)
		d.rival(replicated.Old)
		d.FailOver(replicated.Failover{Linger: 5 * second})
		d.wantUndisturbed(h, "leased a worker")
	})
}

func TestAHolderThatStaysWithTheOldMasterKeepsItsWorker(t *testing.T) {
	for _, reserve := range []time.Duration{2 * second, 5 * time.Minute} {
		inDuel(t, replicated.Wait, reserve, func(d *duel) {
			link := d.link(replicated.Old)
			d.hold(link)
			d.rival(replicated.Next)
			d.FailOver(replicated.Failover{Linger: 5 * time.Minute})
			link.Set(faultstore.Down) // it never reaches the new one
			time.Sleep(5 * time.Minute)
		})
	}
}

func TestAHolderThatReachesBothMastersKeepsItsWorker(t *testing.T) {
	for seed := range uint64(rounds(16)) {
		inDuel(t, replicated.Wait, 2*second, func(d *duel) {
			d.hold(d.Connect(replicated.Both, seed))
			d.rival(replicated.Next)
			d.FailOver(replicated.Failover{Linger: 10 * time.Minute, Restart: seed%2 == 0})
		})
	}
}

func TestADeadReplicaStopsNoHolder(t *testing.T) {
	inDuel(t, replicated.Wait, 2*second, func(d *duel) {
		h := d.hold(d.link(replicated.Any))
		d.Stop(true)
		d.wantUndisturbed(h, "leased a worker")
	})
}

func TestAStartSitsOutTheGraceAndSaysSo(t *testing.T) {
	inDuel(t, replicated.Grace, 0, func(d *duel) {
		_ = d.hold(d.link(replicated.Any)).Close()
		d.FailOver(replicated.Failover{})
		cfg := d.cfg
		cfg.Store = d.link(replicated.Any)
		ctx, cancel := context.WithTimeout(d.ctx, 3*second)
		defer cancel()
		_, err := newGenerator(ctx, d.kind, cfg)
		d.wantError(err, firn.ErrStoreUnavailable, "grace")
		d.wantError(err, context.DeadlineExceeded)

		var h *holder
		if took := timed(func() { h = d.hold(cfg.Store) }); took < 7*second || took > 8100*ms {
			d.Errorf("the start took %v, with 7 s of the grace left", took)
		}
		if log, s := h.log.String(), h.Stats(); strings.Count(log, "grace") != 1 || s.StoreErrors > 0 {
			d.Errorf("%d store errors, and want the grace named once:\n%s", s.StoreErrors, log)
		}
	})
}

func TestStartsSpreadOverABoundedWindow(t *testing.T) {
	inBubble(t, "atomic", func(w *world) {
		store, used := replicated.New(replicated.Grace).Connect(replicated.Any, 0), map[int64]int{}
		for range 400 {
			p := w.start(firn.Config{Store: store})
			used[p.Stats().Workers[0]]++
			p.stop()
		}
		if len(used) < 50 || len(used) > 64 {
			w.Errorf("400 starts in a row used %d workers, want nearly 64", len(used))
		}
	})
}

func TestTheWatchEnds(t *testing.T) {
	inBubble(t, "atomic", func(w *world) {
		p := w.start(firn.Config{Store: replicated.New(replicated.Grace).Connect(replicated.Any, 0)})
		writesIn := func(d time.Duration) uint64 {
			before := p.Stats().StoreCalls
			time.Sleep(d)
			return (p.Stats().StoreCalls - before) / 2 // each follows a probe
		}
		if young, next := writesIn(17*second), writesIn(15*second); young != 8 || next > 2 {
			w.Errorf("%d renewals in the first 17 s and %d in the next 15, want 8 and up to 2", young, next)
		}
	})
}

func TestTheWatchLastsUntilTheReplicasHaveTheClaim(t *testing.T) {
	for _, guard := range []replicated.Guard{replicated.Slots, replicated.Hosts} {
		for _, age := range []time.Duration{0, 10 * time.Minute} { // of the holder, when the replica stops
			inDuel(t, guard, 5*time.Minute, func(d *duel) {
				f := replicated.Failover{Lag: 5 * time.Minute, Linger: 5 * time.Minute}
				if age == 0 {
					d.fail(f)
				}
				h := d.hold(d.link(replicated.Old))
				if time.Sleep(age); age > 0 {
					d.fail(f)
				}
				time.Sleep(f.Lag)
				d.rival(replicated.Next)
				d.wantUndisturbed(h, "is written again")
			})
		}
	}
}

func TestADeadStandbyStopsNoStart(t *testing.T) {
	inDuel(t, replicated.Slots, 2*second, func(d *duel) {
		d.Stop(true)
		var h *holder
		if took := timed(func() { h = d.hold(d.link(replicated.Any)) }); took > 0 {
			d.Errorf("the start took %v", took)
		}
		if d.wantUndisturbed(h, "written_off=node1"); h.Stats().ReplicasWrittenOff != 1 {
			d.Errorf("got %+v; want a replica written off", h.Stats())
		}
		d.Mend()
		if d.wantUndisturbed(h, "no replica is written off"); h.Stats().ReplicasWrittenOff != 0 {
			d.Errorf("got %+v; want no replica written off", h.Stats())
		}
	})
}

func TestARestoreIsNoLostRenewal(t *testing.T) {
	inDuel(t, replicated.Grace, time.Hour, func(d *duel) {
		h := d.hold(d.link(replicated.Old))
		time.Sleep(10 * time.Minute)
		d.FailOver(replicated.Failover{Lag: 5 * time.Minute})
		if time.Sleep(2 * time.Minute); h.Stats().LostWrites != 1 {
			d.Errorf("five minutes of renewals are lost, and not counted:\n%s", h.log.String())
		}
	})
}
