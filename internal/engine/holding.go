package engine

import (
	"math"
	"slices"
	"time"

	"github.com/firn-id/firn/internal/claim"
	"github.com/firn-id/firn/internal/engine/cursor"
)

// A holding is one worker that the engine holds.
type holding struct {
	*claim.Holding
	used uint64 // no position from here on has been issued by an ended cursor; under Engine.mu
}

// install adds workers that were leased in an era of the clock to the cursor: a first
// one, or extras. If they are no longer of use it gives them back.
func (e *Engine) install(era uint32, extras bool, added ...*claim.Holding) {
	e.mu.Lock()
	next := slices.Clone(e.mu.held)
	wanted := !e.mu.closed && era == e.era.Load() && extras == (len(next) > 0)
	for _, h := range added {
		if wanted {
			next = append(next, &holding{h, h.Start()})
			h.Keep(e.onChange)
		} else {
			h.Release(h.Start())
		}
	}
	if wanted {
		e.reshapeLocked(next)
	}
	e.mu.Unlock()

	switch {
	case !wanted:
		e.manage.send()
	case extras:
		e.log.Info("firn: leased more workers for the load", "workers", len(next))
		for _, h := range added {
			e.log.Info("firn: leased a worker", "worker", h.Worker(), "extra", true)
		}
	default:
		e.log.Info("firn: leased a worker", "worker", added[0].Worker())
		e.warnOfEnd()
	}
}

// reshapeLocked ends the cursor and starts one of the workers in next, which may be
// none. The workers that are left out are given back.
//
// The invariants that keep IDs unique and ascending:
//   - a cursor starts at or above each worker's used, which starts at its m0;
//   - its limit is at or below each worker's acknowledged mark;
//   - a worker is given back only after the seal has fixed its used;
//   - a cursor starts above every ID that the one before it issued. While it keeps
//     all the workers the first rule sees to that, and otherwise minTick does.
func (e *Engine) reshapeLocked(next []*holding) {
	spec := e.cfg.Spec
	if old := e.mu.held; len(old) > 0 {
		cur := e.Cursor()
		unused := cur.Seal()
		for _, h := range old {
			h.used = max(h.used, unused)
			if !slices.Contains(next, h) {
				e.mu.minTick = max(e.mu.minTick, spec.TickFrom(unused))
				h.Release(h.used)
			}
		}
		e.mu.issued += e.mu.retired.Issued()
		e.mu.retired = cur
		if len(next) == 0 {
			e.mu.vacancy = vacancy{since: time.Now(), had: old[0].Worker()}
			e.cursor.Store(cursor.Sealed(spec))
			e.manage.send()
		}
	}
	if e.mu.held = next; len(next) > 0 {
		from := spec.Position(max(e.mu.minTick, e.claimer.FirstTick()))
		workers := make([]cursor.Worker, len(next))
		for i, h := range next {
			workers[i] = cursor.Worker{Number: h.Worker(), From: max(from, h.used)}
		}
		cur := e.mu.room.Init(spec, workers, e.limitLocked(), e.cfg.MaxLead)
		e.mu.room = new(cursor.Cursor)
		if e.cfg.Carries {
			cur.Carry()
		}
		e.cursor.Store(cur)
	}
	e.announceLocked()
}

// forsakeLocked gives up all the workers, since a clone of the process may hold them too.
func (e *Engine) forsakeLocked() {
	if held := e.holdingsLocked(); len(held) > 0 {
		e.claimer.Forsake(held)
		e.reshapeLocked(nil)
	}
}

func (e *Engine) holdingsLocked() (held []*claim.Holding) {
	for _, h := range e.mu.held {
		held = append(held, h.Holding)
	}
	return held
}

// limitLocked returns the first tick that some held worker has not reserved.
func (e *Engine) limitLocked() int64 {
	limit := int64(math.MaxInt64)
	for _, h := range e.mu.held {
		limit = min(limit, e.cfg.Spec.TickOf(h.Mark()))
	}
	return limit
}

// announceLocked tells the waiters to try again.
func (e *Engine) announceLocked() {
	close(e.mu.changed)
	e.mu.changed = make(chan struct{})
}

// onChange follows a renewal: it extends the cursor, or drops a worker that is of no
// more use. The extras go with the first.
func (e *Engine) onChange(changed *claim.Holding) {
	defer e.warnOfEnd()
	e.mu.Lock()
	defer e.mu.Unlock()
	held := e.mu.held
	i := slices.IndexFunc(held, func(h *holding) bool { return h.Holding == changed })
	fate := changed.Fate()
	if i >= 0 && fate == claim.Taken {
		e.workersLost.Inc()
	}
	switch {
	case i < 0:
	case fate == claim.Kept:
		e.Cursor().Extend(e.limitLocked())
		e.announceLocked()
	case changed.Forsaken():
		e.forsakeLocked()
	case i == 0:
		e.reshapeLocked(nil)
	default:
		e.reshapeLocked(slices.Concat(held[:i], held[i+1:]))
	}
}
