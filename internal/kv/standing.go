package kv

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/firn-id/firn/internal/names"
)

// A Standing is how a store stands with its replicas, which firn's stores tell under
// names.AboutKey. It is zero for a store that does not tell.
type Standing struct {
	// History changes with each failover. On a store with a grace, every Load and swap
	// between two standings with the same History has been on one server.
	History string `json:"history"`
	// Position is how far that server's writes have come, and Kept how far every replica
	// that firn can see has them, also one that has lately been written off.
	Position int64 `json:"position"`
	Kept     int64 `json:"kept"`
	// Unseen, unless empty, says that there are other replicas, and what would show them.
	Unseen string `json:"unseen,omitempty"`
	// Doubt, unless empty, says why the server may no longer be the primary.
	Doubt string `json:"doubt,omitempty"`
	// WrittenOff names the replicas that claims have gone on without, until they have caught up.
	WrittenOff []string `json:"written_off,omitempty"`

	// These four let a borrower go from one lender to another; see package lend.
	//
	// Server is the history under the name that all processes give it, and Confirmed is the
	// position up to which its claims are good.
	Server    string `json:"server,omitempty"`
	Confirmed int64  `json:"confirmed,omitempty"`
	// Failovers is lower on an old primary than on its successor.
	Failovers int64 `json:"failovers,omitempty"`
	// Claims says that the store is a firn.StoreClaimer, even if it names no history.
	Claims bool `json:"claims,omitempty"`

	// Asked is when the call began. Position covers the writes acknowledged by then.
	Asked time.Time `json:"-"`
}

func (c *Client) ask(ctx context.Context) (Standing, error) {
	s := Standing{Asked: time.Now()}
	value, err := c.Load(ctx, names.AboutKey)
	if json.Unmarshal(value, &s) != nil {
		s = Standing{Asked: s.Asked}
	}
	return s, err
}

// Standing asks the store, and tells the log when that writes a replica off or has it back.
func (c *Client) Standing(ctx context.Context, log *slog.Logger) (Standing, error) {
	s, err := c.ask(ctx)
	if err != nil {
		return s, err
	}
	var before []string
	if last := c.standing.Swap(&s); last != nil {
		before = last.WrittenOff
	}
	switch {
	case slices.Equal(before, s.WrittenOff):
	case len(s.WrittenOff) > 0:
		log.Warn("firn: going on without a replica that is missing; do not promote it before it has caught up",
			"written_off", strings.Join(s.WrittenOff, ", "))
	default:
		log.Info("firn: no replica is written off any more")
	}
	return s, nil
}

// LastStanding returns the latest answer of Standing.
func (c *Client) LastStanding() Standing {
	if last := c.standing.Load(); last != nil {
		return *last
	}
	return Standing{}
}

// A Trail tells from a store's standings how far its replicas have followed a writer.
type Trail struct {
	history  string
	position int64     // that the replicas have yet to reach, unless awaited is zero
	awaited  time.Time // what Kept then becomes
	kept     time.Time
}

// Moved reports whether s is of another history than the one before, and then starts afresh.
func (t *Trail) Moved(s Standing) bool {
	moved := s.History != t.history
	if moved {
		*t = Trail{history: s.History}
	}
	return moved
}

// Note follows Moved. upTo stands for all that the writer had written in this history
// when s was asked for.
func (t *Trail) Note(s Standing, upTo time.Time) {
	if !t.awaited.IsZero() && s.Kept >= t.position {
		t.kept, t.awaited = t.awaited, time.Time{}
	}
	if s.Kept >= s.Position {
		t.kept, t.awaited = upTo, time.Time{}
	} else if t.awaited.IsZero() {
		t.position, t.awaited = s.Position, upTo
	}
}

// Kept returns the latest upTo whose writes have reached every replica that firn can see.
func (t *Trail) Kept() time.Time { return t.kept }
