// Package remote holds what every store on a database has in common: the
// limits on keys and values, the check of the database's settings, and calls
// that end with their context whatever the driver does.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
)

const (
	// CallLimit ends a call whose context would let it hang.
	CallLimit = 30 * time.Second

	// checkLife is how long a passed check is trusted. Settings change, and a
	// driver moves to another server without saying so.
	checkLife = time.Minute
	// checkPatience is how long a call waits for another's check before it runs its
	// own. That one may hang on a server that has since been replaced.
	checkPatience = 500 * time.Millisecond
)

// A Backend talks to one kind of database. Its methods get only valid
// arguments, may keep them, and need not return when their context ends. Load
// returns a record that is there but empty as an empty slice, not as nil.
type Backend interface {
	firn.Store
	// Check makes sure that the database answers and keeps what it
	// acknowledges, and creates what the other methods need.
	Check(ctx context.Context, a *Audit) error
}

// Checked is what the public stores on a Store offer.
type Checked interface {
	firn.Store
	Check(ctx context.Context) error
}

// A Store makes a firn.Store of a Backend. It checks the backend before the
// first call, after a call that failed, and when the last check has aged.
type Store struct {
	// Explain, if set before the first call, may add to each error.
	Explain func(error) error

	name    string
	backend Backend
	unsafe  bool     // the Unsafe option
	warned  sync.Map // the findings that have been logged

	checking chan struct{}             // holds a token while a check runs
	passed   atomic.Pointer[time.Time] // nil when a check is due
}

// New returns a Store whose errors start with name.
func New(name string, backend Backend, unsafe bool) *Store {
	return &Store{name: name, backend: backend, unsafe: unsafe, checking: make(chan struct{}, 1)}
}

// Check checks the backend now.
func (s *Store) Check(ctx context.Context) error {
	report, _ := checkup.Of(ctx)
	if report == nil {
		s.passed.Store(nil)
	}
	_, err := Call(ctx, s, func(ctx context.Context) (none struct{}, err error) {
		if report != nil {
			err = s.backend.Check(ctx, &Audit{ReadOnly: true, store: s, report: report})
		}
		return none, err
	})
	return err
}

// Load implements firn.Store.
func (s *Store) Load(ctx context.Context, key string) ([]byte, error) {
	if err := names.CheckKey(key); err != nil {
		return nil, err
	}
	value, err := Call(ctx, s, func(ctx context.Context) ([]byte, error) { return s.backend.Load(ctx, key) })
	if value != nil && len(value) == 0 {
		return nil, s.empty(key)
	}
	return value, err
}

// List implements firn.Store.
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	if err := names.CheckPrefix(prefix); err != nil {
		return nil, err
	}
	found, err := Call(ctx, s, func(ctx context.Context) (map[string][]byte, error) { return s.backend.List(ctx, prefix) })
	for key, value := range found {
		if names.CheckKey(key) != nil {
			delete(found, key) // somebody else's
		} else if len(value) == 0 {
			return nil, s.empty(key)
		}
	}
	return found, err
}

func (s *Store) empty(key string) error {
	return fmt.Errorf("%s: the record %s is empty: repair it; removing it forgets what it reserved, which can repeat IDs", s.name, key)
}

// CompareAndSwap implements firn.Store.
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	if err := names.CheckSwap(key, new); err != nil {
		return false, err
	}
	if old != nil && len(old) == 0 {
		return false, ctx.Err() // no value is empty, and drivers confuse empty with NULL
	}
	old, new = bytes.Clone(old), bytes.Clone(new)
	swapped, err := Call(ctx, s, func(ctx context.Context) (bool, error) { return s.backend.CompareAndSwap(ctx, key, old, new) })
	if u, ok := errors.AsType[*kv.Unconfirmed](err); ok {
		confirm := u.Confirm
		u.Confirm = func(ctx context.Context) (bool, error) { return Call(ctx, s, confirm) }
	}
	return swapped, err
}

// Call runs op once the backend has passed its check.
func Call[T any](ctx context.Context, s *Store, op func(context.Context) (T, error)) (result T, err error) {
	ctx, cancel := context.WithTimeout(ctx, CallLimit)
	defer cancel()
	if err = s.admit(ctx); err == nil {
		if result, err = Detach(ctx, op); err != nil && !errors.Is(err, context.Canceled) && !kv.IsNotYet(err) {
			s.passed.Store(nil)
		}
	}
	if err != nil && s.Explain != nil {
		err = s.Explain(err)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", s.name, err)
	}
	return result, err
}

func (s *Store) fit() bool {
	passed := s.passed.Load()
	return passed != nil && time.Since(*passed) < checkLife
}

// admit runs a check if one is due. A read-only one creates nothing, so it does not count
// as passed; a caller with a report asks for the check itself.
func (s *Store) admit(ctx context.Context) error {
	report, readOnly := checkup.Of(ctx)
	if s.fit() || report != nil {
		return nil
	}
	select {
	case s.checking <- struct{}{}:
		defer func() { <-s.checking }()
	case <-time.After(checkPatience):
	case <-ctx.Done():
		return noAnswer(ctx)
	}
	if s.fit() {
		return nil
	}
	now, err := Detach(ctx, func(ctx context.Context) (time.Time, error) {
		began, a := time.Now(), &Audit{ReadOnly: readOnly, store: s}
		err := s.backend.Check(ctx, a)
		return began, cmp.Or(err, a.Err())
	})
	if err == nil && !readOnly {
		s.passed.Store(&now)
	}
	return err
}

// Detach runs op, but waits for it only until ctx ends. An answer that comes
// later is not believed: PostgreSQL reports success for a commit whose wait
// for a standby was cancelled.
func Detach[T any](ctx context.Context, op func(context.Context) (T, error)) (T, error) {
	var result, zero T
	if ctx.Err() != nil {
		return zero, ctx.Err()
	}
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = op(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		deadline, bounded := ctx.Deadline()
		switch {
		case ctx.Err() != nil, bounded && !time.Now().Before(deadline):
		case err != nil:
			return zero, err
		default:
			return result, nil
		}
	case <-ctx.Done():
	}
	return zero, noAnswer(ctx)
}

// A socket's deadline can fire just before the context's own timer does.
func noAnswer(ctx context.Context) error {
	return fmt.Errorf("no answer in time: %w", cmp.Or(ctx.Err(), context.DeadlineExceeded))
}
