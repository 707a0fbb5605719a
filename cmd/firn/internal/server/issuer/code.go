package issuer

import (
	"errors"
	"fmt"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/server/batch"
	"github.com/firn-id/firn/segment"
)

// A Code is a kind of failure, as clients and metrics see it.
type Code string

// The failures of a request, which it would meet again.
const (
	BadRequest   Code = "bad_request"
	Unauthorized Code = "unauthorized"
	Forbidden    Code = "forbidden"
	NotFound     Code = "not_found"
	WrongMethod  Code = "method_not_allowed"
	UnknownTag   Code = "unknown_tag"
)

// The failures of the server, which has no ID to give.
const (
	Busy             Code = "busy"
	StoreUnavailable Code = "store_unavailable"
	NoWorker         Code = "no_worker"
	Clock            Code = "clock"
	Exhausted        Code = "exhausted"
	Unavailable      Code = "unavailable"
)

// Codes returns them all.
func Codes() []Code {
	return []Code{
		BadRequest, Unauthorized, Forbidden, NotFound, WrongMethod, UnknownTag,
		Busy, StoreUnavailable, NoWorker, Clock, Exhausted, Unavailable,
	}
}

// Temporary reports whether another server, or this one later, may do better.
func (c Code) Temporary() bool {
	return c == Busy || c == StoreUnavailable || c == NoWorker || c == Clock || c == Unavailable
}

// A Refusal is the error for a wrong request. Its Code is BadRequest.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Explain returns the code and the message for an error of an Issuer.
func Explain(err error) (Code, string) {
	code := Unavailable
	switch {
	case errors.As(err, new(Refusal)), errors.Is(err, batch.ErrSize), errors.Is(err, segment.ErrInvalid):
		code = BadRequest
	case errors.Is(err, segment.ErrUnknownTag):
		code = UnknownTag
	case errors.Is(err, firn.ErrStoreUnavailable):
		code = StoreUnavailable
	case errors.Is(err, firn.ErrBusy):
		code = Busy
	case errors.Is(err, firn.ErrNoWorker):
		code = NoWorker
	case errors.Is(err, firn.ErrClockRollback), errors.Is(err, firn.ErrClockSkew):
		code = Clock
	case errors.Is(err, firn.ErrTimeOutOfRange), errors.Is(err, segment.ErrExhausted):
		code = Exhausted
	}
	return code, err.Error()
}

// An unknownTagError is a client's tag that has no counter. Redis clients get no
// Code, so they tell it by its first words, which must stay.
type unknownTagError struct{ tag string }

func (e unknownTagError) Error() string {
	return fmt.Sprintf("unknown tag %q: check the spelling, or create it with 'firn tags create'", e.tag)
}

func (unknownTagError) Unwrap() error { return segment.ErrUnknownTag }
