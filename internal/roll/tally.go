package roll

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/firn-id/firn/internal/kv"
)

// A Tally is the result of one roll call.
type Tally struct {
	Sight
	Called   time.Time // by this process's clock
	standbys []standby
	promoted int64 // as in a roll
	// unvouched is nil if no replica is missing, or the server is known to be the primary all
	// the same. It is errAsking until the evidence is in.
	unvouched error
}

// Counted returns how many replicas must have a claim.
func (t Tally) Counted() int { return len(t.those(func(b standby) bool { return !b.Off })) }

// Lone reports whether the server is known to have no replica.
func (t Tally) Lone() bool { return !t.Now.IsZero() && len(t.standbys) == 0 }

// Takeover returns the kv.NotYet that keeps a worker with its silent holder, if any. That
// one's renewals do not wait for replicas, so a promoted one may lack them.
func (t Tally) Takeover(term time.Duration) error {
	if left := time.UnixMilli(t.promoted).Add(kv.ReplicaPatience).Add(term).Sub(t.Now); term > 0 && t.promoted > 0 && left > 0 {
		return kv.NotYet(fmt.Sprintf("waiting at most %v more to take over a worker: after a failover its holder may still be using it",
			wholeSeconds(left)))
	}
	return nil
}

// Obstacle returns the kv.NotYet that keeps a claim from being written now, if any.
func (t Tally) Obstacle() error {
	return t.waitFor(func(b standby) bool { return b.Gone || b.Since != 0 && b.age(t.Now) >= refuseAfter })
}

// lacks returns the kv.NotYet that keeps the writes up to position from being good, if any.
func (t Tally) lacks(position int64) error {
	return t.waitFor(func(b standby) bool { return b.position < position })
}

func (t Tally) waitFor(late func(standby) bool) error {
	awaited := t.those(func(b standby) bool { return !b.Off && late(b) })
	var left time.Duration
	for _, b := range awaited {
		if b.Since == 0 {
			left = kv.ReplicaPatience
		}
		left = max(left, kv.ReplicaPatience-b.age(t.Now))
	}
	if left > 0 && !t.doubtful() {
		return kv.NotYet(fmt.Sprintf("waiting at most %v more for a replica to catch up: %s", wholeSeconds(left), list(awaited)))
	}
	awaited = append(awaited, t.those(func(b standby) bool { return b.Off && !b.forgotten(t.Now) })...)
	if len(awaited) > 0 && t.unvouched != nil {
		return kv.NotYet(fmt.Sprintf("waiting for a replica that may have been promoted: %s; %v", list(awaited), t.unvouched))
	}
	return nil
}

// Standing returns what the holders of reservations need to know.
func (t Tally) Standing() kv.Standing {
	s := kv.Standing{History: t.History, Position: t.Position, Kept: t.Position, Unseen: t.Unseen, Server: t.History, Confirmed: t.Position}
	s.WrittenOff = names(t.those(standby.unfit))
	for _, b := range t.those(func(b standby) bool { return !b.forgotten(t.Now) }) {
		s.Kept = min(s.Kept, b.position)
	}
	for _, b := range t.those(func(b standby) bool { return !b.Off }) {
		s.Confirmed = min(s.Confirmed, b.position)
	}
	if t.Shun { // the store counts none, but a later promotion has a later time
		s.Failovers = t.promoted
	}
	if t.lacks(s.Confirmed) != nil {
		s.Confirmed = 0
	}
	if t.doubtful() && !kv.IsNotYet(t.unvouched) {
		s.Doubt = fmt.Sprintf("a replica may have been promoted: %s; %v", list(t.missing()), t.unvouched)
	}
	return s
}

func (t Tally) doubtful() bool { return t.unvouched != nil && !errors.Is(t.unvouched, errAsking) }

// missing returns the replicas whose promotion would go unnoticed without evidence.
func (t Tally) missing() []standby {
	return t.those(func(b standby) bool { return b.Since != 0 && !b.forgotten(t.Now) })
}

func (t Tally) those(are func(standby) bool) []standby {
	return slices.DeleteFunc(slices.Clone(t.standbys), func(b standby) bool { return !are(b) })
}

// names leaves out the nameless if there are as many hosts, which are then the same
// replicas under better names.
func names(standbys []standby) []string {
	var hosts, others []string
	for _, b := range standbys {
		if b.Listed {
			hosts = append(hosts, b.Name)
		} else {
			others = append(others, cmp.Or(b.Name, "one that followed the former primary"))
		}
	}
	slices.Sort(hosts)
	slices.Sort(others)
	if len(others) <= len(hosts) {
		others = slices.DeleteFunc(others, func(name string) bool { return name == Nameless })
	}
	return append(hosts, others...)
}

// Nameless is the name of a replica that a primary only counts.
const Nameless = "one that the primary does not name"

func list(standbys []standby) string { return strings.Join(names(standbys), ", ") }

func wholeSeconds(d time.Duration) time.Duration {
	return max(d, (d + time.Second - 1).Truncate(time.Second))
}
