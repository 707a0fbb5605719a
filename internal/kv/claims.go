package kv

import (
	"context"
	"errors"
	"time"

	"github.com/firn-id/firn"
)

// The terms of the promise where a write has not waited for the replicas.
const (
	// Grace is how long a SQL store fails claims after a failover.
	Grace = 10 * time.Second
	// Linger is how long the old primary may go on, unnoticed, after the new one has taken over.
	Linger = 5 * time.Second
	// WatchFor is the age up to which a write can still be lost, if a replica that firn
	// cannot see lags by 10 s. Until then its writer looks for a failover every WatchEvery.
	WatchFor, WatchEvery = 10*time.Second + Linger, 2 * time.Second
)

// WatchPatience returns how long one call of a watch or a repair may take, given how long
// the latest did. One that hangs on the old primary must leave time to reach the new one.
func WatchPatience(took time.Duration) time.Duration {
	return min(max(2*took, WatchEvery), Grace-2*WatchEvery)
}

// The terms of the promise where firn can see the replicas.
const (
	// ReplicaPatience is how long claims wait for a replica that is missing.
	ReplicaPatience = 30 * time.Second
	// MostLost is the longest run of plain swaps that a failover loses unless a replica was
	// written off: those that it missed while claims waited, and those on the old primary.
	MostLost = 2*ReplicaPatience + 10*time.Second
)

// ShunFor is how long a process keeps off a primary whose successor has gone silent. After
// that the failover counts as taken back.
const ShunFor = 5 * time.Minute

// ErrDeposed is the error of a call that has reached such a primary.
var ErrDeposed = errors.New("the connection leads to an old primary, and this process has used its successor: stop the old one; " +
	"if it is the primary again, raise the tags and restart this process, or wait 5 minutes")

// ErrMayRepeat marks the error of a process that has to leave before its numbers are safe.
var ErrMayRepeat = errors.New("a failover can repeat numbers that this process has handed out")

// NotYet is a store's reason for failing a claim while it works otherwise: the grace,
// or a replica that has not caught up. It passes by itself.
type NotYet string

func (n NotYet) Error() string { return string(n) }

// IsNotYet reports whether err is due to a NotYet.
func IsNotYet(err error) bool { return errors.As(err, new(NotYet)) }

// FailingOver is an outage that a failover is about to end, so a start waits it out.
type FailingOver struct{ Cause error }

func (f FailingOver) Error() string {
	return "the master is gone, so Sentinel's failover is under way or due: " + f.Cause.Error()
}

func (f FailingOver) Unwrap() error { return f.Cause }

// IsFailingOver reports whether err is due to a FailingOver.
func IsFailingOver(err error) bool { return errors.As(err, new(FailingOver)) }

// Unconfirmed is the NotYet of a claim that the primary has taken and a replica still
// lacks. To claim again would waste it, and with a steady lag no try would ever succeed.
type Unconfirmed struct {
	NotYet
	// Confirm asks again, without waiting. True makes the claim good, and false says that
	// the store has failed over meanwhile. After an error it can be called again.
	Confirm func(context.Context) (bool, error)
	// Point lets a process that cannot call Confirm tell the same from a Standing.
	Point Point
}

// A Point is a place in a server's writes, as in a Standing. A Position of zero is unknown.
type Point struct {
	Server   string `json:"server"`
	Position int64  `json:"position"`
}

func (u *Unconfirmed) Unwrap() error { return u.NotYet }

// A Claim describes a swap that reserves something new; see firn.StoreClaimer.
type Claim struct {
	Term time.Duration
	// Starts says that a generator needs it to start. A store with a grace then waits for
	// no replica, since the generator watches the record.
	Starts bool
}

// Claims reports whether the store tells claims from plain swaps. Of one behind a wrapper
// that hides firn.StoreClaimer, that takes Meet.
func (c *Client) Claims() bool {
	_, ok := c.store.(firn.StoreClaimer)
	return ok || c.mayClaim.Load()
}

// Meet asks a store whether it can fail over. From a failure until an answer, it is taken to.
func (c *Client) Meet(ctx context.Context) error {
	if _, ok := c.store.(firn.StoreClaimer); ok || c.met.Load() {
		return nil
	}
	s, err := c.ask(ctx)
	if c.mayClaim.Store(err != nil || s.History != "" || s.Claims); err == nil {
		c.met.Store(true)
	}
	return err
}

// Claiming returns a context under which a Swap is a claim, whatever the store's type.
func (c *Client) Claiming(ctx context.Context, claim Claim) context.Context {
	if claimer, ok := c.store.(firn.StoreClaimer); ok {
		ctx = claimer.WithClaim(ctx, claim.Term)
	}
	return context.WithValue(ctx, claimKey{}, claim)
}

type claimKey struct{}

// WithClaim and ClaimOf are the two ends of firn.StoreClaimer in firn's own stores.
func WithClaim(ctx context.Context, term time.Duration) context.Context {
	return context.WithValue(ctx, claimKey{}, Claim{Term: term})
}

// ClaimOf reports whether a swap under ctx is a claim.
func ClaimOf(ctx context.Context) (claim Claim, isClaim bool) {
	claim, isClaim = ctx.Value(claimKey{}).(Claim)
	return claim, isClaim
}
