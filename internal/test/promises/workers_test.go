package promises

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/claim"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/reserve"
)

var eightWorkers = firn.Config{Layout: bubbleLayout("js")}

func TestSameWorkerNumberTwice(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg := firn.Config{Workers: "7"}
		first := w.start(cfg)
		first.fill(10_000)
		if took := timed(func() { w.refused(cfg, 0, firn.ErrNoWorker, "worker 7", fmt.Sprint("pid ", os.Getpid()), "alive") }); took > time.Second {
			w.Errorf("it took %v to notice the live holder", took)
		}
		first.fill(10_000)
		first.crash()
		if took := timed(func() { w.start(cfg).fill(10_000) }); took < 2*time.Second || took > 3*time.Second+ms {
			w.Errorf("waited %v for the dead holder's mark", took)
		}
	})
}

func TestContextBoundsTheStartOnly(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg := firn.Config{Workers: "7", Layout: bubbleLayout("twitter"), Store: w.store, Logger: quiet}
		ctx, cancel := context.WithTimeout(w.Context(), 100*ms)
		defer cancel()
		gen, err := newGenerator(ctx, w.kind, cfg)
		if err != nil {
			w.Fatal(err)
		}
		defer gen.Close()
		_, err = newGenerator(ctx, w.kind, cfg)
		w.wantError(err, firn.ErrNoWorker)
		w.wantError(err, context.DeadlineExceeded)
		time.Sleep(time.Minute)
		if _, err := gen.Next(); err != nil {
			w.Error(err)
		}
	})
}

func TestAGeneratorForEveryIDWithClose(t *testing.T) {
	inBubbles(t, func(w *world) {
		used := map[int64]bool{}
		for range rounds(5000) {
			p := w.start(eightWorkers)
			used[p.nextParts().Worker] = true
			p.stop()
		}
		if len(used) > 4 { // the lower half
			w.Errorf("clean restarts used the workers %v", used)
		}
	})
}

// All these generators also share a pid, a host and its addresses, as containers may.
func TestAGeneratorForEveryIDWithoutClose(t *testing.T) {
	inBubbles(t, func(w *world) {
		used := map[int64]bool{}
		for range 8 {
			used[w.start(eightWorkers).nextParts().Worker] = true
		}
		if len(used) != 8 {
			w.Errorf("8 generators got the workers %v", used)
		}
		w.refused(eightWorkers, 0, firn.ErrNoWorker, "this process holds 8", "Close")
	})
}

func TestACrashLoopDoesNotUseUpThePool(t *testing.T) {
	inBubbles(t, func(w *world) {
		for range rounds(300) {
			var p *process
			if took := timed(func() { p = w.start(eightWorkers) }); took > 7*time.Second {
				w.Fatalf("a start took %v", took)
			}
			p.fill(2000)
			p.crash()
			time.Sleep(100 * ms)
		}
	})
}

func TestBorrowedTimeIsNotIssuedAgainAfterAKill(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg := firn.Config{Layout: bubbleLayout("time=41,worker=3,seq=6"), Workers: "3"}
		var last firn.ID
		for _, shift := range []time.Duration{0, 0, -900 * ms, -20 * time.Second} {
			p := w.startAt(cfg, shift)
			ids := p.fill(60_000) // nearly a second's worth
			if ids[0] <= last {
				w.Errorf("started at %d after %d", ids[0], last)
			}
			last = ids[len(ids)-1]
			p.crash()
		}
		w.refused(cfg, -time.Hour, firn.ErrNoWorker, "clock")
	})
}

func TestBadSettingsAreRefusedAtTheStart(t *testing.T) {
	inBubbles(t, func(w *world) {
		for word, cfg := range map[string]firn.Config{
			"holds 0 to 1023": {Workers: "1024"},
			"rising range":    {Workers: "9-3"},
			"namespace":       {Namespace: "Orders/eu"},
			"MaxLead":         {MaxLead: -1},
			"MaxAge":          {MaxAge: 50},
			"MaxWait":         {MaxWait: 1<<63 - 1},
			"Reserve":         {Reserve: 300},
			"MaxWorkers":      {MaxWorkers: -1},
			"RingSize":        {RingSize: 1 << 30},
			"OnRollback":      {OnRollback: 9},
		} {
			w.refused(cfg, 0, nil, word)
		}
		_, err := newGenerator(w.Context(), w.kind, firn.Config{})
		w.wantError(err, nil, "Store is required")
		w.refused(firn.Config{MustExist: true}, 0, firn.ErrNoNamespace, "firn init")
		if keys, _ := w.store.List(w.Context(), ""); len(keys) > 0 {
			w.Errorf("refused starts wrote %d records", len(keys))
		}
	})
}

