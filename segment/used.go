package segment

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/crew"
	"github.com/firn-id/firn/segment/internal/table"
)

// warnFrom is the share of its numbers from which a counter is nearly used up.
// deploy/alerts.yml has it too.
const warnFrom = 0.8

// shareUsed is Stats.Used for a row at next, whose numbers end below limit.
func shareUsed(next, limit int64) float64 { return min(float64(next-1)/float64(limit-1), 1) }

// noteUse takes the share used from a row, and warns as that reaches warnFrom. Only a
// fetch calls it, without mu.
func (c *Counter) noteUse(r *table.Row) {
	used := shareUsed(r.Next, c.id.limit)
	if before := c.used.Swap(used); before >= warnFrom || used < warnFrom {
		return
	}
	remedy := "move to a new tag"
	if c.id.Day != "" {
		remedy = "use a greater width"
	}
	c.log().Warn("firn: the counter is nearly used up; "+remedy, "percent", int(used*100), "left", max(c.id.limit-r.Next, 0)/r.Increment)
}

// NearlyUsedUp returns the tags and present periods in the store that have 80% of their
// numbers reserved, the fullest first. Each entry has only Tag, Period and Used. If some
// records cannot be read, it returns what the others show with an error.
func (s *Set) NearlyUsedUp(ctx context.Context) ([]Stats, error) {
	var found []Stats
	note := func(id table.RowID, next, limit int64) {
		if used := shareUsed(next, limit); used >= warnFrom {
			found = append(found, Stats{Tag: id.Tag, Period: id.Day, Used: used})
		}
	}
	tags, err := s.List(ctx)
	for _, tag := range tags {
		note(table.RowID{Tag: tag.Name}, tag.Next, table.EndOfNumbers)
	}
	if store, ok := s.table.(table.Store); ok && (err == nil || errors.Is(err, kv.ErrUnusable)) {
		periods, periodsErr := crew.InTurn(ctx, s.crew, func() ([]table.Present, error) { return store.ListPresent(ctx) })
		for _, p := range periods {
			note(p.RowID, p.Next, p.Limit)
		}
		if periodsErr != nil {
			err = table.StoreError(periodsErr)
		}
	}
	slices.SortFunc(found, func(a, b Stats) int {
		return cmp.Or(cmp.Compare(b.Used, a.Used), cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.Period, b.Period))
	})
	return found, err
}
