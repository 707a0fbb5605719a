package table

import (
	"errors"
	"fmt"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
)

// Package segment exports these errors, and says when they occur.
var (
	ErrUnknownTag = errors.New("firn: unknown tag")
	ErrInvalid    = errors.New("firn: invalid argument")
)

// Invalidf returns an ErrInvalid with the details.
func Invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// UnknownTag returns the ErrUnknownTag of a name.
func UnknownTag(name string) error {
	return fmt.Errorf("%w %q: check the spelling, or create it with 'firn tags create'", ErrUnknownTag, name)
}

// StoreError marks the failure of a call to the store as an outage, unless it
// has a more exact cause.
func StoreError(err error) error {
	if errors.Is(err, kv.ErrUnusable) || errors.Is(err, ErrInvalid) || errors.Is(err, firn.ErrClosed) || errors.Is(err, firn.ErrNoNamespace) {
		return err
	}
	return kv.Unavailable(err)
}
