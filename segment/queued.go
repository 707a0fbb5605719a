package segment

import (
	"context"
	"errors"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/segment/internal/table"
)

// A queuedTable is a set's table for callers' own goroutines: each call takes a place
// in the crew.
type queuedTable struct{ set *Set }

func (s *Set) queued() table.Table { return queuedTable{s} }

func (t queuedTable) Load(ctx context.Context, id table.RowID) (*table.Row, error) {
	return inTurn(ctx, t.set, func() (*table.Row, error) { return t.set.table.Load(ctx, id) })
}

func (t queuedTable) List(ctx context.Context) ([]table.Tag, error) {
	return inTurn(ctx, t.set, func() ([]table.Tag, error) { return t.set.table.List(ctx) })
}

func (t queuedTable) Swap(ctx context.Context, id table.RowID, old *table.Row, to table.Change) (*table.Row, error) {
	return inTurn(ctx, t.set, func() (*table.Row, error) { return t.set.table.Swap(ctx, id, old, to) })
}

func inTurn[T any](ctx context.Context, s *Set, call func() (T, error)) (none T, err error) {
	turn, done := make(chan struct{}), make(chan struct{})
	defer close(done)
	defer s.crew.remove(s.crew.add(managing, func() {
		close(turn)
		select {
		case <-done:
		case <-s.closing:
		}
	}))
	select {
	case <-turn:
		return call()
	case <-ctx.Done():
		return none, ctx.Err()
	case <-s.closing:
		return none, firn.ErrClosed
	case <-time.After(s.cfg.callTimeout()):
		return none, errors.New("no answer yet to earlier calls")
	}
}
