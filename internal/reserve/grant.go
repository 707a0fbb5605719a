// Package reserve is the protocol that makes IDs unique. This file has the whole
// argument.
//
// A worker's IDs form a line of positions. Its record holds a mark, the first
// position that nobody has reserved. A process moves the mark from m0 to m1 by
// compare-and-swap, and may issue from that grant, [m0, m1), only after the call
// has returned true. The mark falls only when a process gives back positions that
// it has not issued and never will. So no two processes issue the same position,
// whatever any clock says. Clocks only decide which worker is worth taking.
//
// That needs a store that keeps the writes it acknowledged; failover.go and repair.go
// are for one that loses some. It needs a grant to be in one process's memory; token.go is
// for a clone. It also needs four rules, since a process can be paused anywhere, a reply
// can be lost, and a write can land late:
//
//  1. A cursor serves one set of grants. Taking a worker again makes a new cursor,
//     so a paused caller cannot pair an old position with a new mark, between which
//     lies a stranger's grant. Mark only rises here; cursor.Init does the rest.
//  2. A cursor ends by a swap of a seal into its word, and what comes out is what
//     Release is given. A racing caller either lies below that, or fails. See
//     cursor.Seal.
//  3. A give-back is final once sent, even if it times out, since it may land at any
//     later time. See Release.
//  4. Every write carries a fresh random token. After an error or a refusal only the
//     token tells whether the record is still the grant's own; an equal mark, host
//     or pid proves nothing. See write.
//
// Processes can also take turns in one grant without the store. They divide it by
// grants in a second store, under the same rules, and each issues only what lies
// inside both. Such a shared grant is never given back, since no process can know
// that it is the last to use it. A copy of the second store would divide it again, so
// the record there names its place, and counts nowhere else. See Divide.
package reserve

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"go.uber.org/atomic"

	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/word"
)

// ErrTaken means that a stranger has written the worker's record.
var ErrTaken = errors.New("another process has taken the worker")

// A Writer is the process on whose behalf a grant writes.
type Writer struct {
	Holder  Holder
	Clock   *clock.Clock
	MaxLead time.Duration
	MaxAge  time.Duration
	Logger  *slog.Logger
	Shares  bool // it will Divide the grant
}

// Terms are those of one renewal.
type Terms struct {
	Horizon  time.Duration // how far beyond now + MaxLead it puts the mark
	Interval time.Duration // when the next is due at the latest
	Longest  time.Duration // the longest horizon of those that follow within kv.MostLost
	Patience time.Duration // if not zero, bounds each swap, each read and each repair
}

// A Grant is the positions [Start, Mark) of one worker. Renew, Release, Divide and Repairs
// are for one goroutine at a time; the other methods are for anybody.
type Grant struct {
	Worker int64
	Start  uint64 // m0, the mark as first read

	space  *Space
	writer Writer
	name   string // starts each of its tokens

	mark  word.Uint64 // m1; raised only after the store has acknowledged it
	taken atomic.Bool

	seen     []byte // the record to swap from
	highest  uint64 // the highest mark seen in a record of this grant
	released bool   // a give-back has been sent, or would have been
	giving   uint64 // the mark of that give-back

	// For failover.go and repair.go:
	from     uint64        // the later of Start and the claim's tick
	idle     stretch       // as in a Record
	lostTerm time.Duration // of the record that the grant starts from
	settled  settledMark
	lowered  uint64
	repairs  int

	// For token.go:
	sender   sender
	alone    uint64 // a clone that is yet to be found was made after all IDs below this
	untried  bool   // it was joined, and nothing is issued from it before a renewal
	forsaken atomic.Bool

	shared  bool   // other processes may issue from it too
	place   string // as in a Backing
	divides *Grant // the shared grant of which this is one process's turn

	// For tenure.go:
	disputed bool        // lost writes have let a stranger into the grant
	turn     *Grant      // this process's, in a shared grant
	attested word.Uint64 // the shared grant's record may name this process up to here
}

// NewGrant prepares a grant that starts from a record, nil if there is none. It is
// empty until Renew succeeds.
func (s *Space) NewGrant(w Writer, worker int64, from *Record) *Grant {
	g := &Grant{Worker: worker, space: s, writer: w, name: randomName(), sender: sender{turn: 1}}
	if from != nil {
		g.Start, g.seen = *from.Mark, from.raw
	}
	now := w.Clock.Read().Now
	g.highest, g.lostTerm = g.Start, s.lostTerm(from, now)
	g.from = max(g.Start, s.positionAfter(now-int64(s.Layout.Tick)))
	return g
}

// Divide makes g a turn in shared, a grant in another store. From g's next write on,
// its record tells whoever takes the next turn in that place about shared.
func (g *Grant) Divide(shared *Grant, place string) {
	shared.shared, shared.place, shared.turn, g.divides = true, place, g, shared
}

