package segment

import (
	"cmp"
	"context"
	"fmt"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/crew"
	"github.com/firn-id/firn/segment/internal/table"
)

// Raise moves a tag on, so that no range reserved from now on starts below
// next. Running processes first use up what they have buffered. A next below
// the tag's own is [ErrInvalid]: a counter is never lowered.
//
// The raise takes effect at once. On a [firn.StoreClaimer] it then waits, as
// long as ctx allows, for a replica or for the end of a failover's grace.
func (s *Set) Raise(ctx context.Context, name string, next int64) error {
	if err := cmp.Or(s.errIfClosed(), table.CheckName(name)); err != nil {
		return err
	}
	return s.raiseAndConfirm(ctx, table.RowID{Tag: name}, next, nil)
}

// raiseAndConfirm takes a missing row to be blank, unless that is nil.
func (s *Set) raiseAndConfirm(ctx context.Context, id table.RowID, next int64, blank *table.Tag) error {
	// First a plain swap, which is there before a grace lets anybody reserve.
	if err := s.raise(ctx, id, next, blank, false); err != nil {
		return err
	}
	if _, err := crew.InTurn(ctx, s.crew, func() (bool, error) { return true, s.watcher.meet(ctx) }); err == nil && !s.watcher.needed() {
		return nil
	}
	for tries := 0; ; tries++ {
		err := s.raise(ctx, id, next, blank, true)
		if kv.IsNotYet(err) {
			if tries == 0 {
				s.cfg.Logger.Warn("firn: the tag is raised, and waits until the store can confirm that", "tag", id.Tag, "cause", err)
			}
			if kv.Sleep(ctx, kv.Backoff(tries, kv.AfterFailure)) == nil && s.errIfClosed() == nil {
				continue
			}
		}
		if err != nil {
			return fmt.Errorf("%w (%s is raised, but a failover could undo that: check it with 'firn tags list')", err, id.Describe())
		}
		return nil
	}
}

// raise writes the row with at least next. To confirm is to do so by a claim, and
// to accept a row that has moved past next.
func (s *Set) raise(ctx context.Context, id table.RowID, next int64, blank *table.Tag, confirm bool) error {
	for lost := 0; ; lost++ {
		old, err := crew.InTurn(ctx, s.crew, func() (*table.Row, error) { return s.table.Load(ctx, id) })
		to := table.Change{Claim: confirm}
		switch {
		case err != nil:
			return table.StoreError(err)
		case old == nil && blank == nil:
			return table.UnknownTag(id.Tag)
		case old == nil:
			to.Tag, to.Receipts = *blank, table.NewReceipts(s.cfg.Clock())
		case next < old.Next && !confirm:
			return table.Invalidf("%s is reserved up to %d and is never lowered: use that or more, not %d", id.Describe(), old.Next, next)
		default:
			to.Tag, to.Receipts = old.Tag, old.Receipts
		}
		// Write even an equal value: that is what stops a holder's give-back.
		to.Next = max(to.Next, to.RoundUp(next))
		row, err := s.swapInTurn(ctx, id, old, to)
		if raised, err := s.await(ctx, row != nil, err); err != nil {
			return table.StoreError(err)
		} else if raised {
			return nil
		}
		if !s.sleep(kv.Backoff(lost, kv.AfterRace)) {
			return firn.ErrClosed
		}
	}
}
