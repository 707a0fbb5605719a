package replicated

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/roll"
)

// A Route says which server a pool calls while both can be reached.
type Route int

// The routes.
const (
	Any  Route = iota // one of the next three, drawn anew for each failover
	Old               // the old primary, until that stops or the pool finds out
	Next              // the new primary
	Both              // either, drawn for each call
	Cut               // the old primary, together with which it is cut off from the rest
)

const rollKey = ".replicas"

// A Pool is one process's connections. It is a firn.Store, a firn.StoreClock and a
// firn.StoreClaimer.
type Pool struct {
	cluster *Cluster
	roll    *roll.Caller

	// Under the cluster's mu:
	rng        *rand.Rand
	route      Route
	drawn      Route
	drawnFor   *server
	inUse      *server
	moves      int
	generation int // on SQL it keeps off the servers before this
	hangs      bool
	hung       time.Time
	each       time.Duration
}

// Connect returns a new pool.
func (c *Cluster) Connect(route Route, seed uint64) *Pool {
	p := &Pool{cluster: c, route: route, rng: rand.New(rand.NewPCG(seed, 0))}
	p.roll = roll.New(primary{p}, rollKey, "")
	if p.onSQL() && c.guard != Grace { // as the first check does
		_ = primary{p}.Vouch(context.Background(), roll.Sight{})
	}
	return p
}

// Hanging makes a call block now and then, before or after its effect, though not twice in a grace.
func (p *Pool) Hanging() *Pool {
	p.hangs = true
	return p
}

// Slow makes each call take a while, as on a server that has just taken over all the load.
func (p *Pool) Slow(each time.Duration) {
	p.cluster.mu.Lock()
	defer p.cluster.mu.Unlock()
	p.each = each
}

var errDown = errors.New("no server answers")

func (p *Pool) onSQL() bool { return p.cluster.guard != Wait }

// serverLocked returns nil if the pool reaches none.
func (p *Pool) serverLocked() *server {
	c, now := p.cluster, time.Now()
	if p.drawnFor != c.primary {
		if p.drawnFor, p.drawn = c.primary, p.route; p.route == Any {
			p.drawn = Old + Route(p.rng.IntN(3))
		}
	}
	s := c.primary
	switch {
	case c.old != nil && now.Before(c.old.until) && c.old.generation >= p.generation && p.drawn != Next && (p.drawn != Both || p.rng.IntN(2) == 0):
		s = c.old // which may itself have been promoted, and never called
	case now.Before(s.from):
		return nil
	}
	if s.seen.IsZero() {
		s.seen = now
	}
	if s != p.inUse && p.onSQL() {
		p.inUse, p.moves = s, p.moves+1
	}
	return s
}

func (p *Pool) call(ctx context.Context, op func(*server) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c, err := p.cluster, errDown
	c.mu.Lock()
	if each := p.each; each > 0 {
		c.mu.Unlock()
		if err := kv.Sleep(ctx, each); err != nil {
			return err
		}
		c.mu.Lock()
	}
	s := p.serverLocked()
	_, bounded := ctx.Deadline()
	hangs := p.hangs && bounded && time.Since(p.hung) > kv.Grace && p.rng.IntN(20) == 0
	if hangs {
		p.hung = time.Now()
	}
	if s != nil && (!hangs || p.rng.IntN(2) == 0) {
		err = op(s)
	}
	hangs = hangs || s == nil && c.hang
	c.mu.Unlock()
	if hangs {
		<-ctx.Done()
		return errDown
	}
	return err
}

// Load implements firn.Store.
func (p *Pool) Load(ctx context.Context, key string) (value []byte, err error) {
	if key == names.AboutKey {
		return p.standing(ctx)
	}
	err = p.call(ctx, func(s *server) error {
		value = bytes.Clone(s.records[key])
		return nil
	})
	return value, err
}

func (p *Pool) standing(ctx context.Context) ([]byte, error) {
	s, err := p.roll.Standing(ctx)
	if err != nil {
		return nil, err
	}
	p.cluster.mu.Lock()
	defer p.cluster.mu.Unlock()
	if s.History = fmt.Sprint(s.History, "/", p.moves); p.onSQL() {
		s.Failovers = int64(p.generation)
	}
	return json.Marshal(s)
}

// List implements firn.Store.
func (p *Pool) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	found := map[string][]byte{}
	return found, p.call(ctx, func(s *server) error {
		for key, value := range s.records {
			if strings.HasPrefix(key, prefix) && key != rollKey {
				found[key] = bytes.Clone(value)
			}
		}
		return nil
	})
}

// Now implements firn.StoreClock.
func (p *Pool) Now(ctx context.Context) (time.Time, error) {
	return time.Now(), p.call(ctx, func(*server) error { return nil })
}