func TestWrongEpochs(t *testing.T) {
	inBubbles(t, func(w *world) {
		w.refused(firn.Config{Layout: mustLayout("twitter,epoch=2001-01-01")}, 0, firn.ErrTimeOutOfRange, "in the future")
		_, err := firn.ParseLayout("twitter,epoch=1577836800")
		w.wantError(err, nil, "seconds")
		first := w.start(firn.Config{})
		first.wantLog("created a namespace")
		first.wantLog("leased a worker")
		w.refused(firn.Config{Layout: mustLayout("twitter,epoch=1998-01-01")}, 0, firn.ErrLayoutMismatch, "epoch=915148800000")
		w.start(firn.Config{Layout: bubbleLayout("time=41,datacenter=5,worker=5,seq=12")}).next() // the same bits
	})
}

func TestTheTimeFieldRunsOut(t *testing.T) {
	for _, spec := range []string{"time=35,worker=10,seq=12", "time=36,worker=12,seq=16", "time=36,seq=28"} {
		inBubbles(t, func(w *world) {
			cfg := firn.Config{Layout: bubbleLayout(spec)} // ends in February 2000
			left := time.Until(layout.Of(cfg.Layout).End())
			p := w.startAt(cfg, left-time.Second)
			p.wantLog("nearly used up")
			if got := p.Stats().LayoutLeft; got != time.Second {
				w.Errorf("LayoutLeft = %v", got)
			}
			time.Sleep(time.Second - ms)
			p.wantTime(p.wall())
			time.Sleep(ms)
			p.fails(firn.ErrTimeOutOfRange, "ran out")
			p.stop()
			w.refused(cfg, left, firn.ErrTimeOutOfRange, "ran out", "twitter")
		})
	}
}

func TestPoolAndFloor(t *testing.T) {
	inBubbles(t, func(w *world) {
		spec := layout.Of(bubbleLayout("twitter"))
		floor := spec.Compose(spec.TickAt(time.Now().Add(time.Hour).UnixNano()), 1023, 4095)
		set := func(s reserve.Setup) error { _, err := reserve.Init(w.Context(), w.store, "", s); return err }
		if err := set(reserve.Setup{Layout: spec, Pool: "600-603", Floor: floor}); err != nil {
			w.Fatal(err)
		}
		w.wantError(set(reserve.Setup{Pool: "600-601"}), nil, "only widen")
		w.wantError(set(reserve.Setup{Floor: 5}), nil, "only rise")
		w.wantError(set(reserve.Setup{Layout: layout.Default}), firn.ErrLayoutMismatch)
		w.refused(firn.Config{}, 0, firn.ErrTimeOutOfRange, "can start at 2000-01-01T00:59:59.001Z")

		time.Sleep(time.Hour - 500*ms)
		w.refused(firn.Config{Workers: "5"}, 0, firn.ErrNoWorker, "600-603")
		p := w.start(firn.Config{MustExist: true})
		if id := p.next(); int64(id) <= floor || p.layout.Decode(id).Worker/2 != 300 {
			w.Errorf("issued %+v", p.layout.Decode(id))
		}
		if err := set(reserve.Setup{Pool: "5,600-603"}); err != nil {
			w.Fatal(err)
		}
		w.start(firn.Config{Workers: "5"}).next()
	})
}

func TestInspect(t *testing.T) {
	inBubbles(t, func(w *world) {
		w.start(firn.Config{Workers: "1"})
		w.start(firn.Config{Workers: "2"}).stop()
		w.startAt(firn.Config{Workers: "3", MaxSkew: -1}, 24*time.Hour).crash()
		w.start(firn.Config{Workers: "4-5", Reserve: time.Hour})
		time.Sleep(2 * time.Hour)
		if taken := w.wantStates("[held free future held]"); taken != 3 {
			w.Errorf("%d are taken", taken)
		}
	})
}

// wantStates checks the state of each worker, and returns how many are taken.
func (w *world) wantStates(want string) int64 {
	w.Helper()
	report, err := claim.Inspect(w.Context(), w.store, "")
	var states []claim.State
	for _, worker := range report.Workers {
		states = append(states, worker.State)
	}
	if got := fmt.Sprint(states); got != want || err != nil {
		w.Errorf("the workers are %s, want %s (%v)", got, want, err)
	}
	return report.Taken
}
