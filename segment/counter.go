package segment

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/series"
	"github.com/firn-id/firn/internal/word"
	"github.com/firn-id/firn/segment/internal/pattern"
	"github.com/firn-id/firn/segment/internal/table"
)

// A Counter hands out the numbers of one tag. It is safe for concurrent use,
// and a call that starts after another has returned gets a larger number.
// Numbers are positive and below math.MaxInt64.
type Counter struct {
	// window is read by every call, and replaced under mu. The fields that never
	// change keep it off the cache line of those that do.
	window  atomic.Pointer[window]
	set     *Set
	id      counterID
	expires time.Time // when a day's counter falls out of use; zero for a tag's

	used word.Float64 // Stats.Used, which a draw reads without mu

	mu sync.Mutex
	// Under mu:
	tag     table.Tag // as it was last reserved from, or opened
	spans   []span    // reserved and unused, ascending; the window's numbers still count
	waiters []*waiter // oldest first
	pace    pace
	stopped bool
	stats   counts
	fetcher
	ledger
	trace
	drawn drawing
}

// A waiter is a call that the buffers could not serve. Whoever takes it off
// the counter's list sends on done, having set first and dst unless it sends an error.
type waiter struct {
	n     int64
	dst   []int64 // has room for n, or is empty if they must be in a row
	first int64
	done  chan error
}

const (
	// windowFrom is the load, in numbers a second, from which a counter opens windows.
	windowFrom = 1
	// maxTake is the most numbers in a row.
	maxTake = 1_000_000
)

// shut stands in while a counter has no open window.
var shut = new(window)

func newCounter(s *Set, id counterID, tag table.Tag, expires time.Time) *Counter {
	c := &Counter{set: s, id: id, tag: tag, expires: expires}
	c.window.Store(shut)
	c.holder = strings.Clone(rand.Text()[:10])
	// No process may sit on much of a day's few numbers.
	ceiling := min(s.cfg.MaxStep, max(id.limit/tag.Increment/100, 1))
	c.pace = pace{reserve: s.cfg.Reserve, floor: tag.Step, ceiling: ceiling, dated: id.Day != "", at: time.Now()}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.startFetchLocked()
	return c
}

// Next returns the next number. It waits only when the buffers are empty, and
// after MaxWait returns [firn.ErrStoreUnavailable].
func (c *Counter) Next() (int64, error) { return c.next(noContext, nextSlow) }

// NextContext is like Next, and also stops waiting when ctx ends.
func (c *Counter) NextContext(ctx context.Context) (int64, error) { return c.next(ctx, nextSlow) }

var noContext = context.Background()

// next takes its slow path as an argument because the compiler counts such a
// call as cheap, which keeps Next small enough to be inlined.
func (c *Counter) next(ctx context.Context, slow func(context.Context, *Counter) (int64, error)) (n int64, err error) {
	w := c.window.Load()
	if n = w.left.Add(-1); n >= 0 {
		return w.last - n*w.increment, nil
	}
	n, err = slow(ctx, c)
	return
}

func nextSlow(ctx context.Context, c *Counter) (int64, error) {
	var n [1]int64
	return c.draw(ctx, 1, n[:])
}

// Fill fills dst with ascending numbers, which need not be consecutive: they
// may come from two ranges or more. A failed Fill zeroes dst and uses up none.
func (c *Counter) Fill(dst []int64) error { return c.FillContext(noContext, dst) }

// FillContext is like Fill, and also stops waiting when ctx ends.
func (c *Counter) FillContext(ctx context.Context, dst []int64) error {
	if c.window.Load().take(int64(len(dst)), dst) > 0 {
		return nil
	}
	_, err := c.draw(ctx, int64(len(dst)), dst)
	if err != nil {
		clear(dst)
	}
	return err
}

// Take returns n numbers in a row, from first to last inclusive; n is 1 to 1,000,000.
// It waits as NextContext does, and a failed Take uses up none. A tag with an
// increment has no numbers in a row, and gets [ErrInvalid].
//
// A row cannot cross another process's range, so Take skips the buffered numbers
// before one if they are fewer than n. A process that has a tag to itself skips none.
func (c *Counter) Take(ctx context.Context, n int64) (first, last int64, err error) {
	if n < 1 || n > maxTake {
		return 0, 0, table.Invalidf("%d numbers in a row: ask for 1 to %d", n, maxTake)
	}
	if first = c.window.Load().take(n, nil); first == 0 {
		if first, err = c.draw(ctx, n, nil); err != nil {
			return 0, 0, err
		}
	}
	return first, first + n - 1, nil
}

// draw is the slow path of every call. It takes n numbers and returns the first. They
// go into dst or, if that is empty, are in a row.
func (c *Counter) draw(ctx context.Context, n int64, dst []int64) (int64, error) {
	first, w, err := c.takeOrQueue(ctx, n, dst)
	if w == nil {
		return first, err
	}
	timer := time.NewTimer(c.set.cfg.MaxWait)
	defer timer.Stop()
	select {
	case err = <-w.done:
	case <-timer.C:
		err = c.leave(w, nil)
	case <-ctx.Done():
		err = c.leave(w, ctx.Err())
	}
	if err != nil {
		return 0, err
	}
	copy(dst, w.dst)
	return w.first, nil
}

