package table

import (
	"cmp"
	"slices"
	"time"
)

// KeptRanges is how many ranges a record remembers. Repairs may take it to MostRanges,
// so as not to push out what the next holder to look needs; later claims shorten it.
const KeptRanges, MostRanges = 16, 64

// A History is the part of a record by which a holder tells whether the store has
// kept its reservation, and who else has those numbers. Uniqueness never rests on
// it. Its times are Unix milliseconds. Its methods leave the receiver as it is.
type History struct {
	// Ranges are reservations, by ascending First. They include every one that ends
	// above Since, and each holder's highest if that ends above Forgotten.
	Ranges    []Reservation `json:"ranges,omitempty"`
	Since     int64         `json:"since"`
	Forgotten int64         `json:"forgotten"`
	// Returned is the latest At of any range that was given back. When a give-back
	// is lost its range shows again, and only this tells it from a rival's.
	Returned int64 `json:"returned,omitempty"`
	// Created is when the record was, or zero if that is unknown.
	Created int64 `json:"created,omitempty"`
}

// A Reservation is the numbers from First up to, but not including, End.
type Reservation struct {
	First int64  `json:"first"`
	End   int64  `json:"end"`
	By    string `json:"by"` // random for each Counter
	At    int64  `json:"at"`
}

// unknownHistory is that of a row which keeps none. Its latest write may have been
// a give-back.
func unknownHistory(tag Tag) History {
	return History{Since: tag.Next, Forgotten: tag.Next, Returned: max(tag.Written.UnixMilli(), 0)}
}

// NewHistory is that of a record created now.
func NewHistory(now time.Time) History { return History{Created: now.UnixMilli()} }

// Lacks reports whether the history would show r, had it been kept, and does not.
func (h History) Lacks(r Reservation) bool {
	if r.End <= h.Since {
		return r.End > max(h.Forgotten, h.EndOf(r.By))
	}
	return !slices.ContainsFunc(h.Ranges, func(e Reservation) bool {
		return e.By == r.By && e.First <= r.First && r.End <= e.End
	})
}

// EndOf returns where a holder's highest range ends, or zero if none is listed.
func (h History) EndOf(holder string) (end int64) {
	for _, e := range h.Ranges {
		if e.By == holder {
			end = max(end, e.End)
		}
	}
	return end
}

// Claimed returns the history after a claim of r.
func (h History) Claimed(r Reservation) History { return h.With(r, max(KeptRanges, len(h.Ranges)-1)) }

// With adds r, in place of the same holder's ranges that it covers, and keeps at most
// limit ranges.
func (h History) With(r Reservation, limit int) History {
	h.Ranges = slices.DeleteFunc(slices.Clone(h.Ranges), func(e Reservation) bool {
		return e.By == r.By && r.First <= e.First && e.End <= r.End
	})
	h.Ranges = append(h.Ranges, r)
	slices.SortStableFunc(h.Ranges, func(a, b Reservation) int { return cmp.Compare(a.First, b.First) })
	for len(h.Ranges) > limit {
		// Busy holders must not push out all trace of one that is idle or cut off.
		i := slices.IndexFunc(h.Ranges[:KeptRanges/2], func(e Reservation) bool { return e.End < h.EndOf(e.By) })
		if i < 0 {
			i, h.Forgotten = 0, max(h.Forgotten, h.Ranges[0].End)
		}
		h.Since = max(h.Since, h.Ranges[i].End)
		h.Ranges = slices.Delete(h.Ranges, i, i+1)
	}
	return h
}

// Below returns the history after the numbers from next up have been given back.
func (h History) Below(next int64) History {
	var kept []Reservation
	for _, e := range h.Ranges {
		if e.End > next {
			e.End, h.Returned = next, max(h.Returned, e.At)
		}
		if e.First < e.End {
			kept = append(kept, e)
		}
	}
	h.Ranges = kept
	return h
}
