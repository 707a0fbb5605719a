package segment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/crew"
	"github.com/firn-id/firn/segment/internal/table"
)

// Close stops all counters and gives back what each has not used, where nobody has
// reserved past it. It first puts back any reservation that a failover has lost.
//
// It takes at most MaxWait, except on a SQL store with replicas that firn cannot see. There
// it first stays until the latest numbers are safe from a failover, which takes up to 20 s,
// and anew after a failover; the log says how to be rid of that wait.
//
// An error says for how many counters numbers may be left as a gap. If any may repeat, it
// begins with those.
func (s *Set) Close() error {
	s.mu.Lock()
	first := s.errIfClosed() == nil
	if first {
		close(s.closing)
	}
	s.mu.Unlock()
	if first {
		s.closeErr = s.shutDown()
		close(s.closed)
	}
	<-s.closed
	return s.closeErr
}

// shutDown returns in time even if a store call outlasts its context.
func (s *Set) shutDown() error {
	defer s.cancel()
	s.crew.Close()
	all := s.openCounters()
	owing := map[*Counter]bool{}
	for _, c := range all {
		if c.stop() && !c.expired() {
			owing[c] = true
		}
	}
	w, left := s.watcher, s.cfg.MaxWait
	if !w.needed() {
		w = nil
	}
	if began := time.Now(); w != nil && !w.finish(all, left/2) {
		left -= time.Since(began)
	}
	deadline := time.NewTimer(left)
	defer deadline.Stop()
	ctx, cancel := context.WithDeadline(s.background, kv.LastCall(left))
	defer cancel()

	debt := debt{all: len(owing), left: len(owing)}
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Time may run out, and a repeat is worse than a gap.
		counters, queued := staleOnes(w.now(), all), map[*Counter]bool{}
		for _, c := range counters {
			queued[c] = true
		}
		for _, owes := range []bool{true, false} {
			for _, c := range all {
				if !queued[c] && owing[c] == owes && (owes || w != nil && !c.expired()) {
					counters = append(counters, c)
				}
			}
		}
		if w != nil {
			w.running.Wait()
		}
		s.crew.Guard(crew.Size, len(counters), func(i int) bool {
			if err := counters[i].giveBack(ctx); owing[counters[i]] {
				debt.note(counters[i].id.Tag, err)
			}
			return ctx.Err() == nil
		})
		s.cancel()
		s.crew.Wait()
	}()
	var err error
	select {
	case <-done:
		err = debt.err(fmt.Errorf("the %v of MaxWait are over", s.cfg.MaxWait))
	case <-deadline.C:
		err = debt.err(errors.New("a call outlasted its context"))
	}
	if w != nil {
		return errors.Join(w.errAtRisk(all), err)
	}
	return err
}

// A debt counts the counters that have yet to give back their numbers.
type debt struct {
	mu        sync.Mutex
	all, left int
	first     error
}

func (d *debt) note(tag string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err == nil {
		d.left--
	} else if d.first == nil {
		d.first = fmt.Errorf("tag %q: %w", tag, err)
	}
}

// err blames otherwise if no give-back has failed.
func (d *debt) err(otherwise error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.left == 0 {
		return nil
	}
	return kv.Unavailable(fmt.Errorf("the unused numbers of %d of %d counters were not given back, and may stay a gap: %w",
		d.left, d.all, cmp.Or(d.first, otherwise)))
}

// stop seals the counter for good, and reports whether it may have numbers to give back.
func (c *Counter) stop() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	c.sealLocked()
	c.failWaitersLocked(firn.ErrClosed)
	return len(c.spans) > 0 || c.fetching != nil || c.pending != nil
}

// giveBack takes a last look at the row, and lowers it to the first unused number if
// the latest write to it is still ours. It follows stop, and sends its swap once:
// whatever the answer, the numbers may be another's from then on.
func (c *Counter) giveBack(ctx context.Context) error {
	c.mu.Lock()
	fetching := c.fetching
	c.mu.Unlock()
	if fetching != nil {
		select {
		case <-fetching:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	old, err := c.look(ctx, c.set.cfg.callTimeout())

	c.mu.Lock()
	spans, written := c.spans, c.written
	if c.spans = nil; c.pending != nil {
		spans, written = append(spans, c.pending.span), c.pending.row.Digest()
	}
	c.mu.Unlock()
	switch {
	case len(spans) == 0 || written == table.Digest{}:
		return nil
	case err != nil:
		return err
	case old.Digest() != written:
		return nil
	}
	i := len(spans) - 1
	for i > 0 && spans[i].joined {
		i--
	}
	to := table.Change{Tag: old.Tag, Receipts: old.Receipts.Below(spans[i].next)}
	to.Next = spans[i].next
	_, err = c.set.table.Swap(ctx, c.id.RowID, old, to)
	return err
}

func (c *Counter) expired() bool {
	return !c.expires.IsZero() && c.set.cfg.Clock().After(c.expires)
}
