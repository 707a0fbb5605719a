package segment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/crew"
	"github.com/firn-id/firn/segment/internal/table"
)

// A fetcher is the part of a Counter that deals with the store. It has one job at a
// time, so ranges arrive in ascending order.
type fetcher struct {
	// job is not nil from when a fetch is queued until the next one may be.
	job *crew.Job
	// fetching is not nil while that job runs, and is closed as it ends.
	fetching chan struct{}
	// written is the row as the latest acknowledged reservation left it, or zero
	// once the store has been seen to lose a write.
	written table.Digest
	// refusedEnd is the end of the range whose claim has just met a kv.NotYet. Most
	// such claims write nothing; the next read shows whether this one did.
	refusedEnd int64
	refusal    *refusal
	// pending is the range that waits for a replica, if any. Nothing else is claimed meanwhile.
	pending *claim
	// dropped counts the swaps since written that may have landed and failed. Each halves
	// the next try, so a store that commits and then fails cannot eat the numbers.
	dropped int32
	// races counts the tries in a row that lost to another process.
	races uint8
	// These say that the log knows of the counter's failure, and of its wait for a
	// grace or a replica.
	toldFailing, toldDelayed bool
}

// A refusal is an answer of the store that another try would only repeat.
// Callers get it without a store call for a while.
type refusal struct {
	err   error
	until time.Time
}

// errLostRace means that another process wrote between a load and a swap.
var errLostRace = errors.New("other processes keep reserving first")

func (c *Counter) refusalLocked() error {
	if c.refusal != nil && time.Now().Before(c.refusal.until) {
		return c.refusal.err
	}
	return nil
}

// wantedLocked returns how many numbers to fetch now, if any.
func (c *Counter) wantedLocked() int64 {
	if c.stopped || c.refusalLocked() != nil {
		return 0
	}
	var waiting int64
	var inRow bool
	for _, w := range c.waiters {
		waiting, inRow = waiting+w.n, inRow || len(w.dst) == 0
	}
	switch step, buffered := c.pace.step(), c.bufferedLocked(); {
	case step == 0 && !inRow: // a row cannot count on the buffers: the new range may not adjoin them
		return max(waiting-buffered, 0)
	case waiting > 0 || buffered < c.pace.lowWater():
		return max(min(step, c.pace.earned()-buffered)>>c.dropped, waiting, 1)
	}
	return 0
}

// startFetchLocked queues a fetch if one is wanted, or keeps the queued one in its lane.
func (c *Counter) startFetchLocked() {
	switch {
	case c.fetching != nil:
	case c.job != nil:
		c.set.crew.Move(c.job, c.laneLocked())
	case c.wantedLocked() > 0:
		c.job = c.set.crew.Add(c.laneLocked(), c.runFetch)
	}
}

func (c *Counter) laneLocked() crew.Lane {
	switch waits, again := len(c.waiters) > 0, c.stats.LastStoreError != nil; {
	case waits && again:
		return crew.AwaitedAgain
	case waits:
		return crew.Awaited
	case again:
		return crew.RefillAgain
	}
	return crew.Refill
}

// errNotWanted means that a fetch had nothing to reserve when its turn came.
var errNotWanted = errors.New("no numbers are wanted")

// runFetch is a counter's job. It queues the next until the buffers are full, through
// any outage.
func (c *Counter) runFetch() {
	c.mu.Lock()
	wanted, lane := c.wantedLocked() > 0, c.laneLocked()
	c.fetching = make(chan struct{})
	c.mu.Unlock()

	err := errNotWanted
	if wanted {
		err = c.fetch()
	}
	if errors.Is(err, errLostRace) {
		c.set.crew.Note(lane, nil)
	} else {
		c.set.crew.Note(lane, err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.fetching)
	c.fetching = nil
	if !errors.Is(err, errLostRace) || c.stopped {
		c.job, c.races = nil, 0
		c.startFetchLocked()
		return
	}
	time.AfterFunc(kv.Backoff(int(c.races), kv.AfterRace), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.job = nil
		c.startFetchLocked()
	})
	c.races = min(c.races+1, 100)
}

// A claim is a range that has been written to the store.
type claim struct {
	span        span
	reservation table.Reservation
	row         *table.Row
	probe       uint32 // the watcher's latest before the row was read
	// confirm is set while a replica lacks the range; see kv.Unconfirmed.
	confirm func(context.Context) (bool, error)
}

// fetch makes one try at a reservation. The range is buffered only once the swap has
// returned true, or the replicas have caught up. After any other error it is dropped: the
// next try reads the row again, and starts past that range if the write landed.
func (c *Counter) fetch() error {
	ctx, cancel := c.set.callContext()
	defer cancel()
	got, err := c.claim(ctx)
	if errors.Is(err, errLostRace) || errors.Is(err, errNotWanted) {
		return err
	}
	if err != nil {
		return c.failed(err)
	}

	c.noteUse(got.row)
	c.mu.Lock()
	c.written, c.dropped, c.refusal, c.stats.LastStoreError = got.row.Digest(), 0, nil, nil
	c.pending, c.toldFailing, c.toldDelayed = nil, false, false
	c.stats.Fetches++
	c.holdLocked(got.reservation, got.row)
	c.wroteLocked(got.probe)
	got.span.reserved = c.wrote
	c.addLocked(got.span)
	c.mu.Unlock()
	if failing, delayed := c.set.failing.withdraw(), c.set.delayed.withdraw(); failing || delayed {
		c.log().Info("firn: counters reserve again")
	}
	return nil
}

