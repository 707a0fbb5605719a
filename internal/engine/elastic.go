package engine

import (
	"math"
	"time"

	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/internal/workers"
)

const (
	// samplePeriod is how often the load is measured while it is high. Two
	// pressed samples in a row lease more workers, so one burst does not.
	samplePeriod = 50 * time.Millisecond
	// calmPeriod is how long the load must stay low for workers to be returned.
	calmPeriod = 2 * time.Second
	// growPause is the wait after an attempt to grow has brought nothing.
	growPause = 2 * time.Second
)

// A loadWatch is the manager's memory of the load.
type loadWatch struct {
	at                time.Time // of the latest sample; zero while not watching
	issued, throttled uint64    // the counters then
	pressed           int       // samples in a row in which the workers did not suffice
	peak              float64   // the most workers' worth used in a sample since calmSince
	calmSince         time.Time
	growAfter         time.Time
}

// notePressure makes the manager watch the load if a tick that starts at start
// is well ahead of now.
func (e *Engine) notePressure(start, now int64) {
	if start-now > int64(e.MaxLead/4) && !e.sampling.Load() {
		e.sampling.Store(true)
		e.manage.send()
	}
}

// adapt samples the load and changes the number of workers to suit. It returns
// when to call it again, or zero to wait for notePressure.
func (e *Engine) adapt(w *loadWatch) time.Duration {
	if e.MaxWorkers == 1 {
		return 0
	}
	period := max(samplePeriod, e.Spec.Tick)
	elapsed := time.Since(w.at)
	if elapsed < period {
		return period - elapsed
	}
	lead := e.lead(e.Clock.Read().Now)
	e.mu.Lock()
	held, issued := len(e.mu.held), e.issuedLocked()
	e.mu.Unlock()
	last := *w
	w.at, w.issued, w.throttled = time.Now(), issued, e.throttled.Load()
	if last.at.IsZero() {
		e.sampling.Store(true)
		w.calmSince = w.at
		return period
	}

	used := math.Ldexp(float64(issued-last.issued), -int(e.Spec.SeqBits)) * float64(e.Spec.Tick) / float64(elapsed)
	throttled, borrowing := w.throttled > last.throttled, lead > e.MaxLead/4
	w.peak = max(w.peak, used)
	if w.pressed++; !throttled && (!borrowing || used < 0.9*float64(held)) {
		w.pressed = 0
	}

	switch {
	case w.pressed >= 2 && held < e.MaxWorkers && w.at.After(w.growAfter):
		// While callers wait, the true demand cannot be seen.
		want := max(2*held, int(math.Ceil(1.25*used)))
		if throttled {
			want = 4 * held
		}
		if !e.grow(min(want, e.MaxWorkers) - held) {
			w.growAfter = time.Now().Add(reserve.Jitter(growPause))
		}
		w.pressed, w.calmSince = 1, time.Now()
	case w.pressed > 0:
		w.calmSince = w.at
	case w.at.Sub(w.calmSince) >= max(calmPeriod, 2*period):
		if need := max(int(math.Ceil(1.25*w.peak)), 1); 2*need <= held {
			e.shrink(need)
		}
		w.peak, w.calmSince = 0, w.at
	case held == 1 && !borrowing:
		*w = loadWatch{growAfter: w.growAfter}
		e.sampling.Store(false)
		return 0
	}
	return period
}

// grow leases up to n extras and reports whether it got any.
func (e *Engine) grow(n int) bool {
	era := e.Clock.Read().Era
	e.mu.Lock()
	space, allowed := e.mu.space, e.mu.allowed
	var held []int64
	for _, h := range e.mu.held {
		held = append(held, h.worker())
	}
	e.mu.Unlock()

	grants, _ := space.Extras(e.ctx, e.terms, allowed, workers.Of(held...), n) // Stats shows a store's error
	if len(grants) == 0 {
		return false
	}
	added := make([]*holding, len(grants))
	for i, g := range grants {
		added[i] = newHolding(g)
		added[i].extra = true
	}
	e.install(era, added...)
	return true
}

// shrink gives back all workers but n.
func (e *Engine) shrink(n int) {
	e.mu.Lock()
	shrunk := len(e.mu.held) > n
	if shrunk {
		e.reshapeLocked(e.mu.held[:n:n], giveBack)
	}
	e.mu.Unlock()
	if shrunk {
		e.log.Info("firn: gave back workers that the load no longer needs", "workers", n)
	}
}
