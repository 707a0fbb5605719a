// Package roll keeps the roll of a primary's replicas, on Redis and on SQL alike. A claim
// is good once every replica on the roll has it, so that no promotion can lose it.
//
// The roll is stored beside the records, since the present replicas are not enough to go
// by: to a primary, one that was promoted has merely left. Its rules:
//
//  1. Every replica counts from its first sight, connected or not, synchronous or not.
//     Only a Fleeting one must stay for a second before it is missed.
//  2. One that is away or behind has a miss: since when, and which position it lacks. While
//     a miss stands, claims fail before they write, so that retries use up nothing.
//  3. A miss, or a write-off, is void as soon as the replica has that position. It is still
//     reported as written off until it has what went on without it.
//  4. After kv.ReplicaPatience the replica is written off, and claims go on without it,
//     but only while there is evidence that the server is still the primary.
//
// Each of these shortcuts repeats numbers, and fails the simulation:
//
//   - To wait for any one replica, or for none beside a synchronous one: the other is promoted.
//   - To count only replicas that were seen connected: one was cut off before firn first looked.
//   - To make a replica that returns prove itself: its next cut goes unnoticed.
//   - To let a miss stand after the replica has caught up: an old blip has used up the patience.
//   - To go on alone without evidence: the missing replica is the new primary.
package roll

import (
	"cmp"
	"slices"
	"time"

	"github.com/firn-id/firn/internal/kv"
)

const (
	// refuseAfter is the age from which a miss of a replica that is in sight stops claims.
	// Under a shorter, steady lag they only take longer.
	refuseAfter = 5 * time.Second
	// unwatched is how long past its end a miss can be while anybody is looking.
	unwatched = 10 * time.Second
	// forgetAfter is how long a replica that is missing is still taken to be promotable.
	forgetAfter = 10 * time.Minute
)

// A Sight is what a primary shows at one moment.
type Sight struct {
	// History names the server's line of writes, and Position says how far that has come.
	History  string
	Position int64
	Now      time.Time
	Replicas []Replica
	// Stored is the roll as the server has it, or empty.
	Stored []byte

	// Promoted says that the server has taken over from another. Pinned says that a write
	// can make sure of landing on this server.
	Promoted, Pinned bool
	// Shun says that the store leaves it to the Caller to keep off old primaries. Former is then
	// the history that the server has taken over, if it tells.
	Shun   bool
	Former string
	// Host is the server's own name among the Listed ones, if it has one.
	Host string
	// Hidden says that it shows only Listed replicas to this process.
	Hidden bool
	// Unseen is as in kv.Standing, unless the Listed replicas account for all the others.
	Unseen string
}

// A Replica is one as it is seen. Names need not differ.
type Replica struct {
	Name string
	// Position is how far it is known to have the primary's writes.
	Position int64
	// Blind says that it is connected and hides its position, so nothing can wait for it.
	Blind bool
	// Fleeting says that it may be a passing connection of one that is shown otherwise. It
	// is missed only if it has been seen to stay for a second.
	Fleeting bool
	// Away says that it is known, but does not follow at present.
	Away bool
	// Listed says that it is a host of this process's URL. Another process may not know it.
	// Stray says of such a host that it is down or has gone its own way.
	Listed, Stray bool
}

// A roll is the stored form. Its times are the server's, in Unix milliseconds.
type roll struct {
	Version  int     `json:"v"`
	History  string  `json:"replid"`
	Replicas []entry `json:"replicas,omitempty"`
	// Promoted is when firn first saw the latest promotion, or what may have been one.
	Promoted int64  `json:"promoted_ms,omitempty"`
	Host     string `json:"host,omitempty"`
	// Awaited names the former primary's replicas, while some have yet to follow this one. It
	// keeps another, such as that primary itself, from standing in. If it is empty, any will do.
	Awaited []string `json:"awaited,omitempty"`
}

const version = 1

// An entry is a replica on a roll.
type entry struct {
	// Name keeps a newcomer from standing in for a replica that was promoted. It is
	// empty for one that has not yet followed a new primary.
	Name   string `json:"addr,omitempty"`
	Listed bool   `json:"listed,omitempty"`
	// Has is a position that a Listed one was seen to have, for those who cannot reach it.
	Has int64 `json:"has,omitempty"`
	// Met is when a Fleeting one was first seen, until it has stayed.
	Met int64 `json:"met_ms,omitempty"`
	// Owes is how far writes had gone on without it when its write-off ended, until it has them.
	Owes int64 `json:"owes,omitempty"`
	miss
}

func (e entry) nameless() bool { return e.Name == "" }

// unfit reports whether it may lack a claim that has been called good.
func (e entry) unfit() bool { return e.Off || e.Owes != 0 }

type miss struct {
	Since    int64 `json:"missing_ms,omitempty"` // zero if there is none
	Position int64 `json:"missed,omitempty"`
	Gone     bool  `json:"gone,omitempty"`  // the primary does not show it at all
	Again    bool  `json:"again,omitempty"` // Since has been reset
	Off      bool  `json:"off,omitempty"`   // it is written off
}

func (m miss) age(now time.Time) time.Duration { return now.Sub(time.UnixMilli(m.Since)) }

func (m miss) forgotten(now time.Time) bool { return m.Off && m.age(now) >= forgetAfter }

// A standby is an entry with what this process sees of it.
type standby struct {
	entry
	position int64
	stray    bool
	dark     bool // there is no telling whether it has come back and left again
}

// A due is a position that every replica has had time to reach, and the time of the write.
type due struct {
	position int64
	since    time.Time
}

