package segment

import (
	"cmp"
	"slices"
)

// Stats describes an open counter. Under load it is out of date as soon as it
// is read. Its unsigned counts never decrease.
type Stats struct {
	// Tag is the tag's name.
	Tag string
	// Period is the name of the [Period], for a counter of dated numbers.
	Period string

	// Current is the range in use and Ahead the one after it. Either is zero
	// when there is none.
	Current, Ahead Range
	// Buffered is how many numbers are in hand. It covers the further ranges
	// that a rising load can add behind Ahead.
	Buffered int64
	// Step is the most numbers that a refill would reserve now.
	Step int64
	// Used is the share of the numbers, 0 to 1, that all processes together had
	// reserved at the latest fetch: of those that fit a period's width, or else of
	// int64. From 0.8 on the log warns. It is 0 once a period is over.
	Used float64
	// Fetching says that a reservation is under way, or waits for its turn.
	Fetching bool

	// Issued counts the numbers handed out.
	Issued uint64
	// Waits counts the calls that had to wait for the store.
	Waits uint64
	// Fetches counts the ranges reserved, and StoreErrors the tries that failed,
	// other than those that had to wait for a failover's grace or a replica.
	Fetches, StoreErrors uint64
	// LostWrites counts the times that the store was found to have lost a
	// reservation, or to have given its numbers to another process too. The log
	// says which, and names the numbers.
	LostWrites uint64
	// LastStoreError is why the latest fetch failed, or why the next is held
	// back with those of all other counters. It is nil if neither is so.
	LastStoreError error

	// Dated is set by [Set.Stats] for a tag whose dated numbers are in use. It describes
	// the present period, but its unsigned counts are those of all periods together.
	Dated *Stats
}

func (st *Stats) addCounts(more Stats) {
	st.Issued += more.Issued
	st.Waits += more.Waits
	st.Fetches += more.Fetches
	st.StoreErrors += more.StoreErrors
	st.LostWrites += more.LostWrites
}

// counts are the fields of Stats that a counter keeps.
type counts struct {
	Issued, Waits, Fetches, StoreErrors, LostWrites uint64
	LastStoreError                                  error
}

// A Range is a reservation from First up to, but not including, End. The
// numbers below Next have been handed out.
type Range struct{ First, Next, End int64 }

// Stats describes the counter, without a call to the store.
func (c *Counter) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	st := Stats{
		Tag: c.id.Tag, Period: c.id.Day, Step: c.pace.step(), Fetching: c.job != nil && !c.stopped || c.fetching != nil,
		Issued: c.stats.Issued, Waits: c.stats.Waits, Fetches: c.stats.Fetches, StoreErrors: c.stats.StoreErrors,
		LostWrites: c.stats.LostWrites, LastStoreError: c.stats.LastStoreError,
	}
	if st.Fetching && st.LastStoreError == nil {
		st.LastStoreError = c.set.crew.HoldUp()
	}
	if !c.expired() {
		st.Used = c.used.Load()
	}
	taken := c.window.Load().taken()
	st.Issued += uint64(taken)
	for i, s := range c.spans {
		switch i {
		case 0:
			s = s.skip(taken)
			st.Current = Range{s.first, s.next, s.end()}
		case 1:
			st.Ahead = Range{s.first, s.next, s.end()}
		}
		st.Buffered += s.count
	}
	return st
}

// Stats describes the tags in use, one entry for each, sorted and without a call to
// the store. A tag's LostWrites include those of its dated numbers. If only these are
// in use, the rest of its entry is zero but for Tag and Dated.
func (s *Set) Stats() []Stats {
	counters, dated := s.openCounters(), s.datedStats()
	stats := slices.Grow([]Stats(nil), len(counters))
	add := func(st Stats) {
		if st.Dated = dated[st.Tag]; st.Dated != nil {
			st.LostWrites += st.Dated.LostWrites
			delete(dated, st.Tag)
		}
		stats = append(stats, st)
	}
	for _, c := range counters {
		if c.id.Day == "" {
			add(c.Stats())
		}
	}
	for tag := range dated {
		add(Stats{Tag: tag})
	}
	slices.SortFunc(stats, func(a, b Stats) int { return cmp.Compare(a.Tag, b.Tag) })
	return stats
}
