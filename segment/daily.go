package segment

import (
	"cmp"
	"context"
	"time"
	"unicode/utf8"

	"github.com/firn-id/firn/segment/internal/pattern"
	"github.com/firn-id/firn/segment/internal/table"
)

// A DailyFormat is the form of a dated number: the prefix, the date as
// yyyymmdd and the day's counter, as in "SO-20261225000123".
type DailyFormat struct {
	// Prefix is UTF-8 text of up to 64 bytes. Default none.
	Prefix string
	// Location is the time zone whose midnight starts a day. Default UTC.
	Location *time.Location
	// Width is the counter's count of digits, 1 to 18. Gaps count against it:
	// a restart can skip twice what the process had handed out, up to a fiftieth
	// of a day's numbers. Default 6.
	Width int
}

// A Daily is a [Dated] by the day, whose format is the program's and not the
// store's. The two share a tag's records. It is safe for concurrent use.
type Daily struct{ dated *Dated }

// Daily returns the dated numbers of a tag, or [ErrUnknownTag]. The days take
// the tag's step, offset and increment, and leave its own counter alone. It
// does not work on Leaf's table. If the tag has a stored format, by the month or
// the year or with texts that could be the Daily's, the error is [ErrInvalid].
func (s *Set) Daily(ctx context.Context, name string, format DailyFormat) (*Daily, error) {
	format.Width = cmp.Or(format.Width, 6)
	store, err := s.datedTable()
	switch {
	case err != nil:
		return nil, err
	case format.Width < 1 || format.Width > pattern.MaxWidth:
		return nil, table.Invalidf("a width of %d: use 1 to %d", format.Width, pattern.MaxWidth)
	case len(format.Prefix) > pattern.MaxLiteral || !utf8.ValidString(format.Prefix):
		return nil, table.Invalidf("a prefix of %d bytes: use up to %d bytes of UTF-8", len(format.Prefix), pattern.MaxLiteral)
	}
	tag, stored, err := s.lookUpFormat(ctx, store, name)
	if err != nil {
		return nil, err
	}
	own := pattern.Daily(format.Prefix, format.Width)
	if stored != nil && (stored.Parsed.Unit() != pattern.ByDay || stored.Parsed.Clashes(own)) {
		return nil, table.Invalidf("tag %q has the format %v, whose numbers this Daily could repeat: use Set.Dated, or another tag", name, stored)
	}
	d := &Dated{set: s, tag: tag, zone: cmp.Or(format.Location, time.UTC), format: &table.Format{Parsed: own}}
	if _, err := d.present(); err != nil {
		return nil, err
	}
	return &Daily{d}, nil
}

// Next returns the next dated number, or [ErrExhausted] when the day has none
// left that fits the width. It waits as [Counter.Next] does.
func (d *Daily) Next() (string, error) { return d.dated.Next() }

// NextContext is like Next, and also stops waiting when ctx ends.
func (d *Daily) NextContext(ctx context.Context) (string, error) { return d.dated.NextContext(ctx) }

// Stats describes the counter of the day last used.
func (d *Daily) Stats() Stats { return d.dated.Stats() }
