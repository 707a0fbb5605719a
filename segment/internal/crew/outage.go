package crew

import (
	"errors"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
)

const (
	// OutageFrom is how many tags must fail in a row before the store gets the blame.
	OutageFrom = 8
	// longestPause lets callers be served within a second of the store's return.
	longestPause = kv.AfterFailure / 2
)

// A backoff lets one try begin after each pause, from a failure until it is zeroed.
// A nil one holds nothing back.
type backoff struct {
	failures int
	until    time.Time
}

func (b *backoff) left() time.Duration {
	if b == nil || b.failures == 0 {
		return 0
	}
	return time.Until(b.until)
}

func (b *backoff) begin() {
	if b != nil && b.failures > 0 {
		b.until = time.Now().Add(kv.Backoff(b.failures-1, longestPause))
	}
}

func (b *backoff) fail() {
	b.failures++
	b.begin()
}

// An outage paces the fetches, or the look-ups, of all tags while they fail. Tags that
// have failed try again apart from the rest, since the trouble may be their own.
type outage struct {
	first, again backoff
	streak       int   // first tries that have failed since the latest success
	cause        error // not nil while first tries are paced
}

// note takes the result of a try that began under b, which is first or again.
func (o *outage) note(b *backoff, err error) {
	switch {
	case err == nil:
		*o = outage{}
	case !errors.Is(err, firn.ErrStoreUnavailable): // it tells nothing of writes, so another may try
		b.until = time.Time{}
	default:
		if b == &o.again || o.again.failures == 0 {
			o.again.fail()
		}
		if b == &o.first {
			if o.streak++; o.streak >= OutageFrom {
				b.fail()
			}
		}
		if o.first.failures > 0 {
			o.cause = err
		}
	}
}
