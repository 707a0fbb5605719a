package pattern

import "time"

// A Unit is the kind of period after which dated numbers start again. Its value is
// the length of a period's name: 2026, 202612 or 20261225.
type Unit int

// The units.
const (
	ByYear  Unit = 4
	ByMonth Unit = 6
	ByDay   Unit = 8
)

// Units lists them from the shortest.
var Units = []Unit{ByDay, ByMonth, ByYear}

// UnitOf returns the unit of a period's name.
func UnitOf(period string) Unit { return Unit(len(period)) }

func (u Unit) String() string {
	switch u {
	case ByYear:
		return "year"
	case ByMonth:
		return "month"
	}
	return "day"
}

// Layout is the form of a period's name, for package time.
func (u Unit) Layout() string { return "20060102"[:u] }

// IsPeriod reports whether name is that of a real day, month or year.
func IsPeriod(name string) bool {
	u := UnitOf(name)
	if u != ByDay && u != ByMonth && u != ByYear {
		return false
	}
	t, err := time.Parse(u.Layout(), name)
	return err == nil && t.Year() > 0
}

// Bounds returns the first moment of t's period, and that of the next.
func (u Unit) Bounds(t time.Time) (start, end time.Time) {
	y, m, d := t.Date()
	var years, months, days int
	switch u {
	case ByYear:
		m, d, years = time.January, 1, 1
	case ByMonth:
		d, months = 1, 1
	default:
		days = 1
	}
	midnight := time.Date(y, m, d, 0, 0, 0, 0, time.UTC)
	return firstShowing(midnight, t.Location()), firstShowing(midnight.AddDate(years, months, days), t.Location())
}

// firstShowing returns the first moment at which a zone's clocks show wall, a time
// written as UTC, or a later one. Where summer time skips or repeats it, time.Date
// may choose either side.
func firstShowing(wall time.Time, zone *time.Location) time.Time {
	for t := wall.Add(-24 * time.Hour).In(zone); ; {
		_, offset := t.Zone()
		at := wall.Add(-time.Duration(offset) * time.Second)
		_, change := t.ZoneBounds()
		switch {
		case !at.After(t):
			return t
		case !change.After(t) || at.Before(change):
			return at
		}
		t = change
	}
}
