package firn

import "errors"

// Generators wrap these errors with the details and the remedy; test for them
// with [errors.Is].
var (
	// ErrClosed is returned after Close.
	ErrClosed = errors.New("firn: closed")

	// ErrBusy is returned when the layout's rate is used up and no ID became
	// available within MaxWait.
	ErrBusy = errors.New("firn: the rate is used up")

	// ErrNoWorker is returned when every worker that may be leased is taken.
	ErrNoWorker = errors.New("firn: no free worker")

	// ErrNoNamespace is returned when the namespace has not been created.
	ErrNoNamespace = errors.New("firn: no such namespace")

	// ErrStoreUnavailable is returned when an ID needs the store and the
	// store fails or does not answer.
	ErrStoreUnavailable = errors.New("firn: store unavailable")

	// ErrClockRollback is returned under the Wait and Reject policies while
	// the wall clock is behind a time it has already shown.
	ErrClockRollback = errors.New("firn: the clock stepped back")

	// ErrClockSkew is returned when this host's clock is far from the store's,
	// from that of live holders, or from the time of an observed ID.
	ErrClockSkew = errors.New("firn: clocks disagree")

	// ErrLayoutMismatch is returned when the namespace has another layout.
	ErrLayoutMismatch = errors.New("firn: layout mismatch")

	// ErrTimeOutOfRange is returned for a time before the layout's epoch or
	// the namespace's floor, or past the layout's last tick.
	ErrTimeOutOfRange = errors.New("firn: time out of range")
)
