package segment

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"
)

// A DailyFormat is the form of a dated number: the prefix, the date as
// yyyymmdd and the day's counter, as in "SO-20261225000123".
type DailyFormat struct {
	// Prefix is UTF-8 text of up to 64 bytes. Default none.
	Prefix string
	// Location is the time zone whose midnight starts a day. Default UTC.
	Location *time.Location
	// Width is the counter's count of digits, 1 to 18. Gaps count against it,
	// and a restart can leave up to a fiftieth of a day's numbers unused.
	// Default 6.
	Width int
}

const (
	maxPrefix = 64
	maxWidth  = 18

	// dayGrace is how far before midnight the clock may step back without
	// taking the date back with it.
	dayGrace = time.Hour
)

// A Daily hands out dated numbers, whose counter starts again each day. It is
// safe for concurrent use.
//
// Each date has its own record in the store, so no clock can make a number
// repeat. If the clock steps back to less than an hour before midnight, the
// new date stays and the numbers go on ascending. After a longer step they
// follow the clock, and that date's counter goes on where it stopped.
type Daily struct {
	set    *Set
	tag    Tag
	format DailyFormat
	limit  int64 // 10 to the power of the width

	mu sync.Mutex
	// Under mu:
	today        day
	tomorrowOpen bool
}

type day struct {
	counter    *Counter
	start, end time.Time
}

// Daily returns the dated numbers of a tag, or [ErrUnknownTag]. The days take
// the tag's step, offset and increment, and leave its own counter alone. It
// does not work on Leaf's table.
func (s *Set) Daily(ctx context.Context, name string, format DailyFormat) (*Daily, error) {
	format.Location = cmp.Or(format.Location, time.UTC)
	format.Width = cmp.Or(format.Width, 6)
	switch {
	case s.cfg.LeafDB != nil:
		return nil, invalidf("dated numbers need a Store: Leaf's table has no room for the days")
	case format.Width < 1 || format.Width > maxWidth:
		return nil, invalidf("a width of %d: use 1 to %d", format.Width, maxWidth)
	case len(format.Prefix) > maxPrefix || !utf8.ValidString(format.Prefix):
		return nil, invalidf("a prefix of %d bytes: use up to %d bytes of UTF-8", len(format.Prefix), maxPrefix)
	}
	tag, err := s.lookUp(ctx, name)
	if err != nil {
		return nil, err
	}
	d := &Daily{set: s, tag: tag, format: format, limit: 1}
	for range format.Width {
		d.limit *= 10
	}
	if _, err := d.counter(); err != nil {
		return nil, err
	}
	return d, nil
}

// Next returns the next dated number, or [ErrExhausted] when the day has none
// left that fits the width. It waits as [Counter.Next] does.
func (d *Daily) Next() (string, error) { return d.NextContext(context.Background()) }

// NextContext is like Next, and also stops waiting when ctx ends.
func (d *Daily) NextContext(ctx context.Context) (string, error) {
	c, err := d.counter()
	if err != nil {
		return "", err
	}
	n, err := c.NextContext(ctx)
	if err != nil {
		return "", err
	}
	var digits [maxWidth + 1]byte
	padded := strconv.AppendInt(digits[:0], d.limit+n, 10)[1:]
	return d.format.Prefix + c.id.day + string(padded), nil
}

// Stats describes the counter of the day last used.
func (d *Daily) Stats() Stats {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.today.counter.Stats()
}

// counter returns the counter of the present day.
func (d *Daily) counter() (*Counter, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.set.cfg.Clock()
	if d.today.counter == nil || !now.Before(d.today.end) || now.Before(d.today.start.Add(-dayGrace)) {
		today, err := d.open(now)
		if err != nil {
			return nil, err
		}
		d.today, d.tomorrowOpen = today, false
	}
	if !d.tomorrowOpen && d.today.end.Sub(now) <= d.set.cfg.Reserve {
		// Midnight should not have to wait for the store. If this fails, the
		// first call after midnight says why.
		_, _ = d.open(d.today.end)
		d.tomorrowOpen = true
	}
	return d.today.counter, nil
}

// open returns the day that t falls in. The set keeps the counters of past
// days, a few hundred bytes each, since they know what this process issued.
func (d *Daily) open(t time.Time) (day, error) {
	t = t.In(d.format.Location)
	if t.Year() < 1 || t.Year() > 9999 {
		return day{}, invalidf("the clock shows the year %d, which does not fit a dated number", t.Year())
	}
	start, end := startOfDay(t, 0), startOfDay(t, 1)
	c, err := d.set.open(counterID{rowID{d.tag.Name, t.Format("20060102")}, d.limit}, d.tag, end)
	return day{c, start, end}, err
}

// startOfDay returns the first moment of the date that is days after t's.
func startOfDay(t time.Time, days int) time.Time {
	y, m, d := t.Date()
	start := time.Date(y, m, d+days, 0, 0, 0, 0, t.Location())
	if start.Hour() > 12 { // summer time skipped this midnight, and Date chose the evening before
		_, start = start.ZoneBounds()
	}
	return start
}