// WithClaim implements firn.StoreClaimer.
func (*Pool) WithClaim(ctx context.Context, term time.Duration) context.Context {
	return kv.WithClaim(ctx, term)
}

// CompareAndSwap implements firn.Store.
func (p *Pool) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	claim, isClaim := kv.ClaimOf(ctx)
	if !isClaim {
		return p.plainly(ctx, key, old, new)
	}
	waits := !claim.Starts || !p.onSQL()
	if !waits {
		p.roll.LookAround(ctx)
	}
	tally, err := p.roll.Call(ctx)
	if err = cmp.Or(err, tally.Takeover(claim.Term)); err == nil && waits {
		err = tally.Obstacle()
	}
	if err != nil {
		return false, err
	}
	swapped, err := p.swap(ctx, tally.History, p.onSQL(), key, old, new)
	if swapped && waits {
		err = p.roll.Confirm(ctx, tally.History, 0, roll.ConfirmWait)
	}
	return swapped && err == nil, err
}

const errMoved = kv.NotYet("the pool leads to several primaries")

func (p *Pool) plainly(ctx context.Context, key string, old, new []byte) (bool, error) {
	if p.onSQL() {
		return p.swap(ctx, "", false, key, old, new)
	}
	if swapped, err := p.swap(ctx, p.roll.Last().History, false, key, old, new); !errors.Is(err, errMoved) {
		return swapped, err
	}
	s, err := p.roll.Standing(ctx)
	if err != nil || s.Doubt != "" {
		return false, cmp.Or(err, error(errMoved))
	}
	return p.swap(ctx, s.History, false, key, old, new)
}

// swap writes on the server with that history, or on any for "".
func (p *Pool) swap(ctx context.Context, history string, grace bool, key string, old, new []byte) (swapped bool, err error) {
	err = p.call(ctx, func(s *server) error {
		switch {
		case grace && s.generation > 0 && time.Since(s.seen) < kv.Grace:
			return kv.NotYet("it has failed over, and keeps a grace")
		case history != "" && history != fmt.Sprint(s.generation):
			return errMoved
		}
		if swapped = bytes.Equal(s.records[key], old); swapped {
			s.write(key, bytes.Clone(new))
		}
		return nil
	})
	return swapped && err == nil, err
}

// primary is the pool's roll.Server.
type primary struct{ *Pool }

func (p primary) Sight(ctx context.Context) (sight roll.Sight, err error) {
	const noticed = 3 * time.Second // how long a Redis replica that is silent looks alive
	err = p.call(ctx, func(s *server) error {
		if p.onSQL() {
			p.generation = s.generation
		}
		sight = roll.Sight{
			History: fmt.Sprint(s.generation), Position: s.position + 1, Now: time.Now(), Stored: s.records[rollKey],
			Promoted: s.generation > 0, Pinned: true,
		}
		if sight.Shun = !p.onSQL(); sight.Shun && s.generation > 0 && !s.restarted {
			sight.Former = fmt.Sprint(s.generation - 1)
		}
		for _, r := range s.replicas {
			r.catchUp()
			seen := roll.Replica{Name: r.name, Position: r.position + 1, Away: r.away}
			switch p.cluster.guard {
			case Grace:
				seen, sight.Unseen = roll.Replica{Name: roll.Nameless, Blind: true}, "firn cannot see the replica"
			case Hosts:
				if seen.Listed, sight.Host = true, s.name; r.away {
					seen.Position = 0
				}
			case Wait:
				if seen.Away = false; r.away && time.Since(r.stopped) > noticed {
					continue
				}
			}
			sight.Replicas = append(sight.Replicas, seen)
		}
		if old := p.cluster.old; p.cluster.guard == Hosts && old != nil && len(s.replicas) < len(old.replicas) {
			sight.Host, sight.Replicas = s.name, append(sight.Replicas, roll.Replica{Name: old.name, Listed: true, Away: true})
		}
		return nil
	})
	return sight, err
}

func (p primary) Save(ctx context.Context, s roll.Sight, stored []byte) error {
	_, err := p.swap(ctx, s.History, false, rollKey, s.Stored, stored)
	return err
}

func (p primary) Vouch(_ context.Context, s roll.Sight) error {
	c := p.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	replaced := s.History != fmt.Sprint(c.primary.generation)
	switch {
	case !p.onSQL() && replaced:
		return errors.New("no majority of the Sentinels names this master")
	case replaced && p.route != Cut && !time.Now().Before(c.primary.from):
		p.generation, p.moves = c.primary.generation, p.moves+1
		return errors.New("the database has failed over")
	}
	return nil
}
