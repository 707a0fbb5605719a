package claim

import (
	"context"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/internal/settings"
)

// maxRemembered bounds the records that a Holders keeps.
const maxRemembered = 1 << 14

// Holders tells who made the IDs of a namespace. It is for one goroutine at a time.
type Holders struct {
	*reserve.Space
	read map[int64]reading
}

type reading struct {
	tenures reserve.Tenures
	began   time.Time
}

// OpenHolders reads a namespace, and creates nothing.
func OpenHolders(ctx context.Context, store firn.Store, namespace string) (*Holders, error) {
	s, err := findSpace(ctx, kv.NewClient(store), namespace)
	return &Holders{s, map[int64]reading{}}, err
}

func findSpace(ctx context.Context, client *kv.Client, namespace string) (*reserve.Space, error) {
	name, err := names.Namespace(namespace)
	if err != nil {
		return nil, err
	}
	return reserve.Find(ctx, client, name, name+"/")
}

// Of returns the process that made an ID, or nil if the worker's record does not say. The
// ID fits the layout, and existed at the time seen.
func (h *Holders) Of(ctx context.Context, id firn.ID, seen time.Time) (*reserve.Holder, error) {
	tick, worker, seq := h.Layout.Split(int64(id))
	// A record that is older than the ID can name a holder that has since given the worker back.
	last, ok := h.read[worker]
	if !ok || !last.began.After(seen) && h.Layout.TimeOf(tick+1).After(last.began.Add(-2*settings.DefaultSkew)) {
		if len(h.read) >= maxRemembered {
			clear(h.read)
		}
		began := time.Now()
		record, err := h.Record(ctx, worker)
		if err != nil {
			return nil, err
		}
		last = reading{record.ParseTenures(), began}
		h.read[worker] = last
	}
	return last.tenures.HolderAt(h.Layout.Position(tick) + uint64(seq)), nil
}

// HolderOf is Holders.Of for an ID that existed before the report was made.
func (r Report) HolderOf(id firn.ID) *reserve.Holder {
	if r.Space == nil {
		return nil
	}
	tick, worker, seq := r.Layout.Split(int64(id))
	return r.records[worker].ParseTenures().HolderAt(r.Layout.Position(tick) + uint64(seq))
}
