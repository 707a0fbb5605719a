// Package contender puts every generator that is measured behind one
// interface, which is crossed once for a batch of IDs. Each contender has a
// loop of its own over its concrete type, so the compiler treats the call as it
// would in a user's program. That is why the loops repeat one another: a type
// parameter or a function value would add an indirect call to each ID.
package contender

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/firn-id/firn"
)

// A Key is an ID of up to 128 bits. A 64-bit ID is in Lo.
type Key struct{ Hi, Lo uint64 }

// A Caller draws IDs for one goroutine.
type Caller interface {
	// Take draws n IDs, at least one. It returns the last, and a sum over
	// them that keeps the compiler from dropping the work.
	Take(n int) (last Key, sum uint64, err error)
}

// An Instance is one open generator.
type Instance struct {
	// Caller returns a Caller for one more goroutine.
	Caller func() Caller
	// Time returns the start of an ID's tick, which lasts for Tick. It is nil
	// when IDs hold no time.
	Time func(Key) time.Time
	Tick time.Duration
	// Workers counts the workers held. It is nil unless the contender is firn's.
	Workers func() int
	// Close is nil when there is nothing to end.
	Close func() error
}

// A Kind says where a contender comes from.
type Kind int

const (
	Step  Kind = iota // a design from package ladder
	Firn              // one of firn's generators
	Peer              // another library
	Bound             // no generator, but a limit to compare with
)

// A Contender is a way to get IDs.
type Contender struct {
	Name  string
	Kind  Kind
	About string // in Markdown
	// Elastic is set if it leases more workers under load.
	Elastic bool
	// Open starts a generator that shares nothing with earlier ones, as far as
	// its library allows. Only firn's look at tuning. Open one at a time: some
	// peers are set up through package variables.
	Open func(l Layout, tuning firn.Config) (*Instance, error)
}

// All lists the ladder from the bottom up, then the peers.
var All = []Contender{
	{"mutex", Step, "a mutex and `time.Now`: the textbook Snowflake", false, onLadder(openMutex)},
	{"cas", Step, "compare-and-swap and `time.Now`", false, onLadder(openCAS)},
	{"atomicnode", Firn, "`atomicnode.Next`: compare-and-swap and a cheap clock", false, openNode(false)},
	{"atomicnode-ctx", Firn, "`atomicnode.NextContext`, with a context that can be cancelled", false, openNode(true)},
	{"ring", Step, "a ring with one ID a slot, whose filler borrows time without bound, as in Baidu's uid-generator", false, onLadder(openRing)},
	{"shards", Step, "blocks in shards picked by `fastrand`", false, onLadder(openShards)},
	{"cached-noring", Firn, "`cachedgen.Next` with `RingSize: -1`: a block for each P, minted by callers", true, openCached(asNext, noRing)},
	{"cached", Firn, "`cachedgen.Next`: a block for each P, prefetched through the ring", true, openCached(asNext)},
	{"cached-ctx", Firn, "`cachedgen.NextContext`, with a context that can be cancelled", true, openCached(asNextContext)},
	{"cached-shard", Firn, "`cachedgen.Next` and `Layout.WithShard`, on a layout with a caller's field", true, openSharded},
	{"cached-128", Firn, "`cached` with `MaxWorkers: 128`", true, openCached(asNext, manyWorkers)},
	{"local", Firn, "`Local.Next`: a block for each goroutine", true, openCached(asLocal)},
	{"local-128", Firn, "`local` with `MaxWorkers: 128`", true, openCached(asLocal, manyWorkers)},
	{"fill", Firn, "`cachedgen.Fill` of 1,024 IDs, of which the caller reads one", true, openCached(asFill)},
	{"fill-128", Firn, "`fill` with `MaxWorkers: 128`", true, openCached(asFill, manyWorkers)},
	{"increment", Bound, "a bare increment of the goroutine's own counter: the limit for one ID a call", false, openIncrement},
	{"pinned", Bound, "`increment` between `procPin` and `procUnpin`: the limit for a block for each P", false, openPinned},
	{"per-p", Bound, "`pinned` with a counter for each P, which is found by the number that `procPin` returns", false, openPerP},
	{"swap", Bound, "a bare compare-and-swap of one shared word: the limit for `atomicnode` on one core", false, openSwap},
	{"sketch", Bound, "the processor's counter and one compare-and-swap, in one cache line: the limit for a quiet call", false, openSketch},
	{"noop", Bound, "no generator: the floor of the method", false, openNoop},
	{"bwmarrin", Peer, "bwmarrin/snowflake: one shared `Node`, its `NodeBits` and `StepBits` set to the layout", false, openBwmarrin},
	{"sonyflake", Peer, "sony/sonyflake v2: one shared `Sonyflake`, set to the layout; its default stops at 25,600 IDs/s", false, openSonyflake},
	{"xid", Peer, "rs/xid: `New`, 96 bits", false, openXID},
	{"ulid", Peer, "oklog/ulid: `Make`, 128 bits", false, openULID},
	{"uuid4", Peer, "google/uuid: `NewRandom`, 128 bits", false, openUUID4},
	{"uuid4-pool", Peer, "`uuid4` after `EnableRandPool`", false, withRandPool(openUUID4)},
	{"uuid7", Peer, "google/uuid: `NewV7`, 128 bits", false, openUUID7},
	{"uuid7-pool", Peer, "`uuid7` after `EnableRandPool`", false, withRandPool(openUUID7)},
}

// Select returns the contenders in a comma-separated list, in the order of All.
func Select(list string) ([]Contender, error) {
	names := strings.Split(list, ",")
	var known []string
	var picked []Contender
	for _, c := range All {
		known = append(known, c.Name)
		if slices.Contains(names, c.Name) {
			picked = append(picked, c)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no contender is called %q; choose from %s", name, strings.Join(known, ","))
		}
	}
	return picked, nil
}

// shared is Instance.Caller for a Caller that has no state of its own.
func shared(c Caller) func() Caller { return func() Caller { return c } }