// Join returns the shared grant that a record of another store told of. Nothing may
// be issued from it but what lies inside a grant that starts from that record, and
// unless offline is set, nothing before Renew has succeeded.
func (s *Space) Join(w Writer, worker int64, b Backing, offline bool) *Grant {
	g := &Grant{Worker: worker, Start: b.Start, space: s, writer: w, name: b.Grant, highest: b.Mark, shared: true}
	g.mark.Store(b.Mark)
	g.seen, g.from = unknown, max(b.Start, b.From)
	g.sender.turn, g.untried = b.Turn+1, !offline
	return g
}

// unknown matches no record, so a write that starts from it looks at the record first.
var unknown = []byte("unknown")

// positionAfter returns the start of the tick after the one that a time is in.
func (s *Space) positionAfter(at int64) uint64 {
	return s.Layout.Position(max(min(s.Layout.TickAt(at), s.Layout.LastTick)+1, 0))
}

// Mark returns the end of the grant, always the start of a tick.
func (g *Grant) Mark() uint64 { return g.mark.Load() }

// Wrote reports whether r is a write of this grant.
func (g *Grant) Wrote(r *Record) bool { return r != nil && r.writtenBy(g.name) }

// Renew moves the mark on. After an error other than ErrTaken it can be called again.
func (g *Grant) Renew(ctx context.Context, terms Terms) error {
	if g.released { // rule 3
		return errors.New("firn: a worker that was given back cannot be renewed")
	}
	spec := g.space.Layout
	return g.write(ctx, terms, func(now int64) uint64 {
		g.noteIdle(now)
		tick := spec.TickOf(g.space.positionAfter(now + int64(g.writer.MaxLead+terms.Horizon)))
		// A clock that goes wrong must not push the next turn out of the shared grant. A
		// claim is exempt, or a turn in one that has run out would still look free.
		if g.divides != nil && g.Mark() > 0 {
			tick = min(tick, spec.TickOf(g.divides.Mark()))
		}
		return spec.Position(max(tick, spec.TickFrom(g.highest)))
	})
}

// Release gives back the positions from used on. The caller must have made sure
// that none of them has been or will be issued. That holds from the call on,
// whatever it returns.
func (g *Grant) Release(ctx context.Context, used uint64) error {
	g.released, g.giving = true, max(g.Start, min(max(used, g.attested.Load()), g.Mark()))
	if g.shared || g.forsaken.Load() {
		g.giving = g.Mark() // other processes may have used more of it
	}
	if (g.shared || g.taken.Load()) && !g.needsRaising() {
		return nil
	}
	if g.Mark() == 0 && g.space.Claims() {
		g.seen = unknown // only a claim that has landed may be written over by a plain swap
	}
	if err := g.write(ctx, Terms{}, func(int64) uint64 { return g.giving }); !errors.Is(err, ErrTaken) {
		return err
	}
	return nil
}

// write swaps a new mark into the record.
//
// An error means that the write may yet land, and a refusal may be due to an
// earlier write that did. So after either it reads the record again.
func (g *Grant) write(ctx context.Context, terms Terms, markAt func(now int64) uint64) error {
	client, key := g.space.client, g.space.workerKey(g.Worker)
	patient := func() (context.Context, context.CancelFunc) {
		return context.WithTimeout(ctx, cmp.Or(terms.Patience, client.Timeout))
	}
	var failure error
	for range attempts {
		now := g.writer.Clock.Read()
		mark := markAt(now.Now)
		data := g.encode(mark, now, terms)
		call, cancel := patient()
		swapped, err := g.swap(call, data)
		cancel()
		if swapped {
			g.seen, g.highest = data, max(g.highest, mark)
			g.settled.note(mark)
			g.sender.acknowledged()
			g.alone, g.untried = g.space.positionAfter(now.Now-int64(g.writer.MaxAge+g.space.Layout.Tick)), false
			if !g.released {
				g.mark.Store(mark) // from here on the positions below it may be issued
			}
			return nil
		}
		if failure = err; ctx.Err() != nil || kv.IsNotYet(err) {
			break
		}
		call, cancel = patient()
		current, err := client.Load(call, key)
		cancel()
		if err != nil {
			return cmp.Or(failure, err)
		}
		call, cancel = patient()
		done, err := g.reconcile(call, key, current)
		if cancel(); done || err != nil {
			return err
		}
	}
	return cmp.Or(failure, client.Fail(fmt.Errorf("it keeps refusing the write of %s", key)))
}

// reconcile decides by rule 4 whether the next swap may start from the current
// record. It reports done for a give-back that has landed.
func (g *Grant) reconcile(ctx context.Context, key string, current []byte) (done bool, err error) {
	if bytes.Equal(current, g.seen) && (current == nil) == (g.seen == nil) {
		return false, nil
	}
	r, err := g.space.parseRecord(key, current)
	if err != nil {
		return false, err
	}
	own := g.Wrote(r) && g.rival(r) == 0
	if own && r.Released && g.released {
		return true, nil
	}
	mendable, err := g.checkForLoss(ctx, r)
	switch {
	case err != nil:
		return false, err
	case !mendable && (!own || r.Released):
		g.taken.Store(true)
		return false, ErrTaken
	case r != nil:
		g.highest = max(g.highest, *r.Mark)
	}
	g.seen = current
	return false, nil
}