// claim returns a range that may be handed out.
func (c *Counter) claim(ctx context.Context) (*claim, error) {
	c.mu.Lock()
	pending := c.pending
	c.mu.Unlock()
	if pending != nil {
		if confirmed, err := pending.confirm(ctx); err != nil {
			return nil, table.StoreError(err)
		} else if confirmed {
			return pending, nil
		}
		c.mu.Lock()
		c.pending = nil
		c.mu.Unlock()
	}
	if err := c.set.watcher.meet(ctx); err != nil {
		return nil, err
	}

	got := &claim{probe: c.set.watcher.now().probes}
	old, err := c.read(ctx, c.set.cfg.callTimeout())
	if err != nil {
		return nil, err
	}
	if old != nil {
		c.noteUse(old)
	}
	var to table.Change
	if to, got.span, err = c.plan(old); err != nil || got.span.count == 0 {
		return nil, cmp.Or(err, errNotWanted)
	}
	got.reservation = c.reservationOf(got.span, to.Receipts)
	to.Receipts = to.Receipts.Claimed(got.reservation)
	if got.row, err = c.set.table.Swap(ctx, c.id.RowID, old, to); got.row != nil && err == nil {
		return got, nil
	} else if err == nil {
		return nil, errLostRace
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	switch late, written := errors.AsType[*kv.Unconfirmed](err); {
	case written:
		c.pending, got.confirm = got, late.Confirm
	case kv.IsNotYet(err):
		c.refusedEnd = got.reservation.End
	default:
		c.dropped++
	}
	return nil, table.StoreError(err)
}

// plan returns the range to reserve after old, which has been audited, and the
// claim that reserves it. The range is empty if none is wanted any more.
func (c *Counter) plan(old *table.Row) (table.Change, span, error) {
	to := table.Change{Receipts: table.NewReceipts(c.set.cfg.Clock()), Claim: true}
	c.mu.Lock()
	to.Tag = c.tag
	to.Next = 1 // where a day starts
	if old != nil {
		to.Tag, to.Receipts = old.Tag, old.Receipts
	}
	if c.refusedEnd != 0 && to.Receipts.EndOf(c.holder) == c.refusedEnd {
		c.dropped++
	}
	c.refusedEnd = 0
	c.pace.floor = to.Step
	c.refuseOversizedLocked(to.RoundUp(to.Next), to.Increment)
	wanted, written := c.wantedLocked(), c.written
	c.mu.Unlock()

	first := to.RoundUp(to.Next)
	if first >= c.id.limit {
		return to, span{}, c.errExhausted()
	}
	s := span{
		first: first, next: first, increment: to.Increment,
		count:  min(wanted, (c.id.limit-1-first)/to.Increment+1),
		joined: old != nil && old.Digest() == written,
	}
	to.Next = s.end()
	return to, s, nil
}

// reservationOf returns the entry for s among the receipts. Joined ranges share one.
func (c *Counter) reservationOf(s span, h table.Receipts) table.Reservation {
	r := table.Reservation{First: s.first, End: s.end(), By: c.holder, At: max(c.set.cfg.Clock().UnixMilli(), h.Returned+1)}
	if s.joined {
		before := c.expect()
		r.First, r.At = before.First, max(r.At, before.At)
	}
	return r
}

func (c *Counter) errExhausted() error {
	if c.id.Day != "" {
		return fmt.Errorf("%w: tag %q has no number up to %d left for %s: use a greater width", ErrExhausted, c.id.Tag, c.id.limit-1, c.id.Day)
	}
	return fmt.Errorf("%w: tag %q has reached the end of int64", ErrExhausted, c.id.Tag)
}

// failed notes the error of a fetch and returns it. Waiters sit out an outage,
// but get any other error at once.
func (c *Counter) failed(err error) error {
	c.mu.Lock()
	news := c.stats.LastStoreError == nil
	c.stats.LastStoreError = err
	buffered := c.bufferedLocked()
	worthALine := buffered > 0 && !c.stopped // with none left, callers are told
	var line string
	switch {
	case kv.IsNotYet(err):
		if news = false; !c.toldDelayed && !c.stopped {
			news, c.toldDelayed = c.set.delayed.post()
		}
		line = "firn: each counter that must reserve waits until the store can do so safely"
	case errors.Is(err, firn.ErrStoreUnavailable):
		c.stats.StoreErrors++
		if news = false; !c.toldFailing && worthALine {
			news, c.toldFailing = c.set.failing.post()
		}
		line = "firn: counters cannot reserve, and run on their buffers"
	default:
		c.refusal = &refusal{err, time.Now().Add(kv.AfterFailure)}
		c.failWaitersLocked(err)
		news = news && worthALine
		line = "firn: the counter cannot reserve, and runs on its buffers"
	}
	c.mu.Unlock()
	switch {
	case news && kv.IsNotYet(err):
		c.log().Warn(line, "buffered", buffered, "cause", err)
	case news:
		c.log().Warn(line, "buffered", buffered, "error", err)
	}
	return err
}
