package claim

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/internal/workers"
)

// A horizon is how far a mark is kept beyond now + MaxLead.
const (
	// lowerHorizon is the first horizon in the lower half of the allowed workers.
	lowerHorizon = time.Minute
	// upperHorizon is the first in the upper half, and all that an extra gets.
	// It is short so that a crash loop cannot use up the pool.
	upperHorizon = 5 * time.Second
	// longHorizon is the least that is renewed after a tenth, not a third.
	longHorizon = 30 * time.Second
)

// maxRenewal is the longest that a slow renewal is given.
const maxRenewal = 30 * time.Second

// firstHorizon returns the horizon with which a first worker starts, given the
// upper half of the allowed ones.
func firstHorizon(worker int64, upper workers.Set) time.Duration {
	if upper.Has(worker) {
		return upperHorizon
	}
	return lowerHorizon
}

// A role is what a grant is for. It decides what follows when renewals fail.
type role int

const (
	firstRole role = iota // the store's grant of a first worker: tried for ever
	extraRole             // that of an extra: given up with its horizon
	entryRole             // the journal's: given up with its horizon, if there are other workers
)

// A keeper renews one grant. Each renewal runs on a new goroutine, started by a
// timer or by a caller that is about to wait. The caller's goes first on its P,
// however many others are waiting to run.
type keeper struct {
	claimer *Claimer
	holding *Holding
	grant   *reserve.Grant
	start   uint64
	role    role

	// The horizon is first when the keeper is born, and grows with the time, up to most.
	first, most time.Duration
	born        time.Time

	turn  chan struct{} // held by whoever writes the grant's record, and guards:
	took  time.Duration // by the latest renewal
	watch watch

	next *time.Timer // nil before begin

	mu struct {
		sync.Mutex
		failure  error // of the latest renewal
		failures int   // in a row
		failedAt time.Time
		lasts    time.Time // when the horizon of the latest good renewal ends; zero before one
	}
}

func (c *Claimer) newKeeper(g *reserve.Grant, first, most time.Duration) *keeper {
	return &keeper{claimer: c, grant: g, start: g.Start, first: first, most: most, born: time.Now(), turn: make(chan struct{}, 1),
		watch: watch{needed: g.Claims(), repairs: -1}}
}

// horizon returns how long a renewal made now lasts.
func (k *keeper) horizon() time.Duration { return min(k.first+time.Since(k.born), k.most) }

// interval returns how long after a renewal the next is due.
func (k *keeper) interval() time.Duration {
	horizon := k.horizon()
	if horizon >= longHorizon {
		return horizon / 10
	}
	return horizon / 3
}

// write renews the grant once, for long enough that the next renewal can get through.
func (k *keeper) write(ctx context.Context) error {
	began, crowd := time.Now(), crowdDelay()
	terms := reserve.Terms{Horizon: k.horizon() + crowd, Interval: k.interval(), Longest: min(k.horizon()+kv.MostLost, k.most) + crowd}
	left := k.reserveLeft()
	k.watch.before(left-k.claimer.settings.MaxLead, terms.Interval)
	if k.watch.on && left > 0 { // with nothing left to defend, a slow store comes first
		terms.Patience = kv.WatchPatience(k.took) + crowd
	}
	if k.watch.needed {
		call, cancel := context.WithTimeout(ctx, cmp.Or(terms.Patience, kv.CallTimeout))
		defer cancel()
		if err := k.look(call, terms.Interval); err != nil {
			return err
		}
	}
	err := k.grant.Renew(ctx, terms)
	if err == nil {
		k.watch.after(began, began.Add(terms.Horizon), k.grant.Repairs())
		k.mu.Lock()
		defer k.mu.Unlock()
		k.mu.lasts = began.Add(terms.Horizon)
	}
	return err
}

// claim makes the first write. If that fails it may yet land, so the worker is
// given back as far as that can be done quickly.
func (k *keeper) claim(ctx context.Context) error {
	err := k.write(ctx)
	if err != nil && !errors.Is(err, reserve.ErrTaken) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(k.claimer.settings.MaxWait/2, 100*time.Millisecond))
		defer cancel()
		_ = k.grant.Release(ctx, 0) // failing that, its mark passes
	}
	return err
}

// giveBack releases the grant, in time for Close to return within MaxWait.
func (k *keeper) giveBack(used uint64) error {
	ctx, cancel := context.WithDeadline(context.Background(), kv.LastCall(k.claimer.settings.MaxWait))
	defer cancel()
	return k.grant.Release(ctx, used)
}

