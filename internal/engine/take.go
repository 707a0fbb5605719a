package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/cursor"
)

// TryTake issues from 1 to n IDs by the coarse clock. It never waits, and fails
// whenever Take has more to do.
func (e *Engine) TryTake(n int64) (cursor.Run, bool) {
	lease := e.Lease()
	now := e.Clock.Coarse()
	if now == clock.Parked {
		return cursor.Run{}, false
	}
	run, refusal := lease.Take(now, n)
	if refusal != cursor.Granted {
		return run, false
	}
	e.notePressure(run.Start, now)
	return run, true
}

// Take issues from 1 to n IDs by the exact clock, waiting up to MaxWait. After a
// wait it calls served, unless that is nil, and returns an empty run if that
// reports that the caller has found an ID elsewhere.
func (e *Engine) Take(ctx context.Context, n int64, served func() bool) (cursor.Run, error) {
	run, ob := e.attempt(n)
	if ob.kind != none {
		return e.await(ctx, n, served, ob)
	}
	if e.calls.Busy(run.Now) {
		e.Clock.Wake()
	}
	return run, nil
}

// attempt is one try of Take. It never waits.
func (e *Engine) attempt(n int64) (cursor.Run, obstacle) {
	for {
		if e.ctx.Err() != nil {
			return cursor.Run{}, obstacle{kind: closed}
		}
		lease := e.Lease()
		r := e.Clock.Read()
		e.enterEra(r.Era)
		switch {
		case r.Offset > 0 && e.OnRollback != firn.Continue:
			return cursor.Run{}, obstacle{kind: rollback, lasts: r.Offset}
		case r.Offset < 0 && !e.doubted.Load() && n > 0:
			return cursor.Run{}, obstacle{kind: doubt}
		}

		run, refusal := lease.Take(r.Now, n)
		switch refusal {
		case cursor.Granted:
			e.notePressure(run.Start, r.Now)
			return run, obstacle{}
		case cursor.OutOfRange:
			return run, obstacle{kind: outOfRange, now: r.Now}
		case cursor.Ahead:
			if n > 0 {
				e.throttled.Inc()
				e.notePressure(run.Start, r.Now)
			}
			return run, obstacle{kind: busy, lasts: time.Duration(run.Start-r.Now) - e.MaxLead}
		}
		if ob := e.relieve(lease, run.Tick); ob.kind != none {
			return run, ob
		}
	}
}

// relieve deals with a lease that is sealed or has not reserved tick. It returns
// no obstacle if another attempt is worth making at once.
func (e *Engine) relieve(lease *cursor.Lease, tick int64) obstacle {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.mu.closed:
		return obstacle{kind: closed}
	case lease != e.Lease() || len(e.mu.held) > 0 && tick < lease.Limit():
		return obstacle{}
	case len(e.mu.held) == 0:
		v := e.mu.vacancy
		if v.err != nil {
			e.manage.send()
		}
		return obstacle{kind: vacant, cause: v.err, hopeless: v.err != nil || time.Since(v.since) > e.MaxWait}
	}

	// Extras that have run out are dropped, so that they do not hold up the rest.
	first, covered := e.mu.held[0], e.mu.held[:1:1]
	for _, h := range e.mu.held[1:] {
		if tick < e.Spec.TickOf(h.mark()) {
			covered = append(covered, h)
		}
	}
	if len(covered) < len(e.mu.held) {
		e.reshapeLocked(covered, letLapse)
		return obstacle{}
	}
	ob := obstacle{kind: unreserved}
	for _, g := range first.grants {
		if tick >= e.Spec.TickOf(g.Mark()) {
			g.renew.send()
			ob.cause, ob.hopeless = g.failure, g.failure != nil || time.Now().After(g.lasts)
		}
	}
	return ob
}

// await waits for ob to pass. Waiters take turns, so that none starves and only
// one at a time wakes for each change.
func (e *Engine) await(ctx context.Context, n int64, served func() bool, ob obstacle) (cursor.Run, error) {
	if e.final(ob, e.MaxWait) {
		return cursor.Run{}, e.explain(ob)
	}
	e.waits.Inc()
	deadline := time.Now().Add(e.MaxWait)
	timer := time.NewTimer(e.MaxWait)
	defer timer.Stop()
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-timer.C:
	case <-e.ctx.Done():
	case <-ctx.Done():
		return cursor.Run{}, e.gaveUp(ctx, ob)
	}

	for {
		e.mu.Lock()
		changed := e.mu.changed
		e.mu.Unlock()
		if served != nil && served() {
			return cursor.Run{}, nil
		}
		run, ob := e.attempt(n)
		if ob.kind == none {
			if n > 1 {
				e.Clock.Wake() // it may have parked meanwhile, and a block is of no use then
			}
			return run, nil
		}
		left := time.Until(deadline)
		if ob.lasts == 0 {
			left -= e.MaxWait / 16 // so that the error too arrives within MaxWait
		}
		if left <= 0 || e.final(ob, left) {
			return cursor.Run{}, e.explain(ob)
		}
		if ob.lasts > 0 {
			left = min(ob.lasts, minBackoff) // the wall clock may step again meanwhile
		} else {
			left = min(left, 2*minBackoff) // each attempt spurs the background on
		}
		timer.Reset(left)
		select {
		case <-changed:
		case <-timer.C:
		case <-ctx.Done():
			return cursor.Run{}, e.gaveUp(ctx, ob)
		}
	}
}

func (e *Engine) gaveUp(ctx context.Context, ob obstacle) error {
	return fmt.Errorf("%w: %w", e.explain(ob), ctx.Err())
}

// Err says without waiting why Take would fail now.
func (e *Engine) Err() error {
	if _, ob := e.attempt(0); ob.kind != none && (ob.hopeless || e.final(ob, e.MaxWait)) {
		return e.explain(ob)
	}
	return nil
}
