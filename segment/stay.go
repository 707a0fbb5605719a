package segment

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/firn-id/firn/internal/kv"
)

const (
	// staySlack is how long Close waits for a store that does not answer, beyond the end of the watch.
	staySlack = 5 * time.Second
	// mostNamed is how many counters one message gives the numbers of.
	mostNamed = 10
)

// A drawing is the part of a Counter that says which numbers a failover could repeat.
type drawing struct {
	// first and last span those handed out since the latest time that all were safe.
	first, last int64
	// reserved is when the newest of them were reserved or put back; zero while there are none.
	reserved time.Time
}

// drawLocked precedes the use of a span's first n numbers.
func (c *Counter) drawLocked(s span, n int64) {
	if n == 0 {
		return
	}
	if d := &c.drawn; d.reserved.IsZero() || s.reserved.After(d.reserved) {
		if d.reserved.IsZero() || d.reserved.Before(c.set.watcher.now().safe) {
			d.first = s.next
		}
		d.reserved = s.reserved
	}
	c.drawn.last = s.next + (n-1)*s.increment
}

// A risk is numbers that may repeat.
type risk struct {
	*Counter
	drawing
}

// atRisk returns what the stopped counters have handed out and the store may not keep.
func (o outlook) atRisk(counters []*Counter) (risks []risk) {
	unconfirmed := o.blind || o.alone || o.last.History == ""
	for _, c := range counters {
		c.mu.Lock()
		d, stale := c.drawn, o.stale(c.trace)
		if c.lost && stale {
			d.first = c.lostFrom
		}
		if d.first <= d.last && !d.reserved.IsZero() &&
			(stale && (c.lost || unconfirmed && !d.reserved.Before(o.exposed)) || o.last.Unseen != "" && !d.reserved.Before(o.safe)) {
			risks = append(risks, risk{c, d})
		}
		c.mu.Unlock()
	}
	slices.SortFunc(risks, func(a, b risk) int { return cmp.Or(cmp.Compare(a.id.Tag, b.id.Tag), cmp.Compare(a.id.Day, b.id.Day)) })
	return risks
}

func describeRisks(risks []risk) string {
	var named []string
	for _, r := range risks[:min(len(risks), mostNamed)] {
		named = append(named, fmt.Sprintf("%d to %d of %s", r.first, r.last, r.id.Describe()))
	}
	if more := len(risks) - mostNamed; more > 0 {
		named = append(named, fmt.Sprintf("and those of %d more counters", more))
	}
	return strings.Join(named, ", ")
}

// finish ends the watch with a last round, for which it waits up to patience. Where firn cannot
// see the replicas, it first stays until the numbers that were handed out are safe, and reports
// that. No round may follow a give-back, which it would take for a loss.
func (w *watcher) finish(counters []*Counter, patience time.Duration) (stayed bool) {
	began := time.Now()
	ok := w.awaitRound(true, began.Add(patience))
	for o := w.now(); o.blind || o.alone; o = w.now() {
		risks := o.atRisk(counters)
		if len(risks) == 0 {
			break
		}
		newest := slices.MaxFunc(risks, func(a, b risk) int { return a.reserved.Compare(b.reserved) })
		end := began.Add(max(newest.reserved.Add(kv.WatchFor).Sub(began), 0) + staySlack)
		if !time.Now().Before(end) {
			break
		}
		if !stayed {
			w.set.cfg.Logger.Warn("firn: staying until the latest numbers are safe from a failover; they can repeat if this process is killed",
				"at_most", time.Until(end).Round(time.Second), "numbers", describeRisks(risks), "cause", cmp.Or(o.last.Unseen, "the store has failed over"))
		}
		stayed, ok = true, w.awaitRound(false, end)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cancel(); !ok { // only the rows can tell now
		w.probes++
		w.suspectLocked(false)
	}
	return stayed
}

// awaitRound reports whether the next round was answered and done by the deadline. With nothing
// to watch there is none, which is as good.
func (w *watcher) awaitRound(atOnce bool, deadline time.Time) bool {
	w.mu.Lock()
	r := w.round
	w.mu.Unlock()
	if r == nil {
		return true
	}
	if atOnce {
		w.wake <- struct{}{}
	}
	select {
	case <-r.done:
		return r.ok
	case <-time.After(time.Until(deadline)):
		return false
	}
}

// errAtRisk logs and returns the numbers that Close has had to leave unsafe, if any.
func (w *watcher) errAtRisk(counters []*Counter) error {
	risks := w.now().atRisk(counters)
	if len(risks) == 0 {
		return nil
	}
	for _, r := range risks {
		r.log().Error("firn: the store may not have kept a reservation, so other processes may repeat numbers: raise the tag above them",
			"first", r.first, "last", r.last)
	}
	return kv.Unavailable(fmt.Errorf("%w: %s; raise the tags above them before anybody draws from a new primary", kv.ErrMayRepeat, describeRisks(risks)))
}
