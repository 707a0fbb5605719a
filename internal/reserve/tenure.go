package reserve

import (
	"encoding/json"
	"slices"
)

// This file keeps who has held a worker; wherever there is doubt the answer is "unknown".
// It bears on reservations in one way: a turn in a shared grant gives back no position
// that is older than the latest renewal. That delays only a successor whose clock is behind.

// keptTenures bounds a record, since every start reads them all.
const keptTenures = 5

// A Tenure is positions from which nobody but its holder has issued.
type Tenure struct {
	Holder
	stretch
}

// Tenures are a worker's latest, oldest first.
type Tenures []Tenure

// ParseTenures gives none for an absent record, one of a release that keeps none, and a damaged list.
func (r *Record) ParseTenures() (list Tenures) {
	if r == nil || json.Unmarshal(r.Tenures, &list) != nil {
		return nil
	}
	return list
}

// HolderAt returns who may have issued a position, or nil if that is not known.
func (list Tenures) HolderAt(position uint64) *Holder {
	for i, t := range list {
		if t.From <= position && position < t.To {
			return &list[i].Holder
		}
	}
	return nil
}

// tenuresUpTo returns the list for a write of mark: what the record that it replaces
// says of the time before this process, and then its own tenure.
func (g *Grant) tenuresUpTo(mark uint64, now int64) json.RawMessage {
	start, own := max(g.Start, g.idle.From), Tenure{g.writer.Holder, stretch{max(g.firstLikely(), g.idle.To), mark}}
	switch turn := g.turn; {
	case g.divides != nil: // the store's record tells
		return nil
	case g.disputed, g.writer.Shares && turn == nil:
		own.To = 0
	case turn != nil:
		// A successor may go on without a word to the store, so the tenure ends in the past,
		// and the turn is not given back below that.
		start, own.From = max(start, turn.Start), max(own.From, turn.firstLikely())
		own.To = min(mark, turn.Mark(), g.space.positionAfter(now))
		turn.attested.Store(max(turn.attested.Load(), own.To))
	}

	var before Record
	_ = json.Unmarshal(g.seen, &before) // there may be none
	list := slices.DeleteFunc(before.ParseTenures(), func(t Tenure) bool { return t.From >= start })
	if n := len(list) - 1; n >= 0 {
		list[n].To = min(list[n].To, start)
	}
	if own.From < own.To {
		list = append(list, own)
	}
	if len(list) == 0 {
		return nil
	}
	data, _ := json.Marshal(list[max(len(list)-keptTenures, 0):]) // nothing in it can fail
	return data
}

// firstLikely is the tick before from, since a caller may go by a reading of the clock
// from just before the claim. Start itself can lie under a holder whose record was lost.
func (g *Grant) firstLikely() uint64 {
	spec := g.space.Layout
	return max(g.Start, spec.Position(max(spec.TickOf(g.from)-1, 0)))
}
