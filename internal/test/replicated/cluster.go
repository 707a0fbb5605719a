// Package replicated is a store in memory that fails over to a lagging replica, for
// tests on synthetic time. It guards claims as firn's real stores do, by the real roll.
package replicated

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
)

// A Guard is the way in which a cluster makes claims survive.
type Guard string

// The guards.
const (
	Grace Guard = "grace" // SQL whose replicas firn cannot see
	Slots Guard = "slots" // PostgreSQL with slots
	Hosts Guard = "hosts" // MySQL with its replicas in the URL
	Wait  Guard = "wait"  // Redis
)

// A Failover is one change of primary. The first replica misses the writes of Lag and is
// then promoted. Counted from there, the old primary goes on for Linger, and the new
// one can be reached after Down.
type Failover struct {
	Lag, Linger, Down time.Duration
	Hang              bool // a call that reaches no server blocks rather than fails
	Away              bool // the replica disconnects, where it would only stall
	Restart           bool // the new primary no longer tells whose successor it is
}

// Inside draws a failover that repeats no ID: every running process can find the new primary.
func (g Guard) Inside(rng *rand.Rand) Failover {
	upTo := func(most time.Duration) time.Duration { // often all of it, or none
		return min(max(time.Duration((rng.Float64()*1.5-0.25)*float64(most)), 0), most)
	}
	long := func() time.Duration {
		return upTo([]time.Duration{5 * time.Second, 20 * time.Second, time.Minute, 5 * time.Minute}[rng.IntN(4)])
	}
	f := Failover{Lag: upTo(10*time.Second - time.Millisecond), Linger: upTo(kv.Linger), Hang: rng.IntN(2) == 0}
	switch g {
	case Slots, Hosts:
		f.Lag, f.Linger, f.Away = long(), long(), rng.IntN(2) == 0
	case Wait:
		f.Lag, f.Linger, f.Away = upTo(kv.ReplicaPatience-kv.Linger), long(), rng.IntN(2) == 0
	}
	f.Down = []time.Duration{0, 0, upTo(4 * time.Second), 25*time.Second + upTo(15*time.Second)}[rng.IntN(4)]
	return f
}

// A Cluster is a primary and its replicas. Its methods other than Connect are for one
// goroutine at a time.
type Cluster struct {
	guard Guard

	mu           sync.Mutex
	primary, old *server
	hang         bool
}

type server struct {
	name        string
	generation  int // how many failovers came before it
	restarted   bool
	records     map[string][]byte
	position    int64
	replicas    []*replica
	from, until time.Time // when it can be reached; a zero until is for ever
	seen        time.Time // when it was first called
}

type replica struct {
	name     string
	records  map[string][]byte
	position int64
	queue    []write // that it has yet to get
	delay    time.Duration
	stopped  time.Time // zero while it follows
	away     bool
}

type write struct {
	at    time.Time
	key   string
	value []byte
}

// New returns an empty cluster with one replica.
func New(guard Guard) *Cluster { return NewWith(guard, 1) }

// NewWith returns an empty cluster with some replicas.
func NewWith(guard Guard, replicas int) *Cluster {
	c := &Cluster{guard: guard, primary: &server{name: "node0", records: map[string][]byte{"default/init": {1}}}} // any record makes a namespace exist
	for i := range replicas {
		c.primary.adopt(fmt.Sprint("node", i+1))
	}
	if guard == Wait {
		c.observe()
	}
	return c
}

// observe is some process's check of the store. Only a slot shows what a replica did while nobody looked.
func (c *Cluster) observe() {
	if c.guard == Wait || c.guard == Hosts {
		_, _ = c.Connect(Next, 0).Load(context.Background(), names.AboutKey)
	}
}

func (s *server) adopt(name string) {
	s.replicas = append(s.replicas, &replica{name: name, records: maps.Clone(s.records), position: s.position})
}

func (s *server) write(key string, value []byte) {
	s.records[key] = value
	s.position++
	for _, r := range s.replicas {
		r.queue = append(r.queue, write{time.Now(), key, value})
	}
}

func (r *replica) catchUp() {
	for ; len(r.queue) > 0 && r.stopped.IsZero() && time.Since(r.queue[0].at) >= r.delay; r.queue = r.queue[1:] {
		r.records[r.queue[0].key] = r.queue[0].value
		r.position++
	}
}

// first changes the first replica.
func (c *Cluster) first(change func(*replica)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.primary.replicas[0].catchUp()
	change(c.primary.replicas[0])
}

// Delay gives the first replica a steady lag.
func (c *Cluster) Delay(d time.Duration) { c.first(func(r *replica) { r.delay = d }) }

// Stop makes the first replica stall or disconnect, unless it has stopped already.
func (c *Cluster) Stop(away bool) {
	c.first(func(r *replica) {
		if r.stopped.IsZero() {
			r.stopped, r.away = time.Now(), away
		}
	})
}

// Mend ends a Stop.
func (c *Cluster) Mend() {
	c.first(func(r *replica) { r.stopped, r.away = time.Time{}, false })
	c.observe()
}

// FailOver returns once the new primary can be reached and the old one is gone. The other
// replicas then follow the new one, and so does the old one.
func (c *Cluster) FailOver(f Failover) {
	c.Stop(f.Away)
	time.Sleep(f.Lag)

	c.first(func(r *replica) {
		old := c.primary
		next := &server{name: r.name, generation: old.generation + 1, restarted: f.Restart, records: maps.Clone(r.records), position: r.position, from: time.Now().Add(f.Down)}
		for _, other := range old.replicas[1:] {
			other.catchUp()
			other.stopped, other.away = time.Now(), c.guard == Wait
			next.adopt(other.name)
		}
		if c.guard == Wait && !r.away { // it reports no more; on SQL a partition can hide that for a minute
			r.stopped, r.away = time.Now(), true
		}
		c.old, c.primary, c.hang, old.until = old, next, f.Hang, time.Now().Add(f.Linger)
		if c.guard == Grace { // where nothing would tell whether it has come back
			next.adopt(old.name)
		}
	})
	time.Sleep(max(f.Linger, f.Down))

	if c.guard != Grace {
		c.mu.Lock()
		c.primary.adopt(c.old.name)
		c.mu.Unlock()
		c.observe()
	}
}