// begin schedules the first renewal: at once for a grant that has had none.
func (k *keeper) begin() {
	k.mu.Lock()
	first := k.watch.shorten(k.interval())
	if k.mu.lasts.IsZero() {
		first = 0
	}
	k.mu.Unlock()
	k.next = time.AfterFunc(math.MaxInt64, k.run) // set before run can use it
	k.next.Reset(first)
}

// spur starts a renewal, unless one is under way or has only just failed.
func (k *keeper) spur() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.turn) == 0 && time.Since(k.mu.failedAt) >= kv.MinPause {
		go k.run()
	}
}

// trouble returns the latest renewal's error, and whether its horizon has passed.
func (k *keeper) trouble() (failure error, overdue bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	failure, overdue = k.mu.failure, !k.mu.lasts.IsZero() && time.Now().After(k.mu.lasts)
	if failure == nil && overdue && k.role == entryRole {
		failure = k.claimer.journal.client.Fail(errors.New("it has not answered in time"))
	}
	return failure, overdue
}

// run makes one renewal and schedules the next.
func (k *keeper) run() {
	select {
	case k.turn <- struct{}{}:
	default:
		return // whoever has the turn schedules the next, or has ended the holding
	}
	h := k.holding
	if h.ctx.Err() != nil || h.Fate() != Kept {
		<-k.turn
		return
	}
	// One request that hangs must not use up the horizon, yet a slow store must get
	// the time it needs.
	began, mark := time.Now(), k.grant.Mark()
	ctx, cancel := context.WithTimeout(h.ctx, max(k.interval(), kv.AfterFailure/2, min(2*k.took, maxRenewal))+crowdDelay())
	err := k.write(ctx)
	cancel()
	k.took = time.Since(began)
	if h.ctx.Err() != nil {
		<-k.turn
		return
	}

	pause, fate := k.note(err)
	h.fate.CompareAndSwap(int32(Kept), int32(fate))
	<-k.turn
	k.next.Reset(pause) // after the turn, so that the timer cannot find it taken by this run
	if k.grant.Mark() > mark || fate != Kept {
		h.changed(h)
	}
}

// note records and logs the result of a renewal. It returns the pause before the
// next, and what has become of the holding.
func (k *keeper) note(err error) (time.Duration, Fate) {
	k.mu.Lock()
	failures, left, pause := k.mu.failures, time.Until(k.mu.lasts), k.watch.shorten(k.interval())
	k.mu.failure, k.mu.failures = err, 0
	if err != nil {
		k.mu.failures, k.mu.failedAt = failures+1, time.Now()
		pause = kv.MinPause + kv.Backoff(failures, kv.AfterFailure)
	}
	k.mu.Unlock()

	c, worker, store := k.claimer, k.grant.Worker, k.claimer.client
	if k.role == entryRole {
		store = c.journal.client
	}
	switch {
	case errors.Is(err, reserve.ErrTaken):
		c.log.Warn("firn: lost a worker to another process", "worker", worker)
		return pause, Taken
	case k.role == extraRole && err != nil && left < 0:
		return pause, Abandoned
	case k.role == extraRole:
	case k.role == entryRole && err != nil && left < pause && c.view.Load().allowed.Len() > 1:
		c.journal.giveUp(worker, err)
		return pause, Abandoned
	case err != nil && failures == 0:
		c.log.Warn("firn: "+store.String()+" is failing; going on with what is reserved", "worker", worker,
			"reserve_left", k.reserveLeft(), "error", err)
	case err == nil && failures > 0:
		c.log.Info("firn: "+store.String()+" works again", "worker", worker)
	}
	return pause, Kept
}

func (k *keeper) reserveLeft() time.Duration {
	spec := k.claimer.settings.Spec
	return max(time.Duration(spec.StartOf(spec.TickOf(k.grant.Mark()))-k.claimer.now()), 0).Round(time.Millisecond)
}

// finish waits for a renewal that is under way, and gives the grant back. An extra in
// trouble makes no call, since its mark passes in seconds.
func (k *keeper) finish(used uint64) error {
	k.turn <- struct{}{} // for good
	if k.next != nil {
		k.next.Stop()
	}
	if failure, overdue := k.trouble(); k.role == extraRole && (failure != nil || overdue) && !errors.Is(failure, reserve.ErrTaken) {
		return nil
	}
	return k.giveBack(used)
}
