package segment

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/firn-id/firn/segment/internal/table"
)

const (
	// keptHoldings is how many of its own ranges a counter checks for overlaps.
	keptHoldings = 64

	// newTagAge is the age up to which a failover can lose a tag altogether, with
	// room for clocks that differ.
	newTagAge = 10 * time.Minute
)

// A ledger is the part of a Counter that checks the store against what the store
// has acknowledged. Each row that the counter reads is audited, under these rules:
//
//   - A row that lacks the latest holding is repaired, even if it is high enough:
//     whoever made it so may give numbers back, or lose that write in turn.
//   - A repair never lowers a row, and nothing is given back from a repaired row.
//     Other holders may lie between its Next and this counter's unused numbers.
//   - A row is held only to what was acknowledged before its read began.
type ledger struct {
	holder   string
	holdings []holding // ascending
	// newTag says that the record had just been created at the latest reservation.
	newTag bool
	// lost is set from when a loss is reported until the row is whole again, and
	// repairs counts how often that has come about. lostFrom is the first number lost.
	lost     bool
	lostFrom int64
	repairs  int
	// putBack is the End of the holding last repaired. A pool that reaches two
	// primaries finds the same loss again and again.
	putBack int64
}

// A holding is a range that the store has acknowledged to this counter.
type holding struct {
	table.Reservation
	returned int64 // Receipts.Returned, when it was reserved
	reported int64 // overlaps below this number have been reported
}

// An expectation is what a row must show, taken before the row is read.
type expectation struct {
	table.Reservation // zero before the first
	repairs           int
	trace             trace
	probe             uint32 // the watcher's latest
}

func (c *Counter) expect() expectation {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := expectation{repairs: c.repairs, trace: c.trace, probe: c.set.watcher.now().probes}
	if n := len(c.holdings); n > 0 {
		e.Reservation = c.holdings[n-1].Reservation
	}
	return e
}

func (e expectation) metBy(r *table.Row) bool {
	return e.End == 0 || r != nil && r.Next >= e.End && !r.Receipts.Lacks(e.Reservation)
}

// holdLocked notes the reservation r, which made the row written.
func (c *Counter) holdLocked(r table.Reservation, written *table.Row) {
	if n := len(c.holdings); n > 0 && c.holdings[n-1].First == r.First {
		c.holdings[n-1].Reservation = r
	} else {
		c.holdings = slices.Delete(c.holdings, 0, max(n+1-keptHoldings, 0))
		c.holdings = append(c.holdings, holding{Reservation: r, returned: written.Receipts.Returned})
	}
	c.tag, c.newTag = written.Tag, r.At-written.Receipts.Created <= newTagAge.Milliseconds()
	c.tag.Name = c.id.Tag // one copy will do
}

