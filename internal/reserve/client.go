// Package reserve is the protocol that makes IDs unique, written once over
// firn.Store.
//
// A worker's IDs form a line of positions. Its record holds a mark, the first
// position that nobody has reserved. A process moves the mark from m0 to m1 by
// compare-and-swap, and may issue from [m0, m1) only after that call has
// returned true. Such grants are disjoint, whatever any clock says. Clocks only
// decide which worker is worth taking: one is free once its mark's tick has
// come.
package reserve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/valyala/fastrand"
	"go.uber.org/atomic"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/word"
)

// callTimeout bounds one store call, so that a dead connection is given up.
const callTimeout = 10 * time.Second

// A Client calls a store, counts the calls, and wraps each failure in
// firn.ErrStoreUnavailable.
type Client struct {
	store firn.Store

	calls, failures, lostWrites word.Uint64
	spent                       word.Int64 // in nanoseconds
	lastErr                     atomic.Error
}

// NewClient returns a client of store.
func NewClient(store firn.Store) *Client { return &Client{store: store} }

// AddStats fills in the store's part of s.
func (c *Client) AddStats(s *firn.Stats) {
	s.StoreCalls, s.StoreErrors, s.StoreTime = c.calls.Load(), c.failures.Load(), time.Duration(c.spent.Load())
	s.LostWrites, s.LastStoreError = c.lostWrites.Load(), c.lastErr.Load()
}

func (c *Client) call(parent context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, callTimeout)
	defer cancel()
	start := time.Now()
	err := do(ctx)
	c.spent.Add(int64(time.Since(start)))
	c.calls.Inc()
	if err != nil && !errors.Is(err, firn.ErrStoreUnavailable) {
		err = fmt.Errorf("%w: %w", firn.ErrStoreUnavailable, err)
	}
	if err != nil && errors.Is(parent.Err(), context.Canceled) {
		return err // the caller gave up; that says nothing about the store
	}
	if err != nil {
		c.failures.Inc()
	}
	c.lastErr.Store(err)
	return err
}

func (c *Client) load(ctx context.Context, key string) (value []byte, err error) {
	err = c.call(ctx, func(ctx context.Context) (err error) {
		value, err = c.store.Load(ctx, key)
		return err
	})
	return value, err
}

func (c *Client) list(ctx context.Context, prefix string) (values map[string][]byte, err error) {
	err = c.call(ctx, func(ctx context.Context) (err error) {
		values, err = c.store.List(ctx, prefix)
		return err
	})
	return values, err
}

// swap returns true only for a write that the store acknowledged.
func (c *Client) swap(ctx context.Context, key string, old, new []byte) (swapped bool, err error) {
	err = c.call(ctx, func(ctx context.Context) (err error) {
		swapped, err = c.store.CompareAndSwap(ctx, key, old, new)
		return err
	})
	return swapped && err == nil, err
}

// now returns the store's clock, or the zero time if it has none.
func (c *Client) now(ctx context.Context) (t time.Time, err error) {
	if clock, ok := c.store.(firn.StoreClock); ok {
		err = c.call(ctx, func(ctx context.Context) (err error) {
			t, err = clock.Now(ctx)
			return err
		})
	}
	return t, err
}

// locate names a key for an operator: by its file, where the store has one.
func (c *Client) locate(key string) string {
	if files, ok := c.store.(interface{ Locate(key string) string }); ok {
		return files.Locate(key)
	}
	return key
}

// Hostname returns this host's name. It is shown to operators and never
// decides who owns a record.
var Hostname = sync.OnceValue(func() string {
	host, _ := os.Hostname() // a process without one works all the same
	return host
})

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Jitter returns a random duration from half of d to d.
func Jitter(d time.Duration) time.Duration {
	return d - d/2048*time.Duration(fastrand.Uint32n(1024))
}
