// Package claim is how a process comes by a worker and keeps it: the choice of the
// worker, the witness of the clock, the journal and the renewals. None of it is
// needed for IDs to be unique; that is package reserve's.
package claim

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"go.uber.org/atomic"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/internal/workers"
)

// startAttempts is how often a start is tried when the store fails.
const startAttempts = 5

// A Claimer gets holdings for one generator. Start, Replace and Extras are for one
// goroutine at a time; the other methods are for anybody, once Start has succeeded.
type Claimer struct {
	settings settings.Settings
	writer   reserve.Writer
	log      *slog.Logger
	client   *kv.Client
	journal  *journal // nil without Config.Journal
	waiting  string   // what the log last said of the present search for a worker

	view     atomic.Pointer[view]
	forsaken atomic.Pointer[[]*Holding] // by the latest Forsake
	running  sync.WaitGroup             // the give-backs
}

// A view is the namespace as it was last read, and what follows from it.
type view struct {
	*reserve.Space
	allowed workers.Set
	reserve time.Duration // with its default filled in
}

// New returns a claimer that has not yet called the store.
func New(s settings.Settings, clk *clock.Clock, log *slog.Logger) *Claimer {
	return &Claimer{
		settings: s, log: log, client: kv.NewClient(s.Store),
		writer: reserve.Writer{Holder: reserve.ThisProcess(s.Host), Clock: clk, MaxLead: s.MaxLead, MaxAge: s.MaxAge, Logger: log},
	}
}

// AddStats fills in the store's part of s.
func (c *Claimer) AddStats(s *firn.Stats) { c.client.AddStats(s) }

// FirstTick returns the first tick whose IDs all lie above the namespace's floor.
func (c *Claimer) FirstTick() int64 { return c.view.Load().FirstTick() }

// Wait returns once every holding that has been released is given back.
func (c *Claimer) Wait() { c.running.Wait() }

func (c *Claimer) now() int64 { return c.writer.Clock.Read().Now }

// A request asks for a first worker.
type request struct {
	starting bool            // the generator has had none yet
	avoid    workers.Set     // is taken only when no other worker is free
	onWait   func(why error) // is told each time that it has to wait
}

func (c *Claimer) newRequest(starting bool, avoid workers.Set, onWait func(error)) request {
	return request{starting: starting, avoid: avoid, onWait: func(why error) {
		onWait(why)
		line := "firn: waiting for a worker"
		if kv.IsNotYet(why) || kv.IsFailingOver(why) {
			line = "firn: waiting for the store to take claims"
		}
		if line != c.waiting {
			c.waiting = line
			c.log.Warn(line, "reason", why)
		}
	}}
}

// Start gets a generator's first worker.
func (c *Claimer) Start(ctx context.Context) (h *Holding, err error) {
	if c.journal, err = c.openJournal(); err != nil {
		return nil, err
	}
	defer func() { c.waiting = "" }()
	return c.first(ctx, c.newRequest(true, workers.Set{}, func(error) {}))
}

// Replace gets a worker for a generator that has lost the one it had. It tells
// onWait each time that it has to wait.
func (c *Claimer) Replace(ctx context.Context, had int64, onWait func(why error)) (*Holding, error) {
	h, err := c.first(ctx, c.newRequest(false, workers.Of(had), onWait))
	if err == nil {
		c.waiting = ""
	}
	return h, err
}

// first gets a worker from the store or, if that fails, from the journal alone.
func (c *Claimer) first(ctx context.Context, req request) (*Holding, error) {
	// A store that is only slow gets the caller's whole deadline, unless there is a
	// journal to fall back on.
	_, patient := ctx.Deadline()
	patient = patient && c.journal == nil
	began := time.Now()
	h, err := c.sitOut(ctx, req)
	for tries := 1; req.starting && storeFailed(err) && !c.passes(err) && tries < startAttempts; tries++ {
		if !patient && time.Since(began) >= c.settings.MaxWait || kv.Sleep(ctx, kv.Backoff(tries-1, kv.AfterFailure/2)) != nil {
			break
		}
		h, err = c.sitOut(ctx, req)
	}
	if !storeFailed(err) || c.journal == nil || ctx.Err() != nil {
		return h, err
	}

	h, offlineErr := c.journal.offline(ctx, req)
	if offlineErr != nil {
		return nil, fmt.Errorf("%w; and the journal has no reservation to go on with: %s", err, offlineErr.Error())
	}
	c.log.Warn("firn: started from the journal, because the store is failing", "error", err)
	return h, nil
}