// read loads the row and audits it. If the store has lost a reservation it makes one
// try at a repair, by a plain swap, which passes during a grace. limit is for each call.
func (c *Counter) read(ctx context.Context, limit time.Duration) (*table.Row, error) {
	e := c.expect()
	load, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	r, err := c.set.table.Load(load, c.id.RowID)
	if err != nil {
		return nil, table.StoreError(err)
	}
	// A loss is harmless only after a failover, which the watch may have yet to see.
	if w := c.set.watcher; w.needed() && !e.metBy(r) && !w.now().stale(e.trace) && w.ctx.Err() == nil {
		if err := w.probe(ctx, w.patience()); err != nil {
			return nil, err
		}
	}
	repair, err := c.audit(e, r)
	if repair == nil {
		return r, err
	}
	swap, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	repaired, err := c.set.table.Swap(swap, c.id.RowID, r, *repair)
	if err != nil {
		return nil, table.StoreError(err)
	}
	if repaired == nil {
		return nil, errLostRace
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.repairedLocked(e)
	return repaired, nil
}

func (c *Counter) repairedLocked(e expectation) {
	c.lost = false
	c.repairs++
	if c.wroteLocked(e.probe); !c.drawn.reserved.IsZero() {
		c.drawn.first, c.drawn.reserved = min(c.drawn.first, c.lostFrom), c.wrote
	}
	for i := range c.spans {
		c.spans[i].reserved = c.wrote
	}
}

// audit reports what r shows of lost writes, and returns the repair that it needs.
func (c *Counter) audit(e expectation, r *table.Row) (*table.Change, error) {
	var found findings
	defer func() { c.report(found) }() // once mu is free, since a log can block
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.repairs != c.repairs {
		return nil, errLostRace // r may be from before that repair
	}
	found.overlap = c.overlapLocked(e, r)
	young, whole := c.set.watcher.now().stale(c.trace), e.metBy(r)
	if !whole && !c.lost {
		found.lost = c.lostLocked(e, r)
		found.harmless, c.lostFrom = young, found.lost.First
		if r != nil && r.Receipts.Since > found.lost.First { // reserved since, by nobody knows whom
			found.harmless, found.blind = false, true
			c.dropBelowLocked(min(r.Receipts.Since, e.End))
		}
		if found.harmless && c.putBack == e.End {
			found.lost = table.Reservation{}
		}
		c.putBack = e.End
	}
	if found.lost.End != 0 || found.overlap.End != 0 {
		c.stats.LostWrites++
	}

	switch {
	case !whole:
		c.lost, c.written = true, table.Digest{}
	case c.lost: // a repair of unknown outcome has landed
		c.repairedLocked(e)
	case e.End == 0 || e.Reservation == c.holdings[len(c.holdings)-1].Reservation:
		c.sure = max(c.sure, e.probe)
	}

	// An old tag does not vanish in a failover, and others may hold far more of it.
	if r == nil && c.id.Day == "" && (!young || !c.newTag) {
		found.harmless = false
		return nil, fmt.Errorf("%w %q: its record is gone from the store; create it again, with a start above every number in use",
			ErrUnknownTag, c.id.Tag)
	}
	if whole {
		return nil, nil
	}
	c.wroteLocked(0) // so that the watch sees the repair through
	repair := table.Change{Tag: c.tag, Receipts: table.NewReceipts(c.set.cfg.Clock())}
	if r != nil {
		repair = table.Change{Tag: r.Tag, Receipts: r.Receipts}
	}
	repair.Next = max(repair.Next, e.End)
	// Earlier holdings go back too, for a rival whose own were lost as well.
	for _, h := range c.holdings[max(len(c.holdings)-table.KeptRanges, 0):] {
		if h.End < e.End && h.End > repair.Receipts.Since && repair.Receipts.Lacks(h.Reservation) {
			repair.Receipts = repair.Receipts.With(h.Reservation, table.MostRanges)
		}
	}
	repair.Receipts = repair.Receipts.With(e.Reservation, table.MostRanges)
	return &repair, nil
}

// lostLocked returns the span of the holdings that r lacks.
func (c *Counter) lostLocked(e expectation, r *table.Row) table.Reservation {
	var kept int64
	if r != nil {
		kept = max(r.Receipts.EndOf(c.holder), r.Receipts.Forgotten)
	}
	lost := e.Reservation
	if i := slices.IndexFunc(c.holdings, func(h holding) bool { return h.End > kept }); i >= 0 && kept < e.End {
		lost.First = max(c.holdings[i].First, kept)
	}
	return lost
}

// overlapLocked returns the span of the holdings that r newly shows to be another's
// too, if any, and drops the buffered numbers up to its end.
func (c *Counter) overlapLocked(e expectation, r *table.Row) (overlap table.Reservation) {
	if r == nil {
		return overlap
	}
	for _, other := range r.Receipts.Ranges {
		for i := range c.holdings {
			h := &c.holdings[i]
			first, end := max(h.First, other.First, h.reported), min(h.End, other.End, e.End)
			if first >= end || other.By == h.By || other.At <= h.returned {
				continue
			}
			if overlap.End == 0 {
				overlap.First = first
			}
			overlap.First, overlap.End, h.reported = min(overlap.First, first), max(overlap.End, end), end
		}
	}
	if overlap.End != 0 {
		c.written = table.Digest{}
		c.dropBelowLocked(overlap.End)
	}
	return overlap
}

// findings are what one audit has to tell. A zero reservation stands for none.
type findings struct {
	overlap, lost table.Reservation
	// harmless says that the loss was noticed in time. blind says that the row has
	// forgotten who else reserved the lost numbers.
	harmless, blind bool
}

func (c *Counter) report(f findings) {
	if f.overlap.End != 0 {
		c.log().Error("firn: the store has lost a write, and two processes have reserved the same numbers: search for duplicates from first to last",
			"first", f.overlap.First, "last", f.overlap.End-1)
	}
	switch {
	case f.lost.End == 0, f.overlap.End != 0 && !f.blind:
	case f.harmless:
		c.log().Warn("firn: the store has lost a reservation, and the counter puts it back; nobody else has taken these numbers",
			"first", f.lost.First, "last", f.lost.End-1)
	default:
		c.log().Error("firn: the store has lost a reservation, so other processes may repeat numbers: stop them all, then raise the tag above every number in use",
			"first", f.lost.First, "last", f.lost.End-1)
	}
}
