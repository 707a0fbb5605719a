package table

import (
	"cmp"
	"slices"
	"time"
)

// KeptRanges is how many ranges a record remembers. Repairs may take it to MostRanges,
// so as not to push out what the next holder to look needs; later claims shorten it.
const KeptRanges, MostRanges = 16, 64

// Receipts are the part of a record by which a holder tells whether the store has
// kept its reservation, and who else has those numbers. Uniqueness never rests on
// them. Their times are Unix milliseconds. Their methods leave the receiver as it is.
type Receipts struct {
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

// unknownReceipts are those of a row which keeps none. Its latest write may have been
// a give-back.
func unknownReceipts(tag Tag) Receipts {
	return Receipts{Since: tag.Next, Forgotten: tag.Next, Returned: max(tag.Written.UnixMilli(), 0)}
}

// NewReceipts are those of a record created now.
func NewReceipts(now time.Time) Receipts { return Receipts{Created: now.UnixMilli()} }

// Lacks reports whether the receipts would show r, had it been kept, and do not.
func (rs Receipts) Lacks(r Reservation) bool {
	if r.End <= rs.Since {
		return r.End > max(rs.Forgotten, rs.EndOf(r.By))
	}
	return !slices.ContainsFunc(rs.Ranges, func(e Reservation) bool {
		return e.By == r.By && e.First <= r.First && r.End <= e.End
	})
}

// EndOf returns where a holder's highest range ends, or zero if none is listed.
func (rs Receipts) EndOf(holder string) (end int64) {
	for _, e := range rs.Ranges {
		if e.By == holder {
			end = max(end, e.End)
		}
	}
	return end
}

// Claimed returns the receipts after a claim of r.
func (rs Receipts) Claimed(r Reservation) Receipts {
	return rs.With(r, max(KeptRanges, len(rs.Ranges)-1))
}

// With adds r, in place of the same holder's ranges that it covers, and keeps at most
// limit ranges.
func (rs Receipts) With(r Reservation, limit int) Receipts {
	rs.Ranges = slices.DeleteFunc(slices.Clone(rs.Ranges), func(e Reservation) bool {
		return e.By == r.By && r.First <= e.First && e.End <= r.End
	})
	rs.Ranges = append(rs.Ranges, r)
	slices.SortStableFunc(rs.Ranges, func(a, b Reservation) int { return cmp.Compare(a.First, b.First) })
	for len(rs.Ranges) > limit {
		// Busy holders must not push out all trace of one that is idle or cut off.
		i := slices.IndexFunc(rs.Ranges[:KeptRanges/2], func(e Reservation) bool { return e.End < rs.EndOf(e.By) })
		if i < 0 {
			i, rs.Forgotten = 0, max(rs.Forgotten, rs.Ranges[0].End)
		}
		rs.Since = max(rs.Since, rs.Ranges[i].End)
		rs.Ranges = slices.Delete(rs.Ranges, i, i+1)
	}
	return rs
}

// Below returns the receipts after the numbers from next up have been given back.
func (rs Receipts) Below(next int64) Receipts {
	var kept []Reservation
	for _, e := range rs.Ranges {
		if e.End > next {
			e.End, rs.Returned = next, max(rs.Returned, e.At)
		}
		if e.First < e.End {
			kept = append(kept, e)
		}
	}
	rs.Ranges = kept
	return rs
}
