package segment

import (
	"context"
	"strconv"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/table"
)

// NewTokenless returns a set on a model of Leaf's table: each tag is a key of
// cfg.Store whose whole value is max_id, so that an old value can come back.
func NewTokenless(cfg Config, step int64) (*Set, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return nil, err
	}
	return newSet(cfg, tokenlessTable{cfg.Store, step}), nil
}

type tokenlessTable struct {
	store firn.Store
	step  int64
}

func (t tokenlessTable) Load(ctx context.Context, id table.RowID) (*table.Row, error) {
	value, err := t.store.Load(ctx, id.Tag)
	if value == nil || err != nil {
		return nil, err
	}
	next, err := strconv.ParseInt(string(value), 10, 64)
	return table.LeafRow(table.Tag{Name: id.Tag, Next: next, Step: t.step}.WithDefaults()), err
}

func (tokenlessTable) List(context.Context) ([]table.Tag, error) { return nil, kv.ErrUnusable }

func (t tokenlessTable) Swap(ctx context.Context, id table.RowID, old *table.Row, to table.Change) (*table.Row, error) {
	var oldValue []byte
	if old != nil {
		oldValue = []byte(old.Version)
	}
	written := table.LeafRow(to.Tag)
	if ok, err := t.store.CompareAndSwap(ctx, id.Tag, oldValue, []byte(written.Version)); !ok || err != nil {
		return nil, err
	}
	return written, nil
}

// OpenCounters returns how many counters the set keeps in memory.
func (s *Set) OpenCounters() int { return len(s.openCounters()) }
