package table

import (
	"cmp"
	"context"
	"time"

	"github.com/firn-id/firn/segment/internal/pattern"
)

// mostLoads is how many present periods of a unit are read one by one. More take
// one listing, which brings all the past ones too.
const mostLoads = 200

// A Present is the period that the clock is in, of a tag with a format.
type Present struct {
	RowID
	Next, Limit int64
}

// ListPresent returns the present periods that have a record. With kv.ErrUnusable it
// still returns those that it could read.
func (t Store) ListPresent(ctx context.Context) (found []Present, unusable error) {
	formats, err := t.store.List(ctx, t.prefix()+"format/")
	if err != nil {
		return nil, err
	}
	now, zones, byUnit := t.clock(), map[string]*time.Location{}, map[pattern.Unit][]Present{}
	for key, value := range formats {
		f, err := parseFormat(value)
		if err == nil && zones[f.Zone] == nil {
			zones[f.Zone], err = pattern.LoadZone(f.Zone)
		}
		if err := t.store.Check(formatRecord, key, f.Version, err); err != nil {
			unusable = err
			continue
		}
		u := f.Parsed.Unit()
		byUnit[u] = append(byUnit[u], Present{RowID: RowID{f.Tag, now.In(zones[f.Zone]).Format(u.Layout())}, Limit: f.Parsed.Limit()})
	}
	for u, periods := range byUnit {
		values := map[string][]byte{}
		if len(periods) > mostLoads {
			values, err = t.store.List(ctx, t.periodPrefix(u))
		} else {
			for i := 0; i < len(periods) && err == nil; i++ {
				key := t.key(periods[i].RowID)
				values[key], err = t.store.Load(ctx, key)
			}
		}
		if err != nil {
			return nil, err
		}
		for _, p := range periods {
			if key := t.key(p.RowID); values[key] != nil {
				r, err := t.decode(key, values[key])
				if unusable = cmp.Or(err, unusable); err == nil {
					p.Next = r.Next
					found = append(found, p)
				}
			}
		}
	}
	return found, unusable
}
