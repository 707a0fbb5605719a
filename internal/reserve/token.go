package reserve

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// This file is for a process that has been cloned, with or without its journal. That is
// outside the argument in grant.go: both copies hold one grant. The one that writes second
// finds a token of the grant that it never sent, and gives the grant up.
//
// A token is NAME.TURN.COUNT.RANDOM. The processes that share a grant number their turns
// from 1, and each counts its writes. A release that does neither is in turn 0.
//
// A holder that finds another token of its grant judges it like this:
//
//   - Of an earlier turn, or one that it has sent: a predecessor's or a late write. It renews.
//   - Of a later turn, once its journal entry has been taken: a successor's. It leases anew.
//   - Of a later turn while the entry is still its own, or of its own turn and never sent: a
//     copy's. It counts a lost write, logs the span and leases anew. It gives nothing back,
//     since the copy may go on to the mark.

// A sender makes one process's tokens for one grant, and knows them again.
type sender struct {
	turn int
	// Once a write is acknowledged, none before it can land. So only a store that has lost
	// writes shows one of the first settled, and those need not be remembered.
	settled int
	pending []uint64 // the random parts of the writes since
}

func (s *sender) next(grant string) string {
	var random [8]byte
	_, _ = rand.Read(random[:]) // never fails; math/rand's state would be cloned too
	n := binary.LittleEndian.Uint64(random[:])
	s.pending = append(s.pending, n)
	return fmt.Sprintf("%s.%d.%d.%016x", grant, s.turn, s.settled+len(s.pending), n)
}

// acknowledged is for the latest write.
func (s *sender) acknowledged() { s.settled, s.pending = s.settled+len(s.pending), nil }

// rival returns the turn in which another process wrote r under the grant's name, unless that
// is an earlier turn: a predecessor's write is as good as one's own. Otherwise it returns 0.
func (g *Grant) rival(r *Record) (turn int) {
	if !g.Wrote(r) {
		return 0
	}
	var count int
	var random uint64
	_, err := fmt.Sscanf(strings.TrimPrefix(r.Token, g.name), ".%d.%d.%x", &turn, &count, &random)
	s := &g.sender
	if err != nil || turn < s.turn || turn == s.turn && (count <= s.settled || slices.Contains(s.pending, random)) {
		return 0
	}
	return turn
}

// meet judges a rival's record, and reports if both may have issued the same IDs.
func (g *Grant) meet(ctx context.Context, turn int, r *Record) loss {
	if g.Mark() == 0 || g.untried {
		return noLoss
	}
	from := max(g.from, g.alone)
	if turn > g.sender.turn {
		if from = g.from; !g.keepsTurn(ctx) { // a true successor takes that first
			return noLoss
		}
	}
	g.Forsake()
	if !g.taken.Swap(true) {
		g.space.client.CountLostWrite()
		g.writer.Logger.Error("firn: a copy of this process or of its journal has held the same worker, so IDs may repeat; search this span for duplicates",
			"worker", g.Worker, "other", r.Holder.String(), g.span(from, g.issuedEnd()))
	}
	return cloned
}

// keepsTurn reports whether the second store shows that the turn is still this process's.
func (g *Grant) keepsTurn(ctx context.Context) bool {
	if g.turn == nil {
		return false
	}
	r, err := g.turn.space.Record(ctx, g.Worker)
	return err == nil && g.turn.Wrote(r)
}

// Forsake makes a grant that a clone may hold too safe to leave: Release gives back none of
// it, and no further turn is told of it.
func (g *Grant) Forsake() { g.forsaken.Store(true) }

// Forsaken reports whether Forsake has been called, as it is when a clone is found.
func (g *Grant) Forsaken() bool { return g.forsaken.Load() }
