package table

import (
	"cmp"
	"math"
	"time"
	"unicode/utf8"
)

const (
	maxName        = 128
	maxDescription = 256
	defaultStep    = 1000
	maxIncrement   = 1_000_000

	// MaxStep is the largest step.
	MaxStep = 1_000_000_000
	// EndOfNumbers is never issued: as a tag's Next it means "used up".
	EndOfNumbers = math.MaxInt64
)

// A Tag is a segment.Tag, which documents the fields. The two convert into each other.
type Tag struct {
	Name                          string
	Next, Step, Offset, Increment int64
	Description                   string
	Written                       time.Time
}

// CheckName returns ErrInvalid for a name that no tag can have.
func CheckName(name string) error {
	if name == "" || len(name) > maxName || !utf8.ValidString(name) {
		return Invalidf("tag %.40q of %d bytes: use 1 to %d bytes of UTF-8", name, len(name), maxName)
	}
	return nil
}

// WithDefaults fills in the fields that are zero.
func (t Tag) WithDefaults() Tag {
	t.Next = cmp.Or(t.Next, 1)
	t.Step = cmp.Or(t.Step, defaultStep)
	t.Offset = cmp.Or(t.Offset, 1)
	t.Increment = cmp.Or(t.Increment, 1)
	return t
}

// Check returns ErrInvalid for a field that is out of range.
func (t Tag) Check() error {
	switch {
	case t.Next < 1:
		return Invalidf("a start of %d: use 1 or more", t.Next)
	case t.Step < 1 || t.Step > MaxStep:
		return Invalidf("a step of %d: use 1 to %d", t.Step, MaxStep)
	case t.Increment < 1 || t.Increment > maxIncrement:
		return Invalidf("an increment of %d: use 1 to %d", t.Increment, maxIncrement)
	case t.Offset < 1 || t.Offset > t.Increment:
		return Invalidf("an offset of %d: use 1 to the increment, %d", t.Offset, t.Increment)
	case len(t.Description) > maxDescription || !utf8.ValidString(t.Description):
		return Invalidf("a description of %d bytes: use up to %d bytes of UTF-8", len(t.Description), maxDescription)
	}
	return CheckName(t.Name)
}

// RoundUp returns the tag's first number at or above n, or EndOfNumbers.
func (t Tag) RoundUp(n int64) int64 {
	if n <= t.Offset {
		return t.Offset
	}
	short := (t.Increment - (n-t.Offset)%t.Increment) % t.Increment
	return n + min(short, EndOfNumbers-n)
}
