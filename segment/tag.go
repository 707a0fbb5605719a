package segment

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
	maxStep        = 1_000_000_000
	maxIncrement   = 1_000_000

	// endOfNumbers is never issued: as a tag's Next it means "used up".
	endOfNumbers = math.MaxInt64
)

// A Tag is a counter as the store has it. In [Set.Create] only Name is
// required; a field left at zero takes the default given beside it.
type Tag struct {
	// Name is any UTF-8 text of 1 to 128 bytes, compared byte for byte.
	Name string

	// Next is the first number that nobody has reserved: Leaf's max_id. In
	// Create it is the start, rounded up to fit Offset and Increment.
	// Default 1.
	Next int64

	// Step is the floor of the step, the count of numbers that a process
	// fetches at a time; at most 1,000,000,000. Default 1,000.
	Step int64

	// Offset and Increment restrict the numbers to Offset, Offset+Increment
	// and so on. Sites with no store in common use the same Increment, at most
	// 1,000,000, and each its own Offset from 1 to Increment. Leaf's table has
	// no room for them. Default 1 and 1.
	Offset, Increment int64

	// Description is UTF-8 text of up to 256 bytes, for people.
	Description string

	// Written is the time of the latest write. Create ignores it.
	Written time.Time
}

func checkName(name string) error {
	if name == "" || len(name) > maxName || !utf8.ValidString(name) {
		return invalidf("tag %.40q of %d bytes: use 1 to %d bytes of UTF-8", name, len(name), maxName)
	}
	return nil
}

func (t Tag) withDefaults() Tag {
	t.Next = cmp.Or(t.Next, 1)
	t.Step = cmp.Or(t.Step, defaultStep)
	t.Offset = cmp.Or(t.Offset, 1)
	t.Increment = cmp.Or(t.Increment, 1)
	return t
}

func (t Tag) check() error {
	switch {
	case t.Next < 1:
		return invalidf("a start of %d: use 1 or more", t.Next)
	case t.Step < 1 || t.Step > maxStep:
		return invalidf("a step of %d: use 1 to %d", t.Step, maxStep)
	case t.Increment < 1 || t.Increment > maxIncrement:
		return invalidf("an increment of %d: use 1 to %d", t.Increment, maxIncrement)
	case t.Offset < 1 || t.Offset > t.Increment:
		return invalidf("an offset of %d: use 1 to the increment, %d", t.Offset, t.Increment)
	case len(t.Description) > maxDescription || !utf8.ValidString(t.Description):
		return invalidf("a description of %d bytes: use up to %d bytes of UTF-8", len(t.Description), maxDescription)
	}
	return checkName(t.Name)
}

// roundUp returns the tag's first number at or above n, or endOfNumbers.
func (t Tag) roundUp(n int64) int64 {
	if n <= t.Offset {
		return t.Offset
	}
	short := (t.Increment - (n-t.Offset)%t.Increment) % t.Increment
	return n + min(short, endOfNumbers-n)
}
