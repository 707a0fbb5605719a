package segment

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/crew"
	"github.com/firn-id/firn/segment/internal/table"
)

const (
	// lookTries bounds the repairs in one look that lose to another writer.
	lookTries = 8
	// probeAfter is how many looks may fail in a row before a probe must show that the store is up.
	probeAfter = 8
)

// A watcher probes the store for a failover while one could undo a write of its set. It then
// rereads the counters, so that a lost reservation is put back during the grace, in which
// nobody else can reserve. It has a goroutine only while it probes.
//
// Probes are numbered. A counter notes the number of the latest before it reads its row, so
// that a read counts only for the history which that probe saw, or a later one.
type watcher struct {
	set    *Set
	client *kv.Client

	ctx     context.Context // ends when Close has no more use for the watch
	cancel  context.CancelFunc
	running sync.WaitGroup
	wake    chan struct{} // cuts a pause short

	mu sync.Mutex // taken after a counter's
	// Under mu:
	outlook
	trail kv.Trail
	wrote time.Time // when the set last reserved or repaired
	// rereads is not zero while a counter may be stale, and rises with each cause for that.
	rereads int
	round   *round // the next to begin; nil while there is no goroutine
}

// An outlook is what the probes have shown.
type outlook struct {
	last kv.Standing
	// probes counts those that were answered, and moved is the first that saw the present history.
	probes, moved uint32
	// Writes from before safe are too old for a failover to lose, and with all replicas that
	// firn can see. exposed is what safe was before the history changed.
	safe, exposed time.Time
	// blind says that there has been a replica which firn cannot see, and which may lag by any
	// time. alone says that one is written off, or was before a failover that is still being mended.
	blind, alone bool
	took         time.Duration // by the latest that was answered
}

// A round is a probe and the rereads that follow.
type round struct {
	done chan struct{}
	ok   bool // the probe was answered; set before done is closed
}

// A trace is the part of a Counter that the watch goes by.
type trace struct {
	wrote time.Time // when it last reserved or repaired
	sure  uint32    // the probe since which its row is known to be whole
	// lookFailed puts it behind the others, since the trouble may be its own.
	lookFailed bool
}

// stale reports whether a failover may have undone a counter's write.
func (o outlook) stale(t trace) bool {
	return t.sure < o.moved && !t.wrote.IsZero() && !t.wrote.Before(o.exposed)
}

// patience returns the time limit for each call of a probe or a repair.
func (w *watcher) patience() time.Duration { return kv.WatchPatience(w.now().took) }

func newWatcher(s *Set, client *kv.Client) *watcher {
	w := &watcher{set: s, client: client, wake: make(chan struct{}, 1)}
	w.ctx, w.cancel = context.WithCancel(s.background)
	return w
}

// needed reports whether the store is known to fail over. Like now and meet, it may be called
// on a nil watcher.
func (w *watcher) needed() bool { return w != nil && w.client.Claims() }

// meet precedes a claim. Close must know whether the replicas can be seen, even if the
// store fails from then on.
func (w *watcher) meet(ctx context.Context) error {
	if w == nil {
		return nil
	}
	if err := w.client.Meet(ctx); err != nil || !w.needed() || w.now().probes > 0 {
		return err
	}
	return w.probe(ctx, w.set.cfg.callTimeout())
}

