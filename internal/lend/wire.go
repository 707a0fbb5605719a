// Package lend lets a server, the lender, make store calls for other processes, the borrowers.
// It has the wire format and the lender's side; store/httpstore is the borrower's.
//
// A lender keeps nothing about its borrowers, so any call may go to any lender. But what a
// store remembers of a failover is now in several processes, of which one may still be on the
// old primary. Three rules make up for that:
//
//  1. A lender takes a borrower over from another only if it has no doubt about its server,
//     and has seen as many failovers as the borrower. Otherwise a holder's sureness of the new
//     primary would cover its renewals on the old one.
//  2. The History that a borrower sees changes with each change of lender.
//  3. A claim that waits for a replica comes back as a kv.Point, which any lender's standing confirms.
package lend

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
)

const (
	// Path takes a Request by POST, and gives an Answer.
	Path = "/v1/store"
	// TokenVariable holds the token, for lender and borrower alike.
	TokenVariable = "FIRN_STORE_TOKEN"
	// Version is that of both messages. A field that the other side must not ignore takes a new one.
	Version = 1

	// MaxRequest has room for a swap's two values, and MaxAnswer for some 100,000 counters. Both are in bytes.
	MaxRequest, MaxAnswer = 256 << 10, 256 << 20
)

// An Op is a kind of call.
type Op string

// The calls. Greet only asks which store is lent; Check also asks for an operator's findings.
const (
	Load     Op = "load"
	List     Op = "list"
	Swap     Op = "swap"
	Now      Op = "now"
	Standing Op = "standing"
	Greet    Op = "greet"
	Check    Op = "check"
)

// A Request is one call on a store.
type Request struct {
	Version int    `json:"v"`
	Op      Op     `json:"op"`
	Key     string `json:"key,omitempty"` // the prefix of a List
	Old     []byte `json:"old,omitzero"`
	New     []byte `json:"new,omitzero"`
	Claim   *Claim `json:"claim,omitempty"`

	ReadOnly bool          `json:"read_only,omitempty"`
	Timeout  time.Duration `json:"timeout_ns,omitempty"`

	// Store is the one that the borrower has used, unless this is its first call.
	Store string `json:"store,omitempty"`
	// Lender is the one that has taken the borrower over, and Failovers the most that it has heard of.
	Lender    string `json:"lender,omitempty"`
	Failovers int64  `json:"failovers,omitempty"`
}

// A Claim is a kv.Claim on the wire.
type Claim struct {
	Term   time.Duration `json:"term_ns,omitempty"`
	Starts bool          `json:"starts,omitempty"`
}

// Binding reports whether IDs can depend on which server answers, so that rules 1 and 2 apply.
func (r Request) Binding() bool {
	return !r.ReadOnly && slices.Contains([]Op{Load, List, Swap, Standing}, r.Op)
}

// An Answer has the result of a call, or its Failure. Both come with status 200, since
// proxies resend what has failed with a 503.
type Answer struct {
	Version int `json:"v"`
	// Store names the namespace and the store, and Lender the process that answers.
	Store  string `json:"store,omitempty"`
	Lender string `json:"lender"`

	Value    []byte            `json:"value,omitzero"`
	Values   map[string][]byte `json:"values,omitempty"`
	Swapped  bool              `json:"swapped,omitempty"`
	Now      time.Time         `json:"now,omitzero"`
	Findings []checkup.Finding `json:"findings,omitempty"`
	// Standing comes with any call for which the lender has had to ask for it.
	Standing *kv.Standing `json:"standing,omitempty"`

	Failure *Failure `json:"failure,omitempty"`
}

// CheckVersion returns the error for a message of another version, from a "lender" or a "borrower".
func CheckVersion(version int, from string) error {
	if version > Version {
		return fmt.Errorf("the %s speaks version %d of the store protocol, and its peer only %d: upgrade firn there", from, version, Version)
	} else if version < 1 {
		return fmt.Errorf("the message has no version, so it is not from a firn %s", from)
	}
	return nil
}

// A Failure is an error on the wire. It unwraps to what firn looks for in a store's errors.
type Failure struct {
	Text string `json:"error"`
	Kind Kind   `json:"kind,omitempty"`
	// Declined says that the call did not reach the store, so another lender may be asked.
	Declined bool `json:"declined,omitempty"`
	// Unconfirmed is where a claim was written that a replica still lacks.
	Unconfirmed kv.Point `json:"unconfirmed,omitzero"`
}

// A Kind tells failures apart. Any but these is an outage.
type Kind string

// The kinds.
const (
	NotYet      Kind = "not_yet"
	FailingOver Kind = "failing_over"
	Unusable    Kind = "unusable"
	Unsupported Kind = "unsupported"
	Forbidden   Kind = "forbidden" // another store, another namespace, or a write that was to read only
)

func (f *Failure) Error() string { return f.Text }

func (f *Failure) Unwrap() error {
	switch f.Kind {
	case NotYet:
		return kv.NotYet(f.Text)
	case FailingOver:
		return kv.FailingOver{Cause: errors.New(f.Text)}
	case Unusable:
		return kv.ErrUnusable
	case Unsupported:
		return errors.ErrUnsupported
	}
	return nil
}

// A forbidden is a call that this lender will never make.
type forbidden string

func (f forbidden) Error() string { return string(f) }

func failureOf(err error, declined bool) *Failure {
	f := &Failure{Text: err.Error(), Declined: declined}
	if late, ok := errors.AsType[*kv.Unconfirmed](err); ok {
		f.Unconfirmed = late.Point
	}
	switch {
	case kv.IsNotYet(err):
		f.Kind = NotYet
	case kv.IsFailingOver(err):
		f.Kind = FailingOver
	case errors.Is(err, kv.ErrUnusable):
		f.Kind = Unusable
	case errors.Is(err, errors.ErrUnsupported):
		f.Kind = Unsupported
	case errors.As(err, new(forbidden)):
		f.Kind = Forbidden
	}
	return f
}
