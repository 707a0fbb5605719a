package segment

import (
	"slices"
	"time"

	"github.com/firn-id/firn/segment/internal/crew"
)

// keptPeriods is how many past periods of a tag stay in memory, so that a clock which
// jumps and comes back finds their buffers.
const keptPeriods = 2

// A datedTag is what a set remembers of a tag's dated numbers. It is under the set's mu.
type datedTag struct {
	dated    *Dated    // nil until the format has been read
	noFormat time.Time // when the store last had none

	counters []*Counter // in the order of their opening
	past     Stats      // the counts of those that were let go
}

func (s *Set) datedTagLocked(name string) *datedTag {
	if s.dated[name] == nil {
		s.dated[name] = new(datedTag)
	}
	return s.dated[name]
}

// knownDated answers Set.Dated from memory, or returns nil twice. That a tag has no
// format is believed only during a flood of misses, and for a second.
func (s *Set) knownDated(name string) (*Dated, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.dated[name]
	switch err := s.errIfClosed(); {
	case err != nil || t == nil:
		return nil, err
	case t.dated == nil && time.Since(t.noFormat) < crew.ListInterval && s.directory.Flooded():
		return nil, noFormatError(name)
	}
	return t.dated, nil
}

func (s *Set) noteNoFormat(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.datedTagLocked(name).noFormat = time.Now()
	s.directory.Missed()
}

// keepDated returns the set's one Dated of a tag, which is d unless another came first.
func (s *Set) keepDated(d *Dated) *Dated {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.datedTagLocked(d.tag.Name)
	if t.dated == nil {
		t.dated = d
	}
	return t.dated
}

// addPeriodLocked notes the new counter of a period, and lets old ones go. What they had
// buffered stays reserved in the store.
func (s *Set) addPeriodLocked(c *Counter) {
	t := s.datedTagLocked(c.id.Tag)
	kept := 0
	for i := len(t.counters) - 1; i >= 0; i-- {
		if old := t.counters[i]; old.expired() {
			if kept++; kept > keptPeriods {
				old.stop()
				t.past.addCounts(old.Stats())
				s.counters.Delete(old.id)
				t.counters = slices.Delete(t.counters, i, i+1)
			}
		}
	}
	t.counters = append(t.counters, c)
}

// datedStats returns each tag's Stats.Dated.
func (s *Set) datedStats() map[string]*Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := map[string]*Stats{}
	for name, t := range s.dated {
		if len(t.counters) == 0 {
			continue
		}
		// The present period is the first to end of those that have not, or else the latest.
		present := t.counters[len(t.counters)-1]
		for _, c := range slices.Backward(t.counters) {
			if !c.expired() && (present.expired() || c.expires.Before(present.expires)) {
				present = c
			}
		}
		st := present.Stats()
		st.addCounts(t.past)
		for _, c := range t.counters {
			if c != present {
				st.addCounts(c.Stats())
			}
		}
		all[name] = &st
	}
	return all
}

// refuseOversizedLocked fails the waiters that want more than the period has left from
// next on. To reserve the rest for them would only keep it from all other processes.
func (c *Counter) refuseOversizedLocked(next, increment int64) {
	if c.id.Day == "" || next >= c.id.limit {
		return
	}
	left := c.bufferedLocked() + (c.id.limit-1-next)/increment + 1
	c.waiters = slices.DeleteFunc(c.waiters, func(w *waiter) bool {
		oversized := w.n > left
		if oversized {
			w.done <- c.errTooFew(left, w.n)
		}
		return oversized
	})
}
