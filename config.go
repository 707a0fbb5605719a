package firn

import (
	"log/slog"
	"time"
)

// Config sets up a generator. Only Store is required; a field left at zero
// takes the default given beside it. Durations are at most 24 hours.
type Config struct {
	// Store holds the reservations. IDs are unique among the generators that
	// share it. The generator does not close it.
	Store Store

	// Namespace names the ID space within the store: 1 to 64 bytes of a-z, 0-9,
	// '_' and '-'. Create it with "firn init" or package namespace; only a memstore,
	// or a file or SQLite store that holds no other, does so on first use.
	// Default "default".
	Namespace string

	// MustExist refuses to create the namespace on any store, and to give a layout
	// to one that has only counters.
	MustExist bool

	// Layout is the split of the bits. It must match the namespace's.
	// Default the "twitter" preset.
	Layout Layout

	// Workers says which of the namespace's pool may be leased: numbers and
	// ranges ("7", "0-3,32-63") or values of the layout's fields
	// ("datacenter=3", "machine=5,process=0-3"). The word "ordinal", also as
	// "ordinal+32", stands for the number that ends the host name, as in a
	// Kubernetes StatefulSet. Default all.
	Workers string

	// MaxWorkers is how many workers cachedgen may hold at once under
	// sustained load, at most 1,024. Default 16.
	MaxWorkers int

	// MaxLead is how far ahead of the clock an ID's tick may start.
	// Default 1 s, or two ticks if that is more.
	MaxLead time.Duration

	// MaxAge is how long before the clock an ID's tick may end; at least 1 ms.
	// Default 50 ms.
	MaxAge time.Duration

	// MaxWait bounds each stall of a caller, and Close. Default 2 s.
	MaxWait time.Duration

	// Reserve is how far ahead a long-running generator reserves, and so the
	// store outage it rides out; at least 100 ms. Default 5 min, or 2 s when
	// there is one worker to choose from, so that a restart waits little.
	// While many goroutines wait to run, it reserves up to 50 s more.
	Reserve time.Duration

	// MaxSkew is how far the wall clock may be from a witness: the store's
	// clock, or the records of live holders. A witness is asked at the start
	// and before a forward step larger than this is followed. A negative value
	// trusts the wall clock. Default 1 min.
	MaxSkew time.Duration

	// OnRollback says what to do when the wall clock steps back.
	// Default Continue.
	OnRollback Rollback

	// Journal is a local directory that lets a restarted process start while
	// the store is down, inside what its predecessor reserved. It belongs to
	// one store, and is bound to its directory and to the host until that
	// reboots. Elsewhere it counts as a copy and starts afresh, with the store.
	// Default none.
	Journal string

	// BlockSize is the most IDs that cachedgen puts in one block, at most
	// 1,048,576. Blocks grow to it with the load. Default 16,384.
	BlockSize int

	// RingSize is how many blocks cachedgen's filler may keep ready, at most
	// 4,096. A negative value turns the filler off. Default 64.
	RingSize int

	// Clock reads the wall clock. It is called from many goroutines, and for
	// each ID unless the rate is high. Default the system clock, which is read
	// more cheaply than through time.Now.
	Clock func() time.Time

	// Logger gets what an operator must know, and nothing from the hot path.
	// Its handler is called on a goroutine of its own, so it may block.
	// Default slog.Default().
	Logger *slog.Logger
}

// A Rollback is a policy for a wall clock that steps back. No policy repeats
// an ID.
type Rollback int

const (
	// Continue carries on from the monotonic clock, at fifteen sixteenths of its
	// speed, until the wall clock has caught up.
	Continue Rollback = iota
	// Wait sleeps through a step of up to MaxWait and rejects a longer one.
	Wait
	// Reject returns ErrClockRollback until the wall clock is back.
	Reject
	// Switch follows the wall clock on another worker, so that IDs step back
	// once too.
	Switch
)

var rollbackNames = names[Rollback]{"Rollback", []string{"continue", "wait", "reject", "switch"}}

// String returns the policy's name in lower case.
func (r Rollback) String() string { return rollbackNames.of(r) }

// ParseRollback returns the policy that [Rollback.String] calls s, in either
// case and with any space around it. An empty name is an error.
func ParseRollback(s string) (Rollback, error) { return rollbackNames.parse(s, "rollback policy") }