func storeFailed(err error) bool {
	return errors.Is(err, firn.ErrStoreUnavailable) && !journalFailed(err)
}

// passes reports whether to wait: while the store holds claims back and, with no journal to
// go on from, while it fails over.
func (c *Claimer) passes(err error) bool {
	return kv.IsNotYet(err) || kv.IsFailingOver(err) && c.journal == nil
}

// sitOut is online, tried again for as long as what is in the way passes by itself.
func (c *Claimer) sitOut(ctx context.Context, req request) (*Holding, error) {
	var why error
	for tries, began := 0, time.Now(); ; tries++ {
		h, err := c.online(ctx, req)
		switch {
		case why != nil && err != nil && ctx.Err() != nil:
			return nil, fmt.Errorf("%w: %w", why, ctx.Err())
		case !c.passes(err) || time.Since(began) > minPatience:
			return h, err
		}
		why = err
		req.onWait(why)
		_ = kv.Sleep(ctx, kv.MinPause+kv.Backoff(tries, kv.AfterFailure)) // the next try notices
	}
}

// online is the sequence of a start: read the namespace, ask a witness, go on with
// what the journal has, or else take a worker and tell the journal.
func (c *Claimer) online(ctx context.Context, req request) (*Holding, error) {
	v, err := c.readNamespace(ctx, req)
	if err != nil {
		return nil, err
	}
	var records reserve.Records
	if req.starting { // later, the clock has passed a witness at the start and at each large step
		records, err = c.vet(ctx, v)
	} else {
		records, err = v.Records(ctx)
	}
	if err != nil {
		return nil, err
	}
	if c.journal != nil {
		if h, err := c.journal.resumeOnline(ctx, v, req); h != nil || err != nil {
			return h, err
		}
	}

	_, upper := v.allowed.Halves()
	choice := c.choose(v.Space, v.allowed, req)
	if c.journal != nil && !req.starting {
		choice.patience = c.journal.patience()
	}
	writer := c.writer
	writer.Shares = c.journal != nil
	k, err := choice.acquire(ctx, records, func(worker int64, from *reserve.Record) *keeper {
		return c.newKeeper(v.NewGrant(writer, worker, from), firstHorizon(worker, upper), v.reserve)
	})
	if err != nil {
		return nil, err
	}
	if c.journal != nil {
		return c.journal.enter(ctx, v, k, req)
	}
	return c.newHolding(k), nil
}

func (c *Claimer) readNamespace(ctx context.Context, req request) (*view, error) {
	s := &c.settings
	if !req.starting {
		space, err := c.view.Load().Refresh(ctx)
		if err != nil {
			return nil, err
		}
		return c.adopt(space)
	}
	if c.journal != nil { // a silent store must leave time to go on without it
		limit := s.MaxWait
		if deadline, ok := ctx.Deadline(); ok {
			limit = min(limit, time.Until(deadline)/2)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	space, err := reserve.Open(ctx, c.client, s.Namespace, s.Spec, s.MustExist)
	if err != nil {
		return nil, err
	}
	if space.Created {
		c.log.Warn("firn: created a namespace", "layout", s.Spec.String())
	}
	return c.adopt(space)
}

// adopt goes by a namespace from now on. The first call settles Reserve.
func (c *Claimer) adopt(space *reserve.Space) (*view, error) {
	s := &c.settings
	v := &view{Space: space, allowed: space.Pool.Intersect(s.Workers), reserve: s.Reserve}
	if v.allowed.Len() == 0 {
		return nil, fmt.Errorf("%w: the pool of namespace %s is %.80s and has none of %.80s; ask for workers in it, or widen it with 'firn init --workers'",
			firn.ErrNoWorker, s.Namespace, space.Pool, s.Workers)
	}
	if canStart := s.Spec.TimeOf(space.FirstTick()).Add(-s.MaxLead); space.Floor > 0 && canStart.After(time.Unix(0, c.now())) {
		return nil, fmt.Errorf("%w: the floor %d of namespace %s is still in the future; firn can start at %s",
			firn.ErrTimeOutOfRange, space.Floor, s.Namespace, canStart.UTC().Format(time.RFC3339Nano))
	}
	switch earlier := c.view.Load(); {
	case earlier != nil:
		v.reserve = earlier.reserve
	case v.reserve != 0:
	case v.allowed.Len() == 1 && c.journal == nil:
		v.reserve = 2 * time.Second
	default:
		v.reserve = 5 * time.Minute
	}
	c.view.Store(v)
	return v, nil
}