// inherit returns the roll for a sight of another history.
func (r roll) inherit(s Sight) roll {
	next, now := roll{Version: version, History: s.History, Promoted: r.Promoted}, s.Now.UnixMilli()
	count := 0
	for _, e := range r.Replicas {
		if e.Listed || e.Off {
			continue
		}
		if count++; e.nameless() {
			next.Awaited = append(next.Awaited, r.Awaited...)
		} else {
			next.Awaited = append(next.Awaited, e.Name)
		}
	}
	next.Awaited = slices.Compact(slices.Sorted(slices.Values(next.Awaited)))
	// A restart can wipe out the trace of a promotion, so only a server that had no replica
	// and shows no trace is above suspicion.
	if count > 0 || s.Promoted {
		next.Promoted = now
	}
	// The replica that is now the primary will not come back, whether firn has missed other
	// promotions or not. Unless the write is pinned, the lower count could land on the old one.
	if s.Promoted && s.Pinned {
		count = max(count-1, 0)
	}
	next.Replicas = make([]entry, count)
	if r.Host != "" && r.Host != s.Host { // nobody waits for the old primary to come back as a replica
		next.Replicas = append(next.Replicas, entry{Name: r.Host, Listed: true, miss: miss{Since: now, Position: 1, Off: true}})
	}
	return next
}

// after holds the roll against a sight. It returns the replicas that concern this process,
// and the roll without them.
func (r roll) after(s Sight, d due) (roll, []standby) {
	if s.History != r.History && s.History != "" {
		r = r.inherit(s)
	}
	r.Promoted = min(r.Promoted, s.Now.UnixMilli()) // a clock that was ahead prolongs no wait
	r.Host = cmp.Or(r.Host, s.Host)

	// Of those with one name, the furthest ahead is taken for the one that has stayed, without a miss.
	entries := slices.SortedStableFunc(slices.Values(r.Replicas), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.Met, b.Met), cmp.Compare(min(a.Since, 1), min(b.Since, 1)))
	})
	seen := slices.SortedStableFunc(slices.Values(s.Replicas), func(a, b Replica) int { return cmp.Compare(b.Position, a.Position) })
	r.Replicas = nil
	var all []standby
	for _, replica := range seen {
		e := entry{Name: replica.Name, Listed: replica.Listed}
		if i := slices.IndexFunc(entries, func(e entry) bool { return e.Name == replica.Name && e.Listed == replica.Listed }); i >= 0 {
			e = entries[i]
			entries = slices.Delete(entries, i, i+1)
		} else if i := slices.IndexFunc(entries, entry.nameless); i >= 0 && r.awaits(replica) {
			entries = slices.Delete(entries, i, i+1)
		} else {
			e.Met = s.Now.UnixMilli()
		}
		if !replica.Fleeting || s.Now.Sub(time.UnixMilli(e.Met)).Abs() >= time.Second {
			e.Met = 0
		}
		if replica.Blind && e.Since != 0 && !e.Gone { // only those who see its position can judge that miss
			r.Replicas = append(r.Replicas, e)
			continue
		}
		all = append(all, e.inSight(replica, s, d))
	}
	for _, e := range entries {
		switch {
		case e.Listed || s.Hidden:
			r.Replicas = append(r.Replicas, e)
		case e.Met == 0 && !e.forgotten(s.Now):
			if e.Gone = true; e.Since == 0 {
				e.Since, e.Position = s.Now.UnixMilli(), s.Position+1
			}
			all = append(all, standby{entry: e, dark: true})
		}
	}
	for i := range all {
		all[i].tidy(s)
	}
	return r, all
}

func (r roll) awaits(replica Replica) bool {
	return !replica.Listed && (len(r.Awaited) == 0 || slices.Contains(r.Awaited, replica.Name))
}

func (e entry) inSight(r Replica, s Sight, d due) standby {
	if e.Has > s.Position { // from before a restore
		e.Has = 0
	}
	position := max(r.Position, e.Has)
	if r.Blind {
		position = s.Position
	}
	if e.Gone = false; e.Since != 0 && (position >= e.Position || r.Blind) {
		if e.Off {
			e.Owes = s.Position
		}
		if e.miss = (miss{}); e.Listed {
			e.Has = position
		}
	}
	if position >= min(e.Owes, s.Position) {
		e.Owes = 0
	}
	switch {
	case e.Since != 0:
	case position < s.Position && r.Away:
		e.Since, e.Position = s.Now.UnixMilli(), s.Position
	case position < d.position:
		e.Since, e.Position = d.since.UnixMilli(), d.position
	}
	return standby{entry: e, position: position, stray: r.Stray, dark: r.Away && r.Listed}
}

// tidy bounds a miss by the present, which a step of the clock or a restore can take back.
func (b *standby) tidy(s Sight) {
	if b.Since == 0 {
		return
	}
	b.Since, b.Position = min(b.Since, s.Now.UnixMilli()), min(b.Position, s.Position+1)
	// A miss that nobody has followed may be an old blip, and the replica newly cut off. It
	// starts again only once, or processes that come seldom and leave soon would never get past.
	if b.dark && !b.Off && !b.Again && b.age(s.Now) > kv.ReplicaPatience+unwatched {
		b.Since, b.Again = s.Now.UnixMilli(), true
	}
}

// with returns the roll with the standbys back on it, in an order that all processes share.
func (r roll) with(standbys []standby) roll {
	r.Replicas = slices.Clone(r.Replicas)
	for _, b := range standbys {
		if !b.Listed || b.Since != 0 || b.Has != 0 { // the URL remembers a host
			r.Replicas = append(r.Replicas, b.entry)
		}
	}
	if !slices.ContainsFunc(r.Replicas, entry.nameless) {
		r.Awaited = nil
	}
	slices.SortFunc(r.Replicas, func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Since, b.Since), cmp.Compare(a.Met, b.Met))
	})
	return r
}
