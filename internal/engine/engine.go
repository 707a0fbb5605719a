// Package engine is what both generators share. It stands between callers and the
// workers that package claim holds: it keeps a cursor over them in place, makes
// callers wait when that has nothing to give, and suits the number of workers to the
// load.
//
// Its goroutines are the clock's, the log's, a manager that asks for workers, and one
// that asks a witness about forward steps.
package engine

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.uber.org/atomic"
	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/claim"
	"github.com/firn-id/firn/internal/engine/cursor"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/internal/word"
)

// An Engine runs one generator.
type Engine struct {
	// cursor is never nil; it is sealed while no worker is held. It is replaced
	// under mu. Callers load it before they read the clock, so that they never
	// apply the time of one era to the cursor of the next.
	cursor atomic.Pointer[cursor.Cursor]
	Clock  *clock.Clock

	cfg     settings.Settings
	claimer *claim.Claimer
	log     *slog.Logger // writes through relay
	relay   *relay

	ctx     context.Context // ends with Close
	cancel  context.CancelFunc
	running sync.WaitGroup

	closeDone chan struct{} // closed once closeErr is set
	closeErr  error

	manage, stepped signal
	turn            chan struct{} // held by the one waiter that watches for a change; the others queue on it

	era      atomic.Uint32 // the clock's era that cursor belongs to; written under mu
	doubted  atomic.Bool   // a witness has been asked about the present forward step
	sampling atomic.Bool   // the manager is watching the load, or never will

	_                       cpu.CacheLinePad
	meter                   meter
	waits, workersLost      word.Uint64
	throttled               word.Uint64 // times that a caller found the rate used up
	stepsBack, stepsForward word.Uint64
	stepLogged, endLogged   atomic.Time

	mu struct {
		sync.Mutex
		held    []*holding    // the workers of cursor; all but the first are extras
		minTick int64         // where the next cursor starts at the earliest, so that IDs keep ascending
		changed chan struct{} // closed and replaced when a waiter may be able to go on
		vacancy vacancy       // why held is empty
		closed  bool

		stalled   bool      // a caller is waiting for extras
		growAfter time.Time // the end of the pause after an attempt to grow brought nothing

		room          *cursor.Cursor // for the next cursor, and never used so far
		retired       *cursor.Cursor // the cursor before this one, whose count may still be settling
		issued, shown uint64         // by the cursors before retired; the most that Stats has reported
	}
}

