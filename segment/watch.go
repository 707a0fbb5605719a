package segment

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/crew"
	"github.com/firn-id/firn/segment/internal/table"
)

const (
	// Listings replace the reads of listFrom counters or more, unless they would bring
	// over listWaste records for each that is wanted, as on a store that ignores kv.Wanting.
	listFrom, listWaste = 128, 16

	// lookTries bounds the repairs in one look that lose to another writer.
	lookTries = 8
)

// A watcher rereads the rows of a set's young counters: those with a write that a
// failover could still undo. So a lost reservation is put back during the grace, in
// which nobody else can reserve. It has a goroutine only while a counter is young.
type watcher struct {
	set   *Set
	table table.Store
	// Rounds run one at a time. listed is how many records the latest listing had, and
	// listFailed that it did not come. cutOff says that a round gave up on the store.
	listed             int
	listFailed, cutOff bool

	ctx     context.Context // ends when Close begins
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex // taken after a counter's
	// young says of each young counter whether its latest look failed. It is nil while
	// there is no goroutine.
	young map[*Counter]bool
}

func newWatcher(s *Set, t table.Store) *watcher {
	w := &watcher{set: s, table: t}
	w.ctx, w.cancel = context.WithCancel(s.background)
	return w
}

// add is called with c.mu held.
func (w *watcher) add(c *Counter) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx.Err() != nil {
		return
	}
	if w.young == nil {
		w.young = map[*Counter]bool{}
		w.running.Go(w.run)
	}
	w.young[c] = false
}

func (w *watcher) run() {
	// After a slow round the next follows at once.
	for began := time.Now(); kv.Sleep(w.ctx, kv.WatchEvery-time.Since(began)) == nil && w.ctx.Err() == nil; {
		began = time.Now()
		if w.cutOff { // a few calls will show whether that is still so
			if w.lookAt(w.ctx, w.youngOnes(crew.OutageFrom)); w.cutOff {
				continue
			}
		}
		counters := w.youngOnes(math.MaxInt)
		w.round(w.ctx, counters)
		if !w.keepYoung(counters) {
			return
		}
	}
}

// youngOnes returns up to n young counters. Those whose latest look failed come last,
// since the trouble may be their own.
func (w *watcher) youngOnes(n int) []*Counter {
	w.mu.Lock()
	defer w.mu.Unlock()
	counters := make([]*Counter, 0, min(n, len(w.young)))
	for _, wanted := range []bool{false, true} {
		for c, failed := range w.young {
			if len(counters) == n {
				break
			}
			if failed == wanted {
				counters = append(counters, c)
			}
		}
	}
	return counters
}

// keepYoung forgets the counters that have come of age, and reports whether any is left.
func (w *watcher) keepYoung(counters []*Counter) bool {
	for _, c := range counters {
		c.mu.Lock()
		w.mu.Lock()
		if c.youngUntil.IsZero() {
			delete(w.young, c)
		}
		w.mu.Unlock()
		c.mu.Unlock()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.young) == 0 {
		w.young = nil
	}
	return w.young != nil
}

// finish ends the watch with a last round, and says of which young counters that did
// not show all to be well. No look may follow a give-back, which it would take for a loss.
func (w *watcher) finish(ctx context.Context) (inDoubt map[*Counter]bool) {
	w.mu.Lock()
	w.cancel()
	w.mu.Unlock()
	w.running.Wait()
	left := w.sift(ctx, w.youngOnes(math.MaxInt))
	clear(w.young)
	for _, c := range left {
		w.young[c] = true
	}
	w.lookAt(ctx, left)
	return w.young
}

// round looks at each counter once.
func (w *watcher) round(ctx context.Context, counters []*Counter) {
	listWorked := !w.listFailed
	counters = w.sift(ctx, counters)
	if listWorked && w.listFailed {
		w.cutOff = true // once the store is back, another listing is the quicker way
		return
	}
	w.lookAt(ctx, counters)
}

// lookAt gives each counter a look of its own, but gives up in an outage. The time limit
// is short, since a call to a server that has gone must not use up the grace. A counter
// whose look fails or is left out stays young.
func (w *watcher) lookAt(ctx context.Context, counters []*Counter) {
	var streak atomic.Int32
	w.set.crew.Guard(crew.SideSize, len(counters), func(i int) bool {
		_, err := counters[i].look(ctx, kv.WatchEvery)
		failed := errors.Is(err, firn.ErrStoreUnavailable)
		w.mu.Lock()
		w.young[counters[i]] = failed
		w.mu.Unlock()
		if !failed {
			streak.Store(0)
		}
		return ctx.Err() == nil && (!failed || streak.Add(1) < crew.OutageFrom)
	})
	w.cutOff = streak.Load() >= crew.OutageFrom
}

// sift audits many counters by listings of their keys, where that pays, and returns those
// that still need a look of their own.
func (w *watcher) sift(ctx context.Context, counters []*Counter) []*Counter {
	if len(counters) < max(listFrom, w.listed/listWaste) {
		return counters
	}
	passed := make([]bool, len(counters))
	var failed atomic.Bool
	// list asks for a batch from counter number from on, and audits those up to number to
	// if the store sends them all the same.
	list := func(from, to int) (records int) {
		expected, keys := make([]expectation, to-from), make([]string, min(to-from, kv.MostWanted))
		for i, c := range counters[from:to] {
			if expected[i] = c.expect(); i < len(keys) {
				keys[i] = w.table.Key(c.id.RowID)
			}
		}
		ctx, cancel := context.WithTimeout(kv.Wanting(ctx, keys), kv.WatchEvery)
		defer cancel()
		values, err := w.table.Client().List(ctx, w.table.Prefix())
		if err != nil {
			failed.Store(true)
			return w.listed
		}
		if len(values) <= len(keys) {
			to = from + len(keys)
		}
		for i, c := range counters[from:to] {
			key := w.table.Key(c.id.RowID)
			passed[from+i] = w.passes(c, expected[i], key, values[key])
		}
		return len(values)
	}
	w.set.crew.Guard(1, 1, func(int) bool { w.listed = list(0, len(counters)); return true })
	if w.listed <= kv.MostWanted && !failed.Load() {
		w.set.crew.Guard(crew.SideSize, (len(counters)-1)/kv.MostWanted, func(i int) bool {
			from := (i + 1) * kv.MostWanted
			list(from, min(from+kv.MostWanted, len(counters)))
			return !failed.Load()
		})
	}
	w.listFailed = failed.Load()
	var left []*Counter
	for i, c := range counters {
		if !passed[i] {
			left = append(left, c)
		}
	}
	return left
}

// passes audits a listed record, and reports whether all is well with it.
func (w *watcher) passes(c *Counter, e expectation, key string, value []byte) bool {
	if value == nil {
		return false
	}
	if c.untouched(e, table.DigestOf(value)) {
		return true
	}
	r, err := w.table.Decode(key, value)
	if err != nil || !e.metBy(r) {
		return false
	}
	_, err = c.audit(e, r)
	return err == nil
}

// look audits and repairs the counter's row, with a time limit for each try.
func (c *Counter) look(ctx context.Context, limit time.Duration) (*table.Row, error) {
	for tries := 1; ; tries++ {
		try, cancel := context.WithTimeout(ctx, limit)
		r, err := c.read(try)
		cancel()
		if !errors.Is(err, errLostRace) || tries == lookTries || kv.Sleep(ctx, kv.Backoff(tries-1, kv.AfterRace)) != nil {
			return r, err
		}
	}
}