// takeOrQueue serves a draw, fails, or returns a waiter. The waiter has a slice of
// its own, so that dst can stay on the caller's stack.
func (c *Counter) takeOrQueue(ctx context.Context, n int64, dst []int64) (int64, *waiter, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return 0, nil, firn.ErrClosed
	}
	if first := c.window.Load().take(n, dst); first > 0 || n == 0 { // another caller has opened a new one
		return first, nil, nil
	}
	c.sealLocked()
	defer c.reopenLocked()
	if first, err := c.takeLocked(n, dst); first > 0 || err != nil {
		return first, nil, err
	}
	if err := cmp.Or(c.refusalLocked(), ctx.Err()); err != nil {
		return 0, nil, err
	}
	w := &waiter{n: n, dst: make([]int64, len(dst)), done: make(chan error, 1)}
	c.waiters = append(c.waiters, w)
	c.stats.Waits++
	return 0, w, nil
}

// leave ends a wait with err, or for nil with the store's silence, unless the
// waiter has been answered meanwhile.
func (c *Counter) leave(w *waiter, err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.waiters, w)
	if i < 0 {
		return <-w.done
	}
	c.waiters = slices.Delete(c.waiters, i, i+1)
	c.startFetchLocked() // which may have become less urgent
	if err == nil {
		err = c.set.errNoAnswer(c.id.Tag, cmp.Or(c.stats.LastStoreError, c.set.crew.HoldUp()))
	}
	return err
}

// sealLocked shuts the window and takes what went through it off the spans,
// which are then the holder's of mu alone.
func (c *Counter) sealLocked() {
	if w := c.window.Swap(shut); w != shut {
		c.useLocked(w.seal())
	}
}

// reopenLocked follows sealLocked. It looks at the load, opens a window that
// ends where the next look is due, and starts a fetch if one is. A counter
// that is seldom called saves the memory of a window.
func (c *Counter) reopenLocked() {
	c.pace.observe(time.Now(), c.stats.Issued)
	if len(c.spans) > 0 && c.pace.rate >= windowFrom {
		if size := min(c.spans[0].count, c.pace.stride()); size > 0 {
			c.window.Store(newWindow(c.spans[0], size))
		}
	}
	c.startFetchLocked()
}

// carry lets c go on from the count and the rate of another period's counter, and
// fetches what those call for.
func (c *Counter) carry(from *Counter) {
	from.mu.Lock()
	load := from.pace
	load.observe(time.Now(), from.stats.Issued+uint64(from.window.Load().taken()))
	from.mu.Unlock()

	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.stopped {
		c.sealLocked()
		c.pace.observe(time.Now(), c.stats.Issued)
		c.pace.carry(load)
		c.reopenLocked()
	}
}

// useLocked counts the first n numbers of the first span as issued.
func (c *Counter) useLocked(n int64) {
	c.stats.Issued += uint64(n)
	c.drawLocked(c.spans[0], n)
	if c.spans[0] = c.spans[0].skip(n); c.spans[0].count == 0 {
		c.spans = slices.Delete(c.spans, 0, 1)
	}
}

// takeLocked serves a draw from the spans, or returns 0 if they cannot. The window is shut.
func (c *Counter) takeLocked(n int64, dst []int64) (first int64, err error) {
	switch inRow := len(dst) == 0; {
	case inRow && c.tag.Increment != 1:
		return 0, table.Invalidf("tag %q has an increment of %d, so no numbers in a row: ask for a batch of them", c.id.Tag, c.tag.Increment)
	case inRow && !c.skipToRowLocked(n), c.bufferedLocked() < n:
		return 0, nil
	}
	first = c.spans[0].next
	for n > 0 {
		s := c.spans[0]
		part := min(s.count, n)
		if len(dst) > 0 {
			series.Fill(dst[:part], s.next, s.increment)
			dst = dst[part:]
		}
		c.useLocked(part)
		n -= part
	}
	return first, nil
}

// skipToRowLocked reports whether the spans have n numbers in a row. If so it discards
// those before the first such row, since numbers must ascend. They earn no buffer.
func (c *Counter) skipToRowLocked(n int64) bool {
	from := 0
	for i, s := range c.spans {
		if i > 0 && s.next != c.spans[i-1].end() {
			from = i
		}
		if s.increment != 1 { // from before the tag was created anew
			from = i + 1
		} else if s.end()-c.spans[from].next >= n {
			c.spans = slices.Delete(c.spans, 0, from)
			return true
		}
	}
	return false
}

func (c *Counter) bufferedLocked() int64 {
	n := -c.window.Load().taken()
	for _, s := range c.spans {
		n += s.count
	}
	return n
}

// addLocked buffers a new range. The waiters are served before the window
// opens, so that newcomers cannot starve them.
func (c *Counter) addLocked(s span) {
	c.sealLocked()
	c.spans = append(c.spans, s)
	if c.stopped {
		return
	}
	c.waiters = slices.DeleteFunc(c.waiters, func(w *waiter) bool {
		first, err := c.takeLocked(w.n, w.dst)
		if first == 0 && err == nil {
			return false
		}
		w.first = first
		w.done <- err
		return true
	})
	c.reopenLocked()
}

// dropBelowLocked discards the buffered numbers below end.
func (c *Counter) dropBelowLocked(end int64) {
	c.sealLocked()
	for i, s := range c.spans {
		if s.next < end {
			c.spans[i] = s.skip(min((end-s.next-1)/s.increment+1, s.count))
		}
	}
	c.spans = slices.DeleteFunc(c.spans, func(s span) bool { return s.count == 0 })
	if !c.stopped {
		c.reopenLocked()
	}
}

func (c *Counter) log() *slog.Logger {
	if c.id.Day != "" {
		return c.set.cfg.Logger.With("tag", c.id.Tag, pattern.UnitOf(c.id.Day).String(), c.id.Day)
	}
	return c.set.cfg.Logger.With("tag", c.id.Tag)
}

func (c *Counter) failWaitersLocked(err error) {
	for _, w := range c.waiters {
		w.done <- err
	}
	c.waiters = nil
}
