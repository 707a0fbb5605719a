package reserve

import (
	"context"
	"log/slog"
	"time"

	"github.com/firn-id/firn/internal/kv"
)

// This file is for a store that has lost writes which it had acknowledged. That is
// outside the argument in grant.go. A grant writes its record again where that takes
// nothing from anybody, and reports what it can see.

// clockSlack is how far apart the clocks of two holders are taken to be at most. It
// decides what is reported, never whether writes were lost.
const clockSlack = time.Second

// A loss is what a record that the grant did not expect says about the store.
type loss int

const (
	noLoss       loss = iota
	lostRenewals      // the record is the grant's own, and no harm can have come of it
	lostGrant         // it is gone, a predecessor's, or the grant's own from too long ago
	lostWorker        // a stranger has claimed positions that the grant has not got to
	overlap           // a stranger has claimed positions that the grant may have issued
	cloned            // nothing was lost, but a copy of this process holds the grant too
)

// lossOf judges a record, nil if it is gone.
func (g *Grant) lossOf(r *Record) loss {
	// While the store keeps its writes, neither a mark nor a stranger's claim lies below
	// the grant's mark or its give-back's.
	least := g.Mark()
	if g.released {
		least = g.giving
	}
	switch {
	case g.Mark() == 0:
		return noLoss
	case r == nil:
		return lostGrant
	case g.Wrote(r) && *r.Mark >= least:
		return noLoss
	case g.Wrote(r) && r.Released: // by another process that shared the grant, after a loss
		return lostWorker
	case g.Wrote(r) && g.covered(r):
		return lostRenewals
	case g.Wrote(r):
		return lostGrant
	case *r.Mark >= least && g.strangersFrom(r) >= least:
		return noLoss
	case *r.Mark <= g.from, g.precedes(r):
		return lostGrant
	case g.strangersFrom(r) >= g.issuedEnd(), r.Idle.From <= g.from && g.issuedEnd() <= r.Idle.To:
		return lostWorker
	}
	return overlap
}

// strangersFrom returns from where r's holder, or one between the grant and it, may have issued.
func (g *Grant) strangersFrom(r *Record) uint64 {
	if g.shared { // other tenures can be turns in it
		return r.From
	}
	for _, t := range r.ParseTenures() {
		if t.Holder != g.writer.Holder && t.From > g.firstLikely() && t.To <= r.From {
			return t.From
		}
	}
	return r.From
}

// covered reports whether the renewals after the grant's own record r are no more than a
// failover loses, and the worker was not free to take without them.
func (g *Grant) covered(r *Record) bool {
	return *r.Mark >= g.settled.mark && (g.Claims() || g.space.timeOf(*r.Mark) > g.writer.Clock.Read().Now)
}

// A settledMark is one that was acknowledged too long ago for a failover to lose it.
type settledMark struct {
	mark, next uint64
	nextAt     time.Time
}

func (s *settledMark) note(acknowledged uint64) {
	if time.Since(s.nextAt) > kv.MostLost {
		*s = settledMark{s.next, acknowledged, time.Now()}
	}
}

// precedes reports whether r is that of an earlier holder, whose give-back was lost.
// If it is not, its holder will find the grant's record, and report that. A record
// that does not say where its holder began may be a successor's.
func (g *Grant) precedes(r *Record) bool {
	claimed := time.Unix(0, g.space.timeOf(g.from)).Add(g.space.Layout.Tick)
	return !r.Released && r.From != 0 && r.From <= g.from && r.Written.Before(claimed.Add(clockSlack))
}

// issuedEnd returns a position from which on the grant has issued nothing.
func (g *Grant) issuedEnd() uint64 {
	if g.released && !g.shared {
		return g.giving
	}
	return min(g.Mark(), g.space.positionAfter(g.writer.Clock.Read().Now+int64(g.writer.MaxLead)))
}

// checkForLoss looks at a record that the grant did not expect, nil if it is gone.
// It reports whether that is the result of lost writes, and can be written over.
func (g *Grant) checkForLoss(ctx context.Context, r *Record) (mendable bool, err error) {
	found := g.lossOf(r)
	if turn := g.rival(r); turn > 0 {
		found = g.meet(ctx, turn, r)
	}
	if found == noLoss {
		return false, nil
	}
	if found != lostRenewals && !g.taken.Load() {
		if _, err := g.space.Refresh(ctx); err != nil {
			return false, err
		}
		g.space.client.CountLostWrite()
	}
	if !g.taken.Load() {
		g.report(found, r)
	}
	g.repairs++
	g.disputed = g.disputed || found >= lostWorker
	switch {
	case g.released: // the swap may only raise the mark
		return r == nil || *r.Mark < g.giving, nil
	case found == lostRenewals, found == lostGrant:
		return true, nil
	}
	g.seen, g.lowered = r.raw, *r.Mark // a stranger holds it; Release raises the mark
	return false, nil
}

func (g *Grant) report(found loss, r *Record) {
	log, store := g.writer.Logger.With("worker", g.Worker), "firn: "+g.space.client.String()
	switch found {
	case lostRenewals:
		log.Warn(store + " lost a renewal, as in a failover; no ID repeats, and it is written again")
	case lostGrant:
		level := slog.LevelError
		if g.Claims() && g.settled.mark == 0 { // as a failover does to a young grant
			level = slog.LevelWarn
		}
		log.Log(context.Background(), level,
			store+" lost an acknowledged write; the worker's record shows no other holder, and is written again; see docs/failover.md",
			"record_gone", r == nil, g.span(g.from, g.issuedEnd()))
	case lostWorker:
		log.Error(store + " lost an acknowledged write; another process has the worker, from above this one's IDs; see docs/failover.md")
	case overlap:
		from := max(g.from, g.strangersFrom(r))
		if g.settled.mark == 0 { // a third holder may have lost to r's too, before it met this young one
			from = g.from
		}
		log.Error(store+" lost an acknowledged write and two processes have held one worker, so IDs may repeat; search this span for duplicates",
			"other", r.Holder.String(), g.span(from, min(g.issuedEnd(), *r.Mark)))
	}
}

// span describes the whole ticks that hold the positions [from, end), and the one
// before: a caller may go by a reading of the clock from just before a claim.
func (g *Grant) span(from, end uint64) slog.Attr {
	spec := g.space.Layout
	first, beyond := max(spec.TickOf(from)-1, 0), spec.TickFrom(max(from, end))
	return slog.Group("span", "from", Stamp(spec.TimeOf(first)), "until", Stamp(spec.TimeOf(beyond)),
		"first_id", first<<spec.TimeShift(), "last_id", beyond<<spec.TimeShift()-1)
}

// Repairs returns how often the grant has found that the store had lost writes.
func (g *Grant) Repairs() int { return g.repairs }

// needsRaising reports whether lost writes have left a stranger's record below the
// give-back. Raising it keeps the next holder from repeating the grant's IDs.
func (g *Grant) needsRaising() bool { return g.lowered > 0 && g.lowered < g.giving }
