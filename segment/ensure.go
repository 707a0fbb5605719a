package segment

import (
	"cmp"
	"context"
	"errors"

	"github.com/firn-id/firn/segment/internal/crew"
	"github.com/firn-id/firn/segment/internal/table"
)

// Ensure is [Set.Create] unless the tag exists, so any number of processes can call it at
// each start. It changes no tag: to move one on, use [Set.Raise].
//
// If tag gives an Offset or an Increment and the stored tag has others, Ensure returns
// [ErrInvalid], since its numbers could be another site's.
func (s *Set) Ensure(ctx context.Context, tag Tag) error {
	want := table.Tag(tag).WithDefaults()
	if err := cmp.Or(s.errIfClosed(), want.Check()); err != nil {
		return err
	}
	for lost := false; ; lost = true {
		// Not through the directory, where a caller of Counter could come to share an answer from before the creation.
		row, err := crew.InTurn(ctx, s.crew, func() (*table.Row, error) { return s.table.Load(ctx, table.RowID{Tag: want.Name}) })
		switch {
		case err != nil:
			return table.StoreError(err)
		case row == nil:
			if err := s.create(ctx, want); lost || !errors.Is(err, ErrTagExists) {
				return err
			}
		case cmp.Or(tag.Offset, tag.Increment) != 0 && (row.Offset != want.Offset || row.Increment != want.Increment):
			return table.Invalidf("tag %q exists with offset %d and increment %d, not %d and %d: check the store and the namespace, or use a new tag",
				want.Name, row.Offset, row.Increment, want.Offset, want.Increment)
		default:
			s.directory.Created(want.Name) // its list may be older than the tag
			return nil
		}
	}
}
