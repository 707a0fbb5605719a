package reserve

import (
	"context"
	"time"

	"github.com/firn-id/firn/internal/kv"
)

// This file says which writes are claims, on a store that can fail over; see
// firn.StoreClaimer. Unlike the argument in grant.go, it needs clocks that agree.
//
// A renewal is a plain swap while the grant's mark is still ahead, so that neither a
// dead replica nor a grace stops a holder. The price is that a holder can be renewing
// on one server while its mark passes on another. Two rules keep a successor away:
//
//   - On the old primary, a mark must have passed for longer than that server can go
//     on. A holder that renews on the new one after that makes a claim. See FreeAt.
//   - On the new primary, the store fails the claim for as long as lost renewals can
//     be in force. See lostTerm.

// Claims reports whether the namespace's store can fail over.
func (s *Space) Claims() bool { return s.client.Claims() }

// Claims reports whether the grant's store can fail over.
func (g *Grant) Claims() bool { return g.space.Claims() }

// FreeAt returns when a record's worker becomes free, in Unix nanoseconds.
func (s *Space) FreeAt(r *Record, maxLead time.Duration) int64 {
	switch at := s.timeOf(*r.Mark); {
	case r.Released:
		return at - int64(maxLead)
	case s.Claims():
		return max(at, at+int64(kv.Linger)) // at can be the largest int64
	default:
		return at
	}
}

// timeOf returns when a position's tick starts, in Unix nanoseconds.
func (s *Space) timeOf(position uint64) int64 { return s.Layout.StartOf(s.Layout.TickOf(position)) }

// lostTerm returns for how long a renewal that followed r, and was lost, lets its holder
// go on. It is zero if there can be none that is still in force at now.
func (s *Space) lostTerm(r *Record, now int64) time.Duration {
	if r == nil || r.Released {
		return 0
	}
	mark, term := time.Unix(0, s.timeOf(*r.Mark)), r.Term.Duration()
	if term == 0 { // a horizon grows no faster than the time
		term = max(mark.Sub(r.Written), 0) + kv.MostLost
	}
	if time.Unix(0, now).Sub(mark)-kv.MostLost > term {
		return 0
	}
	return term
}

// lapsed reports whether somebody else may have claimed the worker by now.
func (g *Grant) lapsed() bool {
	return g.space.Claims() && !g.released && (g.Mark() == 0 || g.writer.Clock.Read().Now >= g.space.timeOf(g.Mark()))
}

// noteIdle precedes a renewal. One that comes after the mark skips positions, which others
// may have held by writes that a failover has lost.
func (g *Grant) noteIdle(now int64) {
	if resumes := g.space.positionAfter(now - 2*int64(g.space.Layout.Tick)); g.Claims() && 0 < g.Mark() && g.Mark() < resumes {
		g.idle = stretch{g.Mark(), resumes}
	}
}

// swap writes data over the record. A plain swap that took until the mark had passed
// does not count, so the next is a claim.
func (g *Grant) swap(ctx context.Context, data []byte) (bool, error) {
	client, key := g.space.client, g.space.workerKey(g.Worker)
	if !g.lapsed() {
		swapped, err := client.Swap(ctx, key, g.seen, data)
		return swapped && !g.lapsed(), err
	}
	claim := kv.Claim{Starts: true}
	if g.Mark() == 0 {
		claim.Term = g.lostTerm
	}
	return client.Swap(client.Claiming(ctx, claim), key, g.seen, data)
}
