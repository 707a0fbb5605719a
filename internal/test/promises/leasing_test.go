package promises

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/faultstore"
)

func TestAStartLeavesASilentHoldersRecordAlone(t *testing.T) {
	for _, journalled := range []bool{false, true} {
		inBubbles(t, func(w *world) {
			cfg := firn.Config{Workers: "7", Reserve: 5 * time.Minute}
			if journalled {
				cfg.Journal = w.TempDir()
			}
			w.machine.Host = "a"
			p := w.start(cfg)
			time.Sleep(10 * time.Minute)
			if p.link.Set(faultstore.Down); journalled {
				p.stop()
			}
			time.Sleep(95 * time.Second)

			w.machine.Host = "b"
			w.start(firn.Config{Workers: "8"})
			w.machine.Host = "a"
			took := timed(func() {
				if p.link.Set(faultstore.Faults{}); journalled {
					p = w.start(cfg)
				}
			})
			for range 60 {
				p.next()
				time.Sleep(time.Second)
			}
			if s := p.Stats(); took > 0 || s.Waits > 0 || s.WorkersLost > 0 {
				w.Errorf("journalled %v: it was back after %v, with %+v", journalled, took, s)
			}
		})
	}
}

// A pickyStore fails or hangs the calls that a test chooses.
type pickyStore struct {
	firn.Store
	refuseWrites, hangOneList atomic.Bool
}

func (s *pickyStore) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	if s.refuseWrites.Load() {
		return false, errors.New("read only")
	}
	return s.Store.CompareAndSwap(ctx, key, old, new)
}

func (s *pickyStore) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	if s.hangOneList.Swap(false) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return s.Store.List(ctx, prefix)
}

func TestAStoreThatRefusesWritesIsDown(t *testing.T) {
	inBubbles(t, func(w *world) {
		store := &pickyStore{Store: w.store}
		p := w.start(firn.Config{Store: store})
		store.refuseWrites.Store(true)
		time.Sleep(10 * time.Second)
		w.wantError(p.Stats().LastStoreError, firn.ErrStoreUnavailable, "read only")
		store.refuseWrites.Store(false)
		if time.Sleep(2 * time.Second); p.Stats().LastStoreError != nil {
			w.Error("it stays down")
		}
	})
}

func TestAHungCallForExtrasDoesNotHoldUpTheFirstWorker(t *testing.T) {
	inBubble(t, "cached", func(w *world) {
		store := &pickyStore{Store: w.store}
		p := w.start(firn.Config{Store: store, Layout: bubbleLayout("time=41,worker=6,seq=3"), OnRollback: firn.Switch})
		store.hangOneList.Store(true)
		if p.load(60, 300*ms); store.hangOneList.Load() {
			w.Fatal("it has not asked for extras")
		}
		p.step(-time.Minute)
		if took := timed(func() { p.next() }); took > 0 {
			w.Errorf("the new worker came after %v", took)
		}
	})
}

func TestAFullPoolLongAfterASwitchIsNoRollback(t *testing.T) {
	inBubbles(t, func(w *world) {
		p := w.start(firn.Config{Workers: "0-1", OnRollback: firn.Switch})
		p.step(-5 * time.Second)
		p.next()
		p.link.Set(faultstore.Down)
		time.Sleep(time.Hour)
		for range 2 {
			w.start(firn.Config{Workers: "0-1"})
		}
		p.link.Set(faultstore.Faults{})
		time.Sleep(time.Minute)
		if p.fails(firn.ErrNoWorker); errors.Is(p.Err(), firn.ErrClockRollback) {
			w.Error(p.Err())
		}
	})
}

// A slowClock is a store that takes 600 ms to tell a process's wall clock.
type slowClock struct {
	firn.Store
	shift *atomic.Int64
}

func (s slowClock) Now(ctx context.Context) (time.Time, error) {
	select {
	case <-time.After(600 * ms):
		return time.Now().Add(time.Duration(s.shift.Load())), nil
	case <-ctx.Done():
		return time.Time{}, ctx.Err()
	}
}

func TestASlowWitnessIsHeard(t *testing.T) {
	inBubbles(t, func(w *world) {
		store := slowClock{w.store, new(atomic.Int64)}
		p := w.start(firn.Config{Store: store})
		store.shift.Store(int64(8 * time.Hour))
		p.step(8 * time.Hour)
		if age := -p.nextParts().Time.Sub(p.wall()); age > 2*ms {
			w.Errorf("the ID is %v old", age)
		}
	})
}

func TestCrashesLeaveABoundedNumberOfRecords(t *testing.T) {
	inBubble(t, "atomic", func(w *world) {
		for range 700 {
			w.start(firn.Config{Layout: bubbleLayout("time=31,worker=22,seq=10,tick=1s"), MaxSkew: -1}).crash()
			time.Sleep(time.Second)
		}
		records, err := w.store.List(w.Context(), "default/workers/")
		if len(records) > 512 || err != nil {
			w.Errorf("%d records (%v)", len(records), err)
		}
	})
}

// On real time, since a bubble's stands still while any goroutine can run.
func TestAFixedWorkerReservesEnoughToOutlastACrowd(t *testing.T) {
	var stop atomic.Bool
	var crowd sync.WaitGroup
	defer crowd.Wait()
	defer stop.Store(true)
	for range 1000 * runtime.GOMAXPROCS(0) {
		crowd.Go(func() {
			for !stop.Load() {
				runtime.Gosched()
			}
		})
	}
	onTheSystemClock(t, firn.Config{Workers: "7"}, func(w *world, gen generator) {
		// One turn of them all would take this long if none gave way.
		if left := gen.Stats().ReserveLeft; left < 20*time.Second {
			w.Errorf("it has reserved %v", left)
		}
	})
}

// A dawdler holds up whoever is about to warn, once it is slow.
type dawdler struct {
	slog.Handler
	slow *atomic.Bool
}

func (d dawdler) WithAttrs([]slog.Attr) slog.Handler { return d }

func (d dawdler) Enabled(_ context.Context, level slog.Level) bool {
	if level == slog.LevelWarn && d.slow.Swap(false) {
		time.Sleep(time.Minute)
	}
	return false
}

// A renewal has found the worker taken, and is held up before it can tell the generator.
func TestACallerWhoMeetsTheLossOfAWorkerGetsAKnownError(t *testing.T) {
	inBubbles(t, func(w *world) {
		log := dawdler{slog.DiscardHandler, new(atomic.Bool)}
		p := w.start(firn.Config{Workers: "7", Reserve: time.Second, Logger: slog.New(log)})
		p.link.Set(faultstore.Down)
		time.Sleep(time.Minute)
		w.start(firn.Config{Workers: "7"})
		log.slow.Store(true)
		p.link.Set(faultstore.Faults{})
		_, err := p.Next()
		w.wantError(err, firn.ErrStoreUnavailable, "a new worker")
		time.Sleep(time.Minute)
		p.fails(firn.ErrNoWorker)
	})
}
