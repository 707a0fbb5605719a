package segment

import (
	"errors"

	"github.com/firn-id/firn/segment/internal/table"
)

// The package wraps these errors, [firn.ErrClosed] and
// [firn.ErrStoreUnavailable] with the details; test for them with [errors.Is].
var (
	// ErrUnknownTag is returned for a tag that has not been created, and by
	// [Set.Dated] for one that has no format.
	ErrUnknownTag = table.ErrUnknownTag

	// ErrTagExists is returned by Create for a tag that is already there.
	ErrTagExists = errors.New("firn: the tag exists")

	// ErrExhausted is returned at the end of int64, and when a period's numbers
	// no longer fit their width.
	ErrExhausted = errors.New("firn: the counter is used up")

	// ErrInvalid is returned for a name, step, start or setting that is out of
	// range, for an attempt to lower a counter, and by Take for a tag with an increment.
	ErrInvalid = table.ErrInvalid
)
