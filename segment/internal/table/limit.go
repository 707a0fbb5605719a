package table

import (
	"context"
	"time"
)

// A Limit bounds the calls on a database, whether or not its driver heeds a context:
// database/sql gives it none for a commit. A call that has been given up keeps its place
// until the driver returns, so such calls cannot pile up.
type Limit struct {
	timeout time.Duration
	places  chan struct{}
}

// NewLimit allows atOnce calls at a time, and each the timeout with its wait for a place.
func NewLimit(timeout time.Duration, atOnce int) Limit {
	return Limit{timeout, make(chan struct{}, atOnce)}
}

// within returns what call does, or the context's error as soon as that ends. The call
// may then still be running, so it must share nothing but its result.
func within[T any](ctx context.Context, l Limit, call func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	select {
	case l.places <- struct{}{}:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call(ctx)
		<-l.places
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
