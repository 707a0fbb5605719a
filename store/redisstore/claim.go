package redisstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/roll"
)

// rollField is no valid key, so no release of firn loads or lists it as a record.
const rollField = "firn:replicas"

// claim is a swap that returns true only when every replica on the roll has it.
func (h *hash) claim(ctx context.Context, w write, term time.Duration) (bool, error) {
	tally, err := h.roll.Call(ctx)
	if err != nil {
		return false, err
	}
	obstacle := cmp.Or(tally.Takeover(term), tally.Obstacle())
	if h.noWait.Load() && (obstacle != nil || tally.Counted() > 0) {
		return h.swap(ctx, w)
	} else if obstacle != nil {
		return false, obstacle
	}
	w.on, w.replicas = tally.Sight, tally.Counted()
	swapped, offset, err := h.swapAndWait(ctx, w)
	if !swapped || w.replicas == 0 {
		return swapped, err
	}
	// WAIT only counts, so a replica beside the roll's may have answered for one that is being promoted.
	err = h.roll.Confirm(ctx, tally.History, max(offset, 0), 0)
	return err == nil, err
}

// plainly is a swap on the master of the last roll call, whose standing a holder has gone by.
// It moves to another only if there is no doubt about that one.
func (h *hash) plainly(ctx context.Context, w write) (bool, error) {
	w.on = h.roll.Last().Sight
	swapped, moved := h.swap(ctx, w)
	strayed := errors.Is(moved, errStrayed)
	if !strayed && !errors.Is(moved, errOtherMaster) {
		return swapped, moved
	}
	s, err := h.roll.Standing(ctx)
	switch {
	case strayed: // it has been written, so it is not sent again
		return false, moved
	case err != nil:
		return false, err
	case s.Doubt != "":
		return false, kv.NotYet(s.Doubt)
	}
	w.on.History = s.History
	return h.swap(ctx, w)
}

// standing answers a Load of names.AboutKey.
func (h *hash) standing(ctx context.Context) ([]byte, error) {
	s, err := h.roll.Standing(ctx)
	if err != nil {
		return nil, err
	}
	return json.Marshal(s)
}

// server is the hash's roll.Server.
type server struct{ *hash }

func (h server) Sight(ctx context.Context) (roll.Sight, error) {
	r, stored, err := h.readReplication(ctx)
	// Not r.hidden: INFO counts a replica whose connection was just reset, and omits its line.
	// Those on the roll must then count as missing.
	hidden := r.connected < 0
	if hidden && err == nil && h.shows.Load() { // only a check can waive the roll, as a risk that is accepted
		err = errors.New("the server has stopped showing its replicas in INFO replication")
	}
	return roll.Sight{
		History: r.id, Position: r.offset, Now: r.now, Replicas: r.replicas, Stored: stored,
		Promoted: r.formerID != "", Pinned: r.scripted, Hidden: hidden, Shun: true, Former: r.formerID,
	}, err
}

func (h server) Save(ctx context.Context, s roll.Sight, stored []byte) error {
	_, err := h.send(ctx, write{field: rollField, old: s.Stored, new: stored, on: s})
	return err
}
