package engine

import (
	"context"
	"errors"
	"time"

	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/kv"
)

// askPeriod is how often a forward step that was not followed is put to a
// witness again.
const askPeriod = 5 * time.Second

// longJump is the least forward step that is taken for the restore of a snapshot. Clocks
// that are kept in time make none as long.
const longJump = 10 * time.Second

// onStep runs on whichever goroutine saw the wall clock step.
func (e *Engine) onStep(by time.Duration, r clock.Reading) {
	if by < 0 {
		e.stepsBack.Inc()
	} else {
		e.stepsForward.Inc()
	}
	e.Cursor().Time.Forget()
	e.enterEra(r.Era)
	if by >= longJump {
		e.log.Warn("firn: the clock jumped forward, as when a snapshot is restored; leasing anew", "by", by)
		e.mu.Lock()
		e.forsakeLocked()
		e.mu.Unlock()
	}
	if r.Offset < 0 {
		e.stepped.send()
	}
	if every(&e.stepLogged, time.Second) {
		e.log.Warn("firn: the wall clock stepped", "by", by, "on_rollback", e.cfg.OnRollback.String())
	}
}

// enterEra gives up the workers after the clock has stepped back under Switch.
func (e *Engine) enterEra(era uint32) {
	if era <= e.era.Load() {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if era > e.era.Load() {
		e.reshapeLocked(nil)
		e.mu.minTick, e.mu.vacancy.switched = 0, true
		e.era.Store(era)
	}
}

// runWitness puts each forward step of more than MaxSkew to a witness.
func (e *Engine) runWitness() {
	var refused time.Time // when a witness last spoke against the step, or could not be asked
	for wait := time.Duration(0); e.stepped.wait(e.ctx, wait); {
		r := e.Clock.Read()
		var verdict error
		if r.Offset < 0 {
			var silence time.Duration
			switch silence, verdict = e.askWitness(r); {
			case verdict != nil:
				refused = time.Now()
			case time.Since(refused) < silence+askPeriod && silence > 0:
				// After an outage every record is old, and their holders need time to renew.
				verdict = errors.New("other holders have yet to write")
			default:
				e.Clock.Follow(r)
			}
		}
		if wait = 0; verdict != nil {
			wait = askPeriod
		} else if e.Clock.Read().Offset < 0 { // it stepped again meanwhile
			wait = kv.MinPause
		}
		if told := e.doubted.Swap(verdict != nil); verdict != nil && !told && e.ctx.Err() == nil {
			e.log.Error("firn: not following a forward step of the wall clock; staying on the monotonic clock",
				"step", -r.Offset, "reason", verdict)
		}
		e.mu.Lock()
		e.announceLocked()
		e.mu.Unlock()
	}
}

func (e *Engine) askWitness(r clock.Reading) (silence time.Duration, err error) {
	e.mu.Lock()
	own := e.holdingsLocked()
	e.mu.Unlock()

	// Callers wait for the first answer, so it must come within MaxWait.
	deadline := time.Now().Add(askPeriod)
	if !e.doubted.Load() {
		deadline = kv.LastCall(e.cfg.MaxWait)
	}
	ctx, cancel := context.WithDeadline(e.ctx, deadline)
	defer cancel()
	return e.claimer.ConfirmStep(ctx, r, own)
}
