// Package workers holds sets of worker numbers and reads them from text.
package workers

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A span is the numbers from first to last, both included.
type span struct{ first, last int64 }

// A Set is an ordered set of workers. The zero value is empty.
type Set struct {
	spans []span // ascending, with a gap between neighbours
}

// Range returns the workers from first to last, both included.
func Range(first, last int64) Set { return Set{[]span{{first, last}}} }

// Of returns the set of the given workers.
func Of(workers ...int64) Set {
	spans := make([]span, len(workers))
	for i, w := range workers {
		spans[i] = span{w, w}
	}
	return merge(spans)
}

func merge(spans []span) Set {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var merged []span
	for _, s := range spans {
		if n := len(merged); n > 0 && s.first <= merged[n-1].last+1 {
			merged[n-1].last = max(merged[n-1].last, s.last)
		} else {
			merged = append(merged, s)
		}
	}
	return Set{merged}
}

// Len returns the number of workers.
func (s Set) Len() (n int64) {
	for _, sp := range s.spans {
		n += sp.last - sp.first + 1
	}
	return n
}

// At returns the i'th smallest worker, for i from 0 to Len()-1.
func (s Set) At(i int64) int64 {
	for _, sp := range s.spans {
		if i <= sp.last-sp.first {
			return sp.first + i
		}
		i -= sp.last - sp.first + 1
	}
	return -1
}

// Has reports whether worker is in the set.
func (s Set) Has(worker int64) bool {
	i, _ := slices.BinarySearchFunc(s.spans, worker, func(sp span, w int64) int { return cmp.Compare(sp.last, w) })
	return i < len(s.spans) && s.spans[i].first <= worker
}

// Intersect returns the workers that are in both sets.
func (s Set) Intersect(o Set) Set {
	var both []span
	for a, b := s.spans, o.spans; len(a) > 0 && len(b) > 0; {
		if first, last := max(a[0].first, b[0].first), min(a[0].last, b[0].last); first <= last {
			both = append(both, span{first, last})
		}
		if a[0].last < b[0].last {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return Set{both}
}

// Halves splits the set in two; the lower half gets the odd one.
func (s Set) Halves() (lower, upper Set) {
	n := s.Len()
	if n < 2 {
		return s, Set{}
	}
	middle := s.At((n + 1) / 2)
	return s.Intersect(Range(0, middle-1)), s.Intersect(Range(middle, s.At(n-1)))
}

// String returns the set as numbers and ranges, in the form that Parse reads.
func (s Set) String() string {
	terms := make([]string, len(s.spans))
	for i, sp := range s.spans {
		terms[i] = strconv.FormatInt(sp.first, 10)
		if sp.last > sp.first {
			terms[i] += "-" + strconv.FormatInt(sp.last, 10)
		}
	}
	return strings.Join(terms, ",")
}

// Without returns the set less one worker.
func (s Set) Without(worker int64) Set {
	return s.Intersect(Set{[]span{{0, worker - 1}, {worker + 1, math.MaxInt64}}})
}
