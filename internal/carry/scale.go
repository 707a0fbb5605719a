package carry

import (
	"math/bits"
	"time"
)

// A Scale counts the time since an epoch in ticks with a binary fraction, so that a shift
// gives the tick. Its unit is from 1 to 2 ns, whatever the tick. The zero value counts Unix
// nanoseconds.
type Scale struct {
	epoch int64
	// In 64 bits of fraction: by how much a unit exceeds a nanosecond, and by how much a
	// nanosecond falls short of a unit.
	over, under uint64
}

// NewScale returns a scale, and how many bits its fraction has.
func NewScale(epoch time.Time, tick time.Duration) (s Scale, fraction uint8) {
	n := bits.Len64(uint64(tick)) - 1
	excess := uint64(tick) - 1<<n
	under, _ := bits.Div64(excess, 0, uint64(tick))
	return Scale{epoch: epoch.UnixNano(), over: excess << (64 - n), under: under}, uint8(n)
}

// unit returns the length of a unit in nanoseconds.
func (s *Scale) unit() float64 { return 1 + float64(s.over)/(1<<64) }

// nanos is right to within a nanosecond, and units to within two of its own.

func (s *Scale) nanos(units uint64) int64 {
	more, _ := bits.Mul64(units, s.over)
	return s.epoch + int64(units+more)
}

func (s *Scale) units(nanos int64) uint64 {
	since := uint64(nanos - s.epoch)
	less, _ := bits.Mul64(since, s.under)
	return since - less
}
