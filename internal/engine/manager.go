package engine

import (
	"time"

	"github.com/firn-id/firn/internal/reserve"
)

// A vacancy is a time without a worker.
type vacancy struct {
	since time.Time
	left  []int64 // the worker held before, which is leased again only as a last resort
	err   error   // why the search for another has not succeeded so far
}

func (e *Engine) setVacancyError(err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.mu.vacancy.err = err
}

// runManager replaces a lost worker, and leases and returns extras.
func (e *Engine) runManager() {
	var load loadWatch
	var wait time.Duration
	for backoff := minBackoff; e.manage.wait(e.ctx, wait); {
		e.mu.Lock()
		vacant, space := len(e.mu.held) == 0, e.mu.space
		closed, reported := e.mu.closed, e.mu.vacancy.err != nil
		e.mu.Unlock()
		if closed {
			return
		}
		if !vacant {
			wait, backoff = e.adapt(&load), minBackoff
			continue
		}
		err := e.leaseAgain(space)
		if err != nil && e.ctx.Err() == nil {
			e.setVacancyError(err)
			if !reported {
				e.log.Error("firn: holding no worker; trying on", "error", err)
			}
			_ = reserve.Sleep(e.ctx, minBackoff) // the loop notices Close
		}
		wait, backoff = reserve.Jitter(backoff), min(2*backoff, maxBackoff)
	}
}

// leaseAgain takes a new first worker. It asks no witness: the clock has passed
// one at the start, and at each large step since.
func (e *Engine) leaseAgain(space *reserve.Space) error {
	space, err := space.Refresh(e.ctx)
	if err != nil {
		return err
	}
	if err := e.enter(space); err != nil {
		return err
	}
	req := e.request()
	if e.journal != nil {
		if resumed, err := e.resume(e.ctx, space, req); resumed || err != nil {
			return err
		}
	}
	records, err := space.Records(e.ctx)
	if err != nil {
		return err
	}
	return e.leaseFirst(e.ctx, space, req, records, true)
}
