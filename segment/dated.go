package segment

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/segment/internal/crew"
	"github.com/firn-id/firn/segment/internal/pattern"
	"github.com/firn-id/firn/segment/internal/table"
)

// periodGrace is how far before the start of a period the clock may step back
// without taking the date back with it.
const periodGrace = time.Hour

// A Dated hands out dated numbers such as "SO-20261225000123", whose counter starts
// again in each period: a day, a month or a year. It is safe for concurrent use.
//
// Each period has its own record in the store, so no clock can make a number
// repeat. If the clock steps back to less than an hour before a period began, the
// new date stays and the numbers go on ascending. After a longer step they
// follow the clock, and that period's counter goes on where it stopped.
type Dated struct {
	set  *Set
	tag  table.Tag
	zone *time.Location

	mu sync.Mutex
	// Under mu:
	format   *table.Format
	reread   time.Time // when the format was last read for a greater width
	now      *openPeriod
	stale    bool      // now has to be opened again
	prepared time.Time // when the period after now was last told of the load
}

// An openPeriod is a period's counter, and the text around its numbers.
type openPeriod struct {
	counter    *Counter
	start, end time.Time
	head, tail string
}

func (p *openPeriod) text(n int64) string {
	var digits [pattern.MaxWidth + 1]byte
	return p.head + string(strconv.AppendInt(digits[:0], p.counter.id.limit+n, 10)[1:]) + p.tail
}

// Dated returns the dated numbers of a tag, in the format that [Set.SetFormat] has
// stored. The error is [ErrUnknownTag] if there is no such tag, or it has no format.
// The periods take the tag's step, offset and increment, and leave its own counter
// alone. As with [Set.Counter], only the first call asks the store, and names may
// come from outside.
//
// A program that runs where the system has no time zones, as in a bare container,
// must import time/tzdata.
func (s *Set) Dated(ctx context.Context, name string) (*Dated, error) {
	store, err := s.datedTable()
	if err != nil {
		return nil, err
	}
	if d, err := s.knownDated(name); d != nil || err != nil {
		return d, err
	}
	tag, format, err := s.lookUpFormat(ctx, store, name)
	if err != nil {
		return nil, err
	}
	if format == nil {
		s.noteNoFormat(name)
		return nil, noFormatError(name)
	}
	zone, err := pattern.LoadZone(format.Zone)
	if err != nil {
		return nil, fmt.Errorf("firn: the format of tag %q: %w", name, err)
	}
	d := &Dated{set: s, tag: tag, zone: zone, format: format}
	if _, err := d.present(); err != nil {
		return nil, err
	}
	return s.keepDated(d), nil
}

// Next returns the next dated number, or [ErrExhausted] when the period has none
// left that fits the width. It waits as [Counter.Next] does.
func (d *Dated) Next() (string, error) { return d.NextContext(noContext) }

// NextContext is like Next, and also stops waiting when ctx ends.
func (d *Dated) NextContext(ctx context.Context) (string, error) {
	var n [1]int64
	p, err := d.draw(ctx, n[:])
	if err != nil {
		return "", err
	}
	return p.text(n[0]), nil
}

// Fill fills dst with ascending numbers of one period. A failed Fill clears dst and
// uses up none.
func (d *Dated) Fill(dst []string) error { return d.FillContext(noContext, dst) }

// FillContext is like Fill, and also stops waiting when ctx ends.
func (d *Dated) FillContext(ctx context.Context, dst []string) error {
	numbers := make([]int64, len(dst))
	p, err := d.draw(ctx, numbers)
	if err != nil {
		clear(dst)
		return err
	}
	for i, n := range numbers {
		dst[i] = p.text(n)
	}
	return nil
}

// Stats describes the counter of the period last used.
func (d *Dated) Stats() Stats {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.now.counter.Stats()
}

// String returns the pattern and the zone: "SO-{yyyyMMdd}{6}" in Asia/Shanghai.
func (d *Dated) String() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.format.String()
}

func (d *Dated) draw(ctx context.Context, dst []int64) (*openPeriod, error) {
	for {
		p, err := d.present()
		if err != nil {
			return nil, err
		}
		switch err := p.counter.FillContext(ctx, dst); {
		case errors.Is(err, firn.ErrClosed) && d.set.errIfClosed() == nil:
			// The set has let this period go, and the clock is back in it.
			d.mu.Lock()
			d.stale = true
			d.mu.Unlock()
		case errors.Is(err, ErrExhausted) && d.widerThan(ctx, p.counter.id.limit):
		default:
			if err == nil && p.counter.used.Load() >= warnFrom && d.rereadDue() {
				go d.widen(d.set.background) // so that a greater width ends the alarm
			}
			return p, err
		}
	}
}

// rereadDue reports whether to read the stored format now, which is once a second at most.
func (d *Dated) rereadDue() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	due := time.Since(d.reread) >= crew.ListInterval
	if due {
		d.reread = time.Now()
	}
	return due
}

// widen takes up the stored format if that is wider. After an error the old one stays.
func (d *Dated) widen(ctx context.Context) {
	store, _ := d.set.datedTable() // as when d was opened
	_, stored, _ := d.set.lookUpFormat(ctx, store, d.tag.Name)
	d.mu.Lock()
	defer d.mu.Unlock()
	if stored != nil && stored.Parsed.Covers(d.format.Parsed) && stored.Parsed.Limit() > d.format.Parsed.Limit() {
		d.format, d.stale = stored, true
	}
}

// widerThan reports whether the format has room beyond limit, after a reread if one is due.
func (d *Dated) widerThan(ctx context.Context, limit int64) bool {
	if d.rereadDue() {
		d.widen(ctx)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.format.Parsed.Limit() > limit
}

// present returns the period that the clock is in.
func (d *Dated) present() (*openPeriod, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := d.set.cfg.Clock()
	if d.now == nil || d.stale || !now.Before(d.now.end) || now.Before(d.now.start.Add(-periodGrace)) {
		p, err := d.openLocked(now)
		if err != nil {
			return nil, err
		}
		d.now, d.stale, d.prepared = p, false, time.Time{}
	}
	if d.now.end.Sub(now) <= d.set.cfg.Reserve && now.Sub(d.prepared).Abs() >= time.Second {
		// Midnight should not have to wait for the store. If this fails, the
		// first call after midnight says why.
		_, _ = d.openLocked(d.now.end)
		d.prepared = now
	}
	return d.now, nil
}

// openLocked returns the period that t falls in, ready for the load of the one in use.
func (d *Dated) openLocked(t time.Time) (*openPeriod, error) {
	p := d.format.Parsed
	switch t = t.In(d.zone); {
	case !p.HasCentury() && t.Year()/100 != 20:
		return nil, fmt.Errorf("%w: the clock shows the year %d, and the yy of tag %q stands for 2000 to 2099: check the clock",
			firn.ErrTimeOutOfRange, t.Year(), d.tag.Name)
	case t.Year() < 1 || t.Year() > 9999:
		return nil, table.Invalidf("the clock shows the year %d, which does not fit a dated number", t.Year())
	}
	name := t.Format(p.Unit().Layout())
	start, end := p.Unit().Bounds(t)
	c, err := d.set.open(counterID{table.RowID{Tag: d.tag.Name, Day: name}, p.Limit()}, withFormatNote(d.tag, d.format), end)
	if err != nil {
		return nil, err
	}
	if d.now != nil {
		c.carry(d.now.counter)
	}
	head, tail := p.Around(name)
	return &openPeriod{c, start, end, head, tail}, nil
}
