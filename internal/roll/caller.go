package roll

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
)

const (
	// ConfirmWait is how long a claim's own call waits for the replicas. It is below a
	// caller's patience, so that the caller's error can name the one that is late.
	ConfirmWait = time.Second
	// lateAfter is when a replica that lacks a write has a miss. Redis's report once a second.
	lateAfter = 1500 * time.Millisecond
	// vouchEvery lets a process hear of a promotion well within the grace.
	vouchEvery = 3 * time.Second
	// mostDeposed is how many old primaries a process remembers.
	mostDeposed = 8
)

// A Server is a primary, as a store reaches it.
type Server interface {
	// Sight only reads.
	Sight(ctx context.Context) (Sight, error)
	// Save replaces s.Stored on the server of s, unless somebody else has done so.
	Save(ctx context.Context, s Sight, stored []byte) error
	// Vouch returns nil if the server of s is still the primary as far as can be found out,
	// and otherwise why not. Where it finds the new one, the store moves there. A kv.NotYet
	// holds back claims, but is no reason for a holder to stop.
	Vouch(ctx context.Context, s Sight) error
}

// A Caller calls the roll for one store. It is safe for concurrent use.
type Caller struct {
	server Server
	born   time.Time
	check  func(version int, damage error) error

	evidence Errand[evidence]

	mu sync.Mutex
	// Under mu: the histories that a server has been seen to succeed, the latest last.
	deposed []string
	// Under mu, and of the history of last:
	last   Tally
	due    due // the oldest position seen that a replica without a miss has yet to reach
	unseen struct {
		why string
		at  time.Time
	}
}

type evidence struct {
	history string
	doubt   error
}

var errAsking = errors.New("finding out whether this server is still the primary")

// New returns a caller whose roll is stored under a name. remedy is for one that is damaged.
func New(server Server, name, remedy string) *Caller {
	format := kv.Format{Version: version, Remedy: remedy}
	return &Caller{server: server, born: time.Now(), check: func(version int, damage error) error {
		return kv.NewClient(nil).Check(format, name, version, damage)
	}}
}

// Last returns the latest tally, which is zero before the first.
func (c *Caller) Last() Tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

// Deposed returns the histories whose servers Call refuses. A holder's sureness of the new
// primary would otherwise cover renewals on the old one, where they keep no rival away.
func (c *Caller) Deposed() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.last.Called) >= kv.ShunFor {
		c.deposed = nil
	}
	return c.deposed
}

// Call holds the roll against the server, and stores what has changed unless ctx is
// read-only. If only that fails, the tally is good too.
func (c *Caller) Call(ctx context.Context) (Tally, error) {
	s, err := c.server.Sight(ctx)
	if err != nil {
		return Tally{}, err
	}
	if slices.Contains(c.Deposed(), s.History) {
		return Tally{}, kv.ErrDeposed
	}
	r := roll{Version: version}
	if len(s.Stored) > 0 {
		r.Version = 0
		damage := json.Unmarshal(s.Stored, &r)
		if err := c.check(r.Version, damage); err != nil {
			return Tally{}, err
		}
	}
	r, standbys := r.after(s, c.recall(s))
	t := Tally{Sight: s, Called: time.Now(), standbys: standbys, promoted: r.Promoted}
	if len(t.missing()) > 0 {
		t.unvouched = c.vouch(ctx, s)
	}
	for i, b := range standbys {
		standbys[i].Off = b.Off || b.Since != 0 && b.age(s.Now) >= kv.ReplicaPatience && t.unvouched == nil
	}
	if !c.remember(&t) {
		return Tally{}, kv.ErrDeposed
	}

	r = r.with(standbys)
	stored, err := json.Marshal(r)
	_, readOnly := checkup.Of(ctx)
	if err != nil || readOnly || bytes.Equal(stored, s.Stored) || len(s.Stored) == 0 && len(standbys) == 0 && r.Promoted == 0 {
		return t, err
	}
	return t, c.server.Save(ctx, s, stored)
}

// recall returns the position that is due by now.
func (c *Caller) recall(s Sight) (d due) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.History != c.last.History || c.due.position > s.Position {
		c.due, c.unseen.why = due{}, ""
	}
	if age := s.Now.Sub(c.due.since).Abs(); age >= lateAfter {
		// After a long pause between calls the replica still gets its time.
		d = due{c.due.position, s.Now.Add(-min(age, refuseAfter))}
	}
	return d
}

