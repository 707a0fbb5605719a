//go:build !purego && !race

package cursor

import (
	"unsafe"

	"github.com/firn-id/firn/internal/carry"
)

// For the assembly.
//
//nolint:unused
const (
	timeFrom  = unsafe.Offsetof(state{}.Time) + carry.FromOffset
	timeAt    = unsafe.Offsetof(state{}.Time) + carry.AtOffset
	timeRate  = unsafe.Offsetof(state{}.Time) + carry.RateOffset
	timeReach = unsafe.Offsetof(state{}.Time) + carry.ReachOffset
	timePoint = carry.Point
)

// Quiet is quietInGo without a second call for the counter, and with no jump taken. It goes
// on there if the cursor is ahead of the time or has no room.
func (c *Cursor) Quiet() (id int64, count uint64) { return quiet(c) }

//go:noescape
func quiet(c *Cursor) (id int64, count uint64)

// lookFirst is where quiet goes on when it is time for a look.
//
//nolint:unused
func lookFirst(c *Cursor) (id int64, count uint64) {
	if !c.Time.Look() {
		return 0, 0
	}
	return quiet(c)
}
