package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/internal/workers"
	"github.com/firn-id/firn/store/filestore"
)

// startAttempts is how often a start is tried when the store fails.
const startAttempts = 5

// start leases the first worker.
func (e *Engine) start(ctx context.Context) (err error) {
	if err := e.checkTime(e.Clock.Read().Now); err != nil {
		return err
	}
	var local *filestore.Store
	if e.Journal != "" {
		if local, err = filestore.Open(e.Journal); err != nil {
			return fmt.Errorf("firn: journal: %w", err)
		}
	}

	// A store that is only slow gets the caller's whole deadline, unless there
	// is a journal to fall back on.
	_, patient := ctx.Deadline()
	patient = patient && local == nil
	began := time.Now()
	for attempt, pause := 1, 10*time.Millisecond; ; attempt, pause = attempt+1, 2*pause {
		if err = e.startOnline(ctx, local); !errors.Is(err, firn.ErrStoreUnavailable) {
			return err
		}
		if attempt == startAttempts || !patient && time.Since(began) >= e.MaxWait || reserve.Sleep(ctx, reserve.Jitter(pause)) != nil {
			break
		}
	}
	if local == nil || ctx.Err() != nil {
		return err
	}
	if offlineErr := e.startOffline(ctx, local); offlineErr != nil {
		return fmt.Errorf("%w; and the journal has no reservation to go on with: %s", err, offlineErr.Error())
	}
	e.log.Warn("firn: started from the journal, because the store is failing", "error", err)
	return nil
}

func (e *Engine) startOnline(ctx context.Context, local *filestore.Store) error {
	first := ctx
	if local != nil { // a silent store must leave time to go on without it
		var cancel context.CancelFunc
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < 2*e.MaxWait {
			first, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		} else {
			first, cancel = context.WithTimeout(ctx, e.MaxWait)
		}
		defer cancel()
	}
	space, err := reserve.Open(first, e.client, e.Namespace, e.Spec, e.MustExist)
	if err != nil {
		return err
	}
	if space.Created {
		e.log.Warn("firn: created a namespace", "layout", e.Spec.String())
	}
	if err := e.enter(space); err != nil {
		return err
	}
	records, err := space.Vet(ctx, e.terms, e.MaxSkew)
	if err != nil {
		return err
	}
	req := e.request()
	if local != nil {
		if e.journal, err = reserve.StartJournal(ctx, local, space); err != nil {
			return fmt.Errorf("firn: journal: %w", err)
		}
		if resumed, err := e.resume(ctx, space, req); resumed || err != nil {
			return err
		}
	}
	return e.leaseFirst(ctx, space, req, records, false)
}

// resume goes on with a grant from the journal, if the store shows that it is
// still good.
func (e *Engine) resume(ctx context.Context, space *reserve.Space, req reserve.Request) (bool, error) {
	for {
		era := e.Clock.Read().Era
		grant, entry, err := e.journal.Resume(ctx, space, req, false)
		if errors.Is(err, firn.ErrNoWorker) && ctx.Err() == nil {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		if err = grant.Renew(ctx); err == nil {
			e.install(era, newHolding(grant, entry))
			return true, nil
		}
		if err := errors.Join(e.release(grant, grant.Start), e.release(entry, entry.Start)); err != nil {
			return false, err
		}
		if !errors.Is(err, reserve.ErrTaken) {
			return false, err
		}
	}
}

func (e *Engine) startOffline(ctx context.Context, local *filestore.Store) error {
	journal, space, err := reserve.ReadJournal(ctx, local, e.client, e.Namespace, e.Spec)
	if err != nil {
		return err
	}
	if err := e.enter(space); err != nil {
		return err
	}
	era := e.Clock.Read().Era
	grant, entry, err := journal.Resume(ctx, space, e.request(), true)
	if err != nil {
		return err
	}
	e.journal = journal
	h := newHolding(grant, entry)
	h.grants[0].renew.send()
	e.install(era, h)
	return nil
}

// enter adopts the namespace as just read. The first call settles Reserve.
func (e *Engine) enter(space *reserve.Space) error {
	allowed := space.Pool.Intersect(e.wanted)
	if allowed.Len() == 0 {
		return fmt.Errorf("%w: the pool of namespace %s is %.80s and has none of %.80s; ask for workers in it, or widen it with 'firn init --workers'",
			firn.ErrNoWorker, e.Namespace, space.Pool, e.wanted)
	}
	first := e.Spec.TimeOf(space.FirstTick())
	if canStart := first.Add(-e.MaxLead); canStart.After(time.Unix(0, e.Clock.Read().Now)) && space.Floor > 0 {
		return fmt.Errorf("%w: the floor %d of namespace %s is still in the future; firn can start at %s",
			firn.ErrTimeOutOfRange, space.Floor, e.Namespace, format(canStart))
	}
	if e.terms.Reserve == 0 {
		e.terms.Reserve = 5 * time.Minute
		if allowed.Len() == 1 && e.Journal == "" {
			e.terms.Reserve = 2 * time.Second
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.mu.space, e.mu.allowed = space, allowed
	return nil
}

// request returns a request for the first worker.
func (e *Engine) request() reserve.Request {
	var once sync.Once
	e.mu.Lock()
	defer e.mu.Unlock()
	return reserve.Request{
		Terms: e.terms, Allowed: e.mu.allowed, Avoid: workers.Of(e.mu.vacancy.left...),
		OnWait: func(why error) {
			e.setVacancyError(why)
			once.Do(func() { e.log.Warn("firn: waiting for a worker", "reason", why) })
		},
	}
}

// leaseFirst takes a worker from the store and makes it the only one held. With
// persist it outwaits a failing journal, since each new try would tie up a worker.
func (e *Engine) leaseFirst(ctx context.Context, space *reserve.Space, req reserve.Request, records reserve.Records, persist bool) error {
	era := e.Clock.Read().Era
	grant, err := space.Acquire(ctx, req, records)
	if err != nil {
		return err
	}
	if e.journal == nil {
		e.install(era, newHolding(grant))
		return nil
	}
	for {
		entry, err := e.journal.Enter(ctx, grant)
		if err == nil {
			e.install(era, newHolding(grant, entry))
			return nil
		}
		err = fmt.Errorf("firn: journal: %w", err)
		if e.setVacancyError(err); !persist || reserve.Sleep(ctx, maxBackoff) != nil {
			return err
		}
	}
}
