package engine

import (
	"context"
	"errors"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/engine/cursor"
	"github.com/firn-id/firn/internal/inline"
	"github.com/firn-id/firn/internal/reserve"
)

// Now returns the exact time at which to take from a cursor that was loaded before
// the call. It returns false if the clock stands in the way or the cursor has ended,
// which Take then deals with. It also advances the coarse clock if that is overdue,
// as happens when every processor is busy.
func (e *Engine) Now(cur *cursor.Cursor) (int64, bool) {
	return inline.Call(func() (int64, bool) {
		if now, ok := cur.Time.Now(); ok && now-e.Clock.Coarse() <= int64(e.cfg.Grain) {
			return now, true
		}
		return e.read(cur)
	})
}

// read is Now by a real reading.
func (e *Engine) read(cur *cursor.Cursor) (int64, bool) {
	before := cur.Time.Count()
	r := e.Clock.Read()
	if _, open := cur.Tick(); e.obstacleAt(r).kind != none || !open {
		return r.Now, false
	}
	cur.Time.Set(before, r.Now)
	return r.Now, true
}

// obstacleAt returns what keeps IDs from being issued at a reading.
func (e *Engine) obstacleAt(r clock.Reading) obstacle {
	e.enterEra(r.Era)
	switch {
	case r.Offset > 0 && e.cfg.OnRollback != firn.Continue:
		return obstacle{kind: rollback, lasts: r.Offset}
	case r.Offset < 0 && !e.doubted.Load():
		return obstacle{kind: doubt}
	}
	return obstacle{}
}

// One issues an ID by the exact time, waiting up to MaxWait.
func (e *Engine) One(ctx context.Context) (firn.ID, error) {
	cur := e.Cursor()
	now, ok := e.Now(cur)
	if ok {
		if id, count := cur.Step(now); id != 0 {
			e.sample(now, count)
			return firn.ID(id), nil
		}
	}
	run, err := e.TakeAt(ctx, cur, now, ok, 1)
	if err == nil {
		e.sample(now, run.Position)
	}
	return firn.ID(run.First), err
}

// TryTake issues from 1 to n IDs at a time that was read after cursor was loaded.
// It never waits, and fails whenever Take has more to do.
func (e *Engine) TryTake(cur *cursor.Cursor, now, n int64) (cursor.Run, bool) {
	run, refusal := cur.Take(now, n)
	if refusal != cursor.Granted {
		return cursor.Run{}, false
	}
	e.notePressure(run.Start, now)
	return run, true
}

// TakeAt is Take for a caller that has asked Now.
func (e *Engine) TakeAt(ctx context.Context, cur *cursor.Cursor, now int64, ok bool, n int64) (cursor.Run, error) {
	if ok {
		if run, ok := e.TryTake(cur, now, n); ok {
			return run, nil
		}
	}
	return e.Take(ctx, n, nil)
}

// Take issues from 1 to n IDs by a real reading, waiting up to MaxWait. After a
// wait it calls served, unless that is nil, and returns an empty run if that
// reports that the caller has found an ID elsewhere.
func (e *Engine) Take(ctx context.Context, n int64, served func() bool) (cursor.Run, error) {
	run, ob := e.attempt(n)
	if ob.kind != none {
		return e.await(ctx, n, served, ob)
	}
	return run, nil
}

// attempt is one try of Take. It never waits. With n zero it issues nothing.
func (e *Engine) attempt(n int64) (cursor.Run, obstacle) { return e.attemptBy(e.Clock.Read, n) }

func (e *Engine) attemptBy(read func() clock.Reading, n int64) (cursor.Run, obstacle) {
	for wanted, overtaken := int64(-1), 0; ; {
		if e.ctx.Err() != nil {
			return cursor.Run{}, obstacle{kind: closed}
		}
		cur := e.Cursor()
		r := read()
		now, ob := r.Now, e.obstacleAt(r)
		if ob.kind != none && (ob.kind != doubt || n > 0) {
			return cursor.Run{}, ob
		}
		run, refusal := cur.Take(now, n)
		switch {
		case refusal == cursor.Granted:
			e.notePressure(run.Start, now)
			return run, obstacle{}
		case refusal == cursor.OutOfRange:
			ob = obstacle{kind: outOfRange, now: now}
		case refusal != cursor.Ahead:
			ob = e.relieve(cur, run.Tick)
		case run.Tick == wanted:
			ob = e.stall(cur, run.Start, now, n > 0)
		case overtaken < 4:
			// Others may have moved the cursor on while this goroutine was held up.
			// Only a reading that is later than the cursor shows a real lead.
			wanted, overtaken = run.Tick, overtaken+1
		default:
			ob = obstacle{kind: busy, lasts: time.Microsecond} // await gives it a turn
		}
		if ob.kind != none {
			return cursor.Run{}, ob
		}
	}
}

// relieve deals with a cursor that is sealed or has not reserved tick. It returns
// no obstacle if another attempt is worth making at once.
func (e *Engine) relieve(cur *cursor.Cursor, tick int64) obstacle {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.mu.closed:
		return obstacle{kind: closed}
	case cur != e.Cursor() || len(e.mu.held) > 0 && tick < cur.Limit():
		return obstacle{}
	case len(e.mu.held) == 0:
		v := e.mu.vacancy
		if v.err != nil {
			e.manage.send()
		}
		return obstacle{kind: vacant, cause: v.err, switched: v.switched, hopeless: v.err != nil || time.Since(v.since) > e.cfg.MaxWait}
	}

	// Extras that have run out are dropped, so that they do not hold up the rest.
	first, covered := e.mu.held[0], e.mu.held[:1:1]
	for _, h := range e.mu.held[1:] {
		if tick < e.cfg.Spec.TickOf(h.Mark()) {
			covered = append(covered, h)
		}
	}
	if len(covered) < len(e.mu.held) {
		e.reshapeLocked(covered)
		return obstacle{}
	}
	hopeless, cause := first.Renew(e.cfg.Spec.Position(tick))
	if errors.Is(cause, reserve.ErrTaken) { // onChange is about to drop it
		return obstacle{kind: vacant}
	}
	return obstacle{kind: unreserved, cause: cause, hopeless: hopeless}
}

// Err says without waiting why Take would fail now.
func (e *Engine) Err() error {
	if _, ob := e.attempt(0); ob.kind != none && (ob.hopeless || e.final(ob, e.cfg.MaxWait)) {
		return e.explain(ob)
	}
	return nil
}
