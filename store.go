package firn

import (
	"context"
	"time"
)

// A Store keeps the small records by which generators reserve IDs. It must be
// durable and linearizable per key, and safe for concurrent use. Package
// store/storetest checks an implementation.
//
// Keys are 1 to 200 bytes of a-z, 0-9, '_', '-' and '/'. Values are not empty
// and at most 64 KiB. A store keeps no slice that it was given, and the caller
// owns the slices it gets back. Every call returns soon after its context ends.
type Store interface {
	// Load returns the value of key, or nil when there is none. A record that
	// cannot be read is an error, never nil.
	Load(ctx context.Context, key string) ([]byte, error)

	// List returns every key that starts with prefix, whole, with its value.
	// The result need not be a snapshot.
	List(ctx context.Context, prefix string) (map[string][]byte, error)

	// CompareAndSwap sets key to new if its value is old; a nil old creates a
	// key that is absent. True means that the write is durable, and false that
	// the value certainly differed. An error, a time-out included, leaves the
	// outcome unknown: the write may have landed, or may yet land.
	CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error)
}

// A StoreClock is a [Store] whose server can tell the time. Generators use it
// as a witness against a wrong local clock; see [Config.MaxSkew].
type StoreClock interface {
	// Now returns the server's wall clock.
	Now(ctx context.Context) (time.Time, error)
}

// A StoreClaimer is a [Store] that can fail over to a replica which lacks the last
// writes, and that guards against it. docs/failover.md says how firn's stores do.
//
// A claim is a swap that reserves something new: a worker, or a counter's numbers.
// A store either makes a claim reach its replicas before it returns true, or fails
// all claims for 10 s after a failover, in which time those who lost one write it
// again by a plain swap. firn's SQL stores do both. A wrapper of one of firn's stores
// need not have this method, if it passes on each context and key. One that embeds a
// Store hides only [StoreClock].
type StoreClaimer interface {
	// WithClaim returns a context under which CompareAndSwap is a claim, with the
	// same answers. It is no second way to write, so a wrapper that embeds a store
	// and replaces its CompareAndSwap still sees every write.
	//
	// term is zero unless the claim takes a worker from a holder that has gone
	// silent. That holder may still be renewing on a deposed primary, and each such
	// renewal lets it go on for term.
	WithClaim(ctx context.Context, term time.Duration) context.Context
}