// remember makes t the last tally, unless its server has a successor. It
// also settles whether there are replicas that firn cannot see.
func (c *Caller) remember(t *Tally) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A restart, or a second failover, hides the succession. The old primary's roll then still
	// lacks the promotion that the new one's has.
	if t.Shun && t.promoted < c.last.promoted && t.Former != c.last.History && time.Since(c.last.Called) < kv.ShunFor {
		c.deposeLocked(t.History, c.last.History)
	}
	if slices.Contains(c.deposed, t.History) {
		return false
	}
	c.deposeLocked(t.Former, t.History)
	shown := slices.DeleteFunc(slices.Clone(t.Replicas), func(r Replica) bool { return r.Listed || r.Away })
	if len(t.those(func(b standby) bool { return b.Listed && !b.stray && !b.Off })) >= max(len(shown), 1) {
		t.Unseen = ""
	}
	// One that has just left may lack what was written meanwhile.
	if t.Unseen != "" {
		c.unseen.why, c.unseen.at = t.Unseen, time.Now()
	} else if time.Since(c.unseen.at) < kv.ReplicaPatience {
		t.Unseen = c.unseen.why
	}
	if !slices.ContainsFunc(t.standbys, func(b standby) bool { return b.Since == 0 && b.position < c.due.position }) {
		c.due = due{t.Position, t.Now}
	}
	c.last = *t
	return true
}

func (c *Caller) deposeLocked(history, successor string) {
	if history != "" && history != successor && !slices.Contains(c.deposed, history) {
		c.deposed = append(c.deposed[max(len(c.deposed)+1-mostDeposed, 0):], history)
	}
}

func (c *Caller) vouch(ctx context.Context, s Sight) error {
	found, at := c.evidence.Run(ctx, vouchEvery, Brief, func(ctx context.Context) evidence {
		return evidence{s.History, c.server.Vouch(ctx, s)}
	})
	// A doubt stands until it is cleared.
	if found.history != s.History || found.doubt == nil && time.Since(at) > vouchEvery+2*AskLimit {
		return errAsking
	}
	return found.doubt
}

// LookAround precedes a claim that will wait for no replica. It gives the store the chance to
// find a successor, since a primary can take a minute to miss a replica that was promoted. A
// new store has only just connected.
func (c *Caller) LookAround(ctx context.Context) {
	if last := c.Last(); len(last.standbys) > 0 && time.Since(c.born) > vouchEvery {
		_ = c.vouch(ctx, last.Sight)
	}
}

// Confirm follows a claim's write, which lies at or below position in a history; zero
// stands for the present position. It returns nil once the replicas have it, and after
// wait a *kv.Unconfirmed.
func (c *Caller) Confirm(ctx context.Context, history string, position int64, wait time.Duration) error {
	again := func(ctx context.Context) (bool, error) {
		t, err := c.Call(ctx)
		if err != nil || t.History != history {
			return false, err
		}
		if position == 0 {
			position = t.Position
		}
		err = t.lacks(position)
		return err == nil, err
	}
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	for began := time.Now(); ; {
		confirmed, err := again(ctx)
		late, waits := errors.AsType[kv.NotYet](err)
		switch waited := time.Since(began); {
		case confirmed:
			return nil
		case err == nil:
			return kv.NotYet("the store has failed over before its replicas had a write")
		case !waits:
			return err
		case waited >= wait || kv.Sleep(ctx, waited/4+50*time.Microsecond) != nil:
			return &kv.Unconfirmed{NotYet: late, Confirm: again, Point: kv.Point{Server: history, Position: position}}
		}
	}
}

// Standing answers a Load of names.AboutKey. Only claims need the roll, so one that cannot
// be read or stored is no error here.
func (c *Caller) Standing(ctx context.Context) (kv.Standing, error) {
	t, err := c.Call(ctx)
	if !t.Now.IsZero() || errors.Is(err, kv.ErrUnusable) {
		s := t.Standing()
		if err != nil { // a write-off makes no claim good before it is stored
			s.Confirmed = 0
		}
		return s, nil
	}
	return kv.Standing{}, err
}
