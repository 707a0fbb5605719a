// Package kv is the store as firn calls it: each call has a time limit, each
// failure the same kind of error, each record a format version, and each retry the
// same back-off.
package kv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/atomic"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/word"
)

// CallTimeout bounds one store call, so that a dead connection is given up.
const CallTimeout = 10 * time.Second

// A Client calls a store and counts the calls. Its errors are
// firn.ErrStoreUnavailable.
type Client struct {
	// Timeout bounds each call. Name stands in messages for a store other than the
	// user's. Both are set before the first call.
	Timeout time.Duration
	Name    string

	store firn.Store

	calls, failures, lostWrites word.Uint64
	spent                       word.Int64 // in nanoseconds
	// Of the latest call of each kind. A store that answers reads may refuse writes.
	readErr, writeErr atomic.Error
	met, mayClaim     atomic.Bool              // see Meet
	standing          atomic.Pointer[Standing] // the latest
}

// NewClient returns a client of store.
func NewClient(store firn.Store) *Client { return &Client{store: store, Timeout: CallTimeout} }

// String names the store for a message.
func (c *Client) String() string { return cmp.Or(c.Name, "the store") }

// AddStats fills in the store's part of s.
func (c *Client) AddStats(s *firn.Stats) {
	s.StoreCalls, s.StoreErrors, s.StoreTime = c.calls.Load(), c.failures.Load(), time.Duration(c.spent.Load())
	s.LostWrites, s.LastStoreError = c.lostWrites.Load(), cmp.Or(c.writeErr.Load(), c.readErr.Load())
	s.ReplicasWrittenOff = len(c.LastStanding().WrittenOff)
}

// CountLostWrite notes that the store has lost a write which it had acknowledged.
func (c *Client) CountLostWrite() { c.lostWrites.Inc() }

func (c *Client) call(parent context.Context, latest *atomic.Error, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, c.Timeout)
	defer cancel()
	start := time.Now()
	err := do(ctx)
	c.spent.Add(int64(time.Since(start)))
	c.calls.Inc()
	if err == nil {
		c.readErr.Store(nil)
		latest.Store(nil)
		return nil
	}
	err = c.Fail(err)
	// Neither a caller that gave up nor a claim that has to wait means that the store is down.
	if !errors.Is(parent.Err(), context.Canceled) && !IsNotYet(err) {
		c.failures.Inc()
		latest.Store(err)
	}
	return err
}

// Fail returns the error for a failure of this store.
func (c *Client) Fail(cause error) error {
	if c.Name == "" {
		return Unavailable(cause)
	}
	return namedFailure{c.Name, cause}
}

// Unavailable makes cause a firn.ErrStoreUnavailable, unless it is one.
func Unavailable(cause error) error {
	if errors.Is(cause, firn.ErrStoreUnavailable) {
		return cause
	}
	return fmt.Errorf("%w: %w", firn.ErrStoreUnavailable, cause)
}

// A namedFailure is a firn.ErrStoreUnavailable that does not blame the user's store.
type namedFailure struct {
	name  string
	cause error
}

func (f namedFailure) Error() string   { return fmt.Sprintf("firn: %s fails: %v", f.name, f.cause) }
func (f namedFailure) Unwrap() []error { return []error{firn.ErrStoreUnavailable, f.cause} }

// Load returns the value of key, or nil if there is none.
func (c *Client) Load(ctx context.Context, key string) (value []byte, err error) {
	err = c.call(ctx, &c.readErr, func(ctx context.Context) (err error) {
		value, err = c.store.Load(ctx, key)
		return err
	})
	return value, err
}

// List returns the keys that start with prefix, and their values.
func (c *Client) List(ctx context.Context, prefix string) (values map[string][]byte, err error) {
	err = c.call(ctx, &c.readErr, func(ctx context.Context) (err error) {
		values, err = c.store.List(ctx, prefix)
		return err
	})
	return values, err
}

// Swap returns true only for a write that the store acknowledged.
func (c *Client) Swap(ctx context.Context, key string, old, new []byte) (swapped bool, err error) {
	err = c.call(ctx, &c.writeErr, func(ctx context.Context) (err error) {
		swapped, err = c.store.CompareAndSwap(ctx, key, old, new)
		return err
	})
	return swapped && err == nil, err
}

// Now returns the store's clock, or the zero time if it has none.
func (c *Client) Now(ctx context.Context) (t time.Time, err error) {
	if clock, ok := c.store.(firn.StoreClock); ok {
		err = c.call(ctx, &c.readErr, func(ctx context.Context) (err error) {
			t, err = clock.Now(ctx)
			return err
		})
	}
	return t, err
}

// Locate names a key for an operator: by its file, where the store has one.
func (c *Client) Locate(key string) string {
	if files, ok := c.store.(interface{ Locate(key string) string }); ok {
		return files.Locate(key)
	}
	return key
}
