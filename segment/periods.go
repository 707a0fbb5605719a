package segment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/firn-id/firn/segment/internal/pattern"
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
		periods = append(periods, Period{id.tag, id.day, r.Next, r.Written})
	}
	slices.SortFunc(periods, func(a, b Period) int { return cmp.Or(cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.Name, b.Name)) })
	return periods, err
}

func (s *Set) periodRows(ctx context.Context, name string) (map[rowID]Tag, error) {
	table, err := s.datedTable()
	if err = cmp.Or(s.errIfClosed(), err); err != nil {
		return nil, err
	}
	var ofTag string
	if name != "" {
		if _, err := s.lookUp(ctx, name); err != nil {
			return nil, err
		}
		ofTag = keyPart(name) + "/"
	}
	rows := map[rowID]Tag{}
	var unusable error
	for _, u := range pattern.Units {
		values, err := inTurn(ctx, s, func() (map[string][]byte, error) { return table.store.List(ctx, table.periodPrefix(u)+ofTag) })
		if err != nil {
			return nil, storeError(err)
		}
		for key, value := range values {
			r, err := table.decode(key, value)
			if err != nil {
				unusable = err
				continue
			}
			rows[rowID{r.Name, key[len(key)-int(u):]}] = r.Tag
		}
	}
	return rows, unusable
}

// RaisePeriod is [Set.Raise] for one period of a tag's dated numbers, named as in
// [Period]. It creates the period's record if there is none. next is the counter alone:
// 124 to go on after "SO-20261225000123". The period must be of the format's kind, or a
// day if the tag has no format.
func (s *Set) RaisePeriod(ctx context.Context, name, period string, next int64) error {
	table, err := s.datedTable()
	switch {
	case err != nil:
		return err
	case !pattern.IsPeriod(period):
		return invalidf("period %.40q: use a day, a month or a year, such as 20261225, 202612 or 2026", period)
	case next < 1:
		return invalidf("a next number of %d: use 1 or more", next)
	}
	tag, f, err := s.lookUpFormat(ctx, table, name)
	// A raise cannot be undone, so one that would end the period by mistake is refused.
	switch digits := strconv.FormatInt(next, 10); {
	case err != nil:
		return err
	case f == nil && pattern.UnitOf(period) != pattern.ByDay:
		return invalidf("tag %q has no format by the %v: first set it with 'firn tags format'", name, pattern.UnitOf(period))
	case f != nil && pattern.UnitOf(period) != f.pattern.Unit():
		return invalidf("tag %q counts by the %v, and %s is a %v: use a period such as %s",
			name, f.pattern.Unit(), period, pattern.UnitOf(period), "20261225"[:f.pattern.Unit()])
	case f != nil && next > f.pattern.Limit():
		return invalidf("%d is too wide for the format %v: give the counter alone, without the date, or first set a greater width", next, f)
	case f == nil && len(digits) > len(period) && strings.HasPrefix(digits, period):
		return invalidf("%d starts with the date: give the counter alone", next)
	}
	tag = f.describe(tag)
	tag.Next = 1
	return s.raiseAndConfirm(ctx, rowID{name, period}, next, &tag)
}

func (t storeTable) periodPrefix(u pattern.Unit) string {
	return t.namespace + "/tags/" + u.String() + "/"
}

func (c *Counter) errTooFew(left int64, wanted int) error {
	return fmt.Errorf("%w: tag %q has %d numbers left for %s, not %d: ask for fewer, or use a greater width", ErrExhausted, c.id.tag, left, c.id.day, wanted)
}
