package segment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/crew"
	"github.com/firn-id/firn/segment/internal/pattern"
	"github.com/firn-id/firn/segment/internal/table"
)

// A Period is the counter of one day, month or year of a tag's dated numbers, as the
// store has it.
type Period struct {
	Tag string
	// Name is the date: "20261225", "202612" or "2026".
	Name string
	// Next is the first number of the counter that nobody has reserved.
	Next int64
	// Written is the time of the latest write.
	Written time.Time
}

// Periods returns the periods of a tag, or for an empty name those of all tags, sorted
// by tag and date. If some records cannot be read, it returns the others with an error.
func (s *Set) Periods(ctx context.Context, name string) ([]Period, error) {
	rows, err := s.periodRows(ctx, name)
	var periods []Period
	for id, r := range rows {
		periods = append(periods, Period{id.Tag, id.Day, r.Next, r.Written})
	}
	slices.SortFunc(periods, func(a, b Period) int { return cmp.Or(cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.Name, b.Name)) })
	return periods, err
}

func (s *Set) periodRows(ctx context.Context, name string) (map[table.RowID]table.Tag, error) {
	store, err := s.datedTable()
	if err = cmp.Or(s.errIfClosed(), err); err != nil {
		return nil, err
	}
	if name != "" {
		if _, err := s.lookUp(ctx, name); err != nil {
			return nil, err
		}
	}
	rows := map[table.RowID]table.Tag{}
	var unusable error
	for _, u := range pattern.Units {
		found, err := crew.InTurn(ctx, s.crew, func() (map[table.RowID]table.Tag, error) { return store.ListPeriods(ctx, u, name) })
		if err != nil && !errors.Is(err, kv.ErrUnusable) {
			return nil, table.StoreError(err)
		}
		maps.Copy(rows, found)
		unusable = cmp.Or(err, unusable)
	}
	return rows, unusable
}

// RaisePeriod is [Set.Raise] for one period of a tag's dated numbers, named as in
// [Period]. It creates the period's record if there is none. next is the counter alone:
// 124 to go on after "SO-20261225000123". The tag must have a format, and the period
// must be of its kind.
func (s *Set) RaisePeriod(ctx context.Context, name, period string, next int64) error {
	store, err := s.datedTable()
	switch {
	case err != nil:
		return err
	case !pattern.IsPeriod(period):
		return table.Invalidf("period %.40q: use a day, a month or a year, such as 20261225, 202612 or 2026", period)
	case next < 1:
		return table.Invalidf("a next number of %d: use 1 or more", next)
	}
	tag, f, err := s.lookUpFormat(ctx, store, name)
	// A raise cannot be undone, so one that would end the period by mistake is refused.
	switch {
	case err != nil:
		return err
	case f == nil:
		return table.Invalidf("tag %q has no format by the %v: first set it with 'firn tags format'", name, pattern.UnitOf(period))
	case pattern.UnitOf(period) != f.Parsed.Unit():
		return table.Invalidf("tag %q counts by the %v, and %s is a %v: use a period such as %s",
			name, f.Parsed.Unit(), period, pattern.UnitOf(period), "20261225"[:f.Parsed.Unit()])
	case next > f.Parsed.Limit():
		return table.Invalidf("%d is too wide for the format %v: give the counter alone, without the date, or first set a greater width", next, f)
	}
	tag = withFormatNote(tag, f)
	tag.Next = 1
	return s.raiseAndConfirm(ctx, table.RowID{Tag: name, Day: period}, next, &tag)
}

func (c *Counter) errTooFew(left, wanted int64) error {
	return fmt.Errorf("%w: tag %q has %d numbers left for %s, not %d: ask for fewer, or use a greater width", ErrExhausted, c.id.Tag, left, c.id.Day, wanted)
}