func (w *watcher) now() outlook {
	if !w.needed() {
		return outlook{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.outlook
}

// wroteLocked notes a write that followed a read of the row since a probe.
func (c *Counter) wroteLocked(probe uint32) {
	c.trace = trace{wrote: time.Now(), sure: probe}
	if w := c.set.watcher; w.needed() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.wrote = c.wrote; w.stale(c.trace) {
			w.rereads++
		}
		w.startLocked()
	}
}

func (w *watcher) startLocked() {
	if w.round == nil && w.ctx.Err() == nil {
		w.round = &round{done: make(chan struct{})}
		w.running.Go(w.run)
	}
}

// probe has a short time limit, since a call to a server that has gone must not use up the grace.
func (w *watcher) probe(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	s, err := w.client.Standing(ctx, w.set.cfg.Logger)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.probes++; w.trail.Moved(s) || s.History == "" { // of another's store, only the rows tell
		w.suspectLocked(w.blind)
	}
	w.trail.Note(s, s.Asked)
	w.took = time.Since(s.Asked)
	if safe := slices.MinFunc([]time.Time{w.trail.Kept(), s.Asked.Add(-kv.WatchFor)}, time.Time.Compare); safe.After(w.safe) {
		w.safe = safe
	}
	w.last, w.blind, w.alone = s, w.blind || s.Unseen != "", w.alone && w.rereads > 0 || len(s.WrittenOff) > 0
	return nil
}

// suspectLocked makes the counters stale whose writes are not safe, or all.
func (w *watcher) suspectLocked(all bool) {
	if all {
		w.exposed = time.Time{}
	} else if w.rereads == 0 {
		w.exposed = w.safe
	}
	if w.moved = w.probes; !w.wrote.IsZero() {
		w.rereads++
		w.startLocked()
	}
}

func (w *watcher) run() {
	for began, goOn := time.Now(), true; goOn; {
		select { // after a slow round the next follows at once
		case <-time.After(kv.WatchEvery - time.Since(began)):
		case <-w.wake:
		case <-w.ctx.Done():
		}
		began = time.Now()
		w.mu.Lock()
		r := w.round
		w.round = &round{done: make(chan struct{})}
		w.mu.Unlock()

		w.set.crew.Guard(1, 1, func(int) bool {
			r.ok = w.ctx.Err() == nil && w.probe(w.ctx, w.patience()) == nil
			return true
		})
		if r.ok {
			w.reread()
		}

		w.mu.Lock()
		if goOn = w.ctx.Err() == nil && (w.blind || w.rereads > 0 || !w.wrote.Before(w.safe)); !goOn {
			w.round.ok = r.ok
			close(w.round.done)
			w.round = nil
		}
		w.mu.Unlock()
		close(r.done)
	}
}

// reread looks at each stale counter, but gives up in an outage.
func (w *watcher) reread() {
	w.mu.Lock()
	o, causes := w.outlook, w.rereads
	w.mu.Unlock()
	if causes == 0 {
		return
	}
	counters := staleOnes(o, w.set.openCounters())
	var streak atomic.Int32
	w.set.crew.Guard(crew.SideSize, len(counters), func(i int) bool {
		c := counters[i]
		_, err := c.look(w.ctx, w.patience())
		failed := errors.Is(err, firn.ErrStoreUnavailable) || errors.Is(err, errLostRace)
		c.mu.Lock()
		if c.lookFailed = failed; err != nil && !failed { // no look will mend that
			c.sure = max(c.sure, o.probes)
		}
		c.mu.Unlock()
		if !failed {
			streak.Store(0)
		}
		return w.ctx.Err() == nil && (!failed || streak.Add(1)%probeAfter != 0 || w.probe(w.ctx, w.patience()) == nil)
	})
	if len(staleOnes(o, counters)) == 0 {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.rereads == causes {
			w.rereads = 0
		}
	}
}

// staleOnes returns the newest writes first, which are the likeliest to be lost.
func staleOnes(o outlook, counters []*Counter) (stale []*Counter) {
	traces := map[*Counter]trace{}
	for _, c := range counters {
		c.mu.Lock()
		if o.stale(c.trace) {
			stale, traces[c] = append(stale, c), c.trace
		}
		c.mu.Unlock()
	}
	failed := map[bool]int{true: 1}
	slices.SortFunc(stale, func(a, b *Counter) int {
		return cmp.Or(failed[traces[a].lookFailed]-failed[traces[b].lookFailed], traces[b].wrote.Compare(traces[a].wrote))
	})
	return stale
}

// look audits and repairs the counter's row, with a time limit for each call.
func (c *Counter) look(ctx context.Context, limit time.Duration) (*table.Row, error) {
	for tries := 1; ; tries++ {
		r, err := c.read(ctx, limit)
		if !errors.Is(err, errLostRace) || tries == lookTries || kv.Sleep(ctx, kv.Backoff(tries-1, kv.AfterRace)) != nil {
			return r, err
		}
	}
}