// A signal wakes a goroutine. Signals that it has not yet taken merge into one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns after a signal or, if d is positive, after d. It returns false
// once ctx has ended.
func (s signal) wait(ctx context.Context, d time.Duration) bool {
	var expired <-chan time.Time
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		expired = timer.C
	}
	select {
	case <-s:
	case <-expired:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// start leases a worker and starts the background work. ctx bounds the start only. first is
// room for a cursor. onTick, if not nil, is called once a period while the coarse clock runs.
func start(ctx context.Context, s settings.Settings, first *cursor.Cursor, onTick func(now int64)) (*Engine, error) {
	if err := s.CheckStore(); err != nil {
		return nil, err
	}
	if !cursor.CanShare(s.Spec) {
		s.MaxWorkers = 1
	}
	e := &Engine{
		cfg: s, relay: newRelay(), meter: newMeter(s.Period, s.Reading),
		manage: newSignal(), stepped: newSignal(), turn: make(chan struct{}, 1), closeDone: make(chan struct{}),
	}
	e.log = slog.New(relayed{s.Logger.Handler(), e.relay}).With("namespace", s.Namespace)
	go e.relay.run(s.Logger, e.closeDone)
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.cursor.Store(cursor.Sealed(s.Spec))
	e.sampling.Store(s.MaxWorkers == 1)
	e.mu.changed, e.mu.retired, e.mu.room = make(chan struct{}), e.Cursor(), first
	e.Clock = clock.New(clock.Options{
		Wall: s.Clock, Period: s.Period, Grain: s.Grain, OnRollback: s.OnRollback, MaxSkew: s.MaxSkew,
		OnStep: e.onStep, OnTick: onTick,
	})
	e.claimer = claim.New(s, e.Clock, e.log)

	err := e.checkTime(e.Clock.Read().Now)
	if err == nil {
		err = e.leaseFirst(func() (*claim.Holding, error) { return e.claimer.Start(ctx) })
	}
	if err != nil {
		_ = e.close(ctx) // it holds no worker
		return nil, err
	}
	e.running.Go(e.runManager)
	e.running.Go(e.runWitness)
	e.relay.flush(ctx, kv.LastCall(s.MaxWait))
	return e, nil
}

// Cursor returns the current cursor.
func (e *Engine) Cursor() *cursor.Cursor { return e.cursor.Load() }

// Contended reports whether a caller is waiting for IDs.
func (e *Engine) Contended() bool { return len(e.turn) > 0 }

// Close seals the cursor, gives the workers back and ends the goroutines, all
// within MaxWait.
func (e *Engine) Close() error { return e.close(context.Background()) }

// close waits for the log only until ctx ends.
func (e *Engine) close(ctx context.Context) error {
	e.mu.Lock()
	first := !e.mu.closed
	e.mu.closed = true
	held := e.mu.held
	e.reshapeLocked(nil)
	e.mu.Unlock()
	if first {
		deadline := kv.LastCall(e.cfg.MaxWait)
		if e.closeErr = e.shutDown(); e.closeErr == nil && len(held) > 0 {
			e.closeErr = held[0].Err()
		}
		e.relay.flush(ctx, deadline)
		close(e.closeDone)
	}
	<-e.closeDone
	return e.closeErr
}

func (e *Engine) shutDown() error {
	deadline := time.NewTimer(e.cfg.MaxWait)
	defer deadline.Stop()
	e.cancel()
	e.Clock.Close()

	done := make(chan struct{})
	go func() {
		e.running.Wait()
		e.claimer.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-deadline.C:
		return fmt.Errorf("%w: a store call outlasted its context; the workers become free when their marks pass", firn.ErrStoreUnavailable)
	}
}

// Stats describes the generator.
func (e *Engine) Stats() firn.Stats {
	r := e.Clock.Read()
	s := firn.Stats{
		ClockOffset: r.Offset, LayoutLeft: max(e.cfg.Spec.End().Sub(time.Unix(0, r.Now)), 0),
		Lead: e.lead(), Waits: e.waits.Load(), WorkersLost: e.workersLost.Load(),
		StepsBack: e.stepsBack.Load(), StepsForward: e.stepsForward.Load(),
	}
	e.claimer.AddStats(&s)
	e.mu.Lock()
	defer e.mu.Unlock()
	s.Issued = e.issuedLocked()
	for _, h := range e.mu.held {
		s.Workers = append(s.Workers, h.Worker())
	}
	if len(e.mu.held) > 0 {
		mark := e.mu.held[0].Reach()
		s.ReserveLeft = time.Duration(max(e.cfg.Spec.StartOf(e.cfg.Spec.TickOf(mark))-r.Now, 0))
	}
	return s
}

func (e *Engine) issuedLocked() uint64 {
	e.mu.shown = max(e.mu.shown, e.mu.issued+e.mu.retired.Issued()+e.Cursor().Issued())
	return e.mu.shown
}

// lead returns how far the cursor is ahead of the clock, which it reads second so
// that a delay between the two adds nothing.
func (e *Engine) lead() time.Duration {
	tick, open := e.Cursor().Tick()
	if !open {
		return 0
	}
	return time.Duration(max(e.cfg.Spec.StartOf(tick)-e.Clock.Read().Now, 0))
}

// every reports whether d has passed since it last returned true for last.
func every(last *atomic.Time, d time.Duration) bool {
	if time.Since(last.Load()) < d {
		return false
	}
	last.Store(time.Now())
	return true
}
