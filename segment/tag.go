package segment

import "time"

// A Tag is a counter as the store has it. In [Set.Create] only Name is
// required; a field left at zero takes the default given beside it.
type Tag struct {
	// Name is any UTF-8 text of 1 to 128 bytes, compared byte for byte.
	Name string

	// Next is the first number that nobody has reserved: Leaf's max_id. In
	// Create it is the start, rounded up to fit Offset and Increment.
	// Default 1.
	Next int64

	// Step is how many numbers a process fetches first, and the floor of its
	// step; at most 1,000,000,000. Dated numbers start with 16 at most.
	// Default 1,000.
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
