package roll

import (
	"context"
	"sync"
	"time"
)

// AskLimit is how long a server other than the primary has to answer.
const AskLimit = 2 * time.Second

// Brief is how long a call that must not be held up waits for an Errand.
const Brief = 200 * time.Millisecond

// An Errand is a question to a server that may hang. It runs in the background, one at a
// time, so that all callers together wait for it once. The zero value is ready.
type Errand[T any] struct {
	mu       sync.Mutex
	running  chan struct{} // closed when the run that began last ends; nil while there is none
	began    time.Time
	answer   T
	answered time.Time
}

// Run returns the latest answer, and when it came. If that was maxAge ago it asks again,
// and waits until patience has passed since the question.
func (e *Errand[T]) Run(ctx context.Context, maxAge, patience time.Duration, ask func(context.Context) T) (T, time.Time) {
	e.mu.Lock()
	if e.running == nil && time.Since(e.answered) >= maxAge {
		done := make(chan struct{})
		e.running, e.began = done, time.Now()
		go func() {
			defer close(done)
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), AskLimit)
			defer cancel()
			answer := ask(ctx)
			e.mu.Lock()
			defer e.mu.Unlock()
			e.running, e.answer, e.answered = nil, answer, time.Now()
		}()
	}
	running, left := e.running, time.Until(e.began.Add(patience))
	e.mu.Unlock()
	if running != nil && left > 0 {
		select {
		case <-running:
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return e.Last()
}

// Last is Run without a new question.
func (e *Errand[T]) Last() (T, time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.answer, e.answered
}
