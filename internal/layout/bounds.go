package layout

import (
	"math/bits"
	"time"
)

// Width returns how many bits a positive ID of the layout can have: at most 63.
func (s *Spec) Width() uint { return min(s.TimeBits+s.TimeShift(), 63) }

// MaxID returns the layout's largest ID.
func (s *Spec) MaxID() int64 { return 1<<s.Width() - 1 }

// TickHolding returns the tick that holds t: -1 for any time before the epoch,
// and LastTick+1 for any past the end. Unlike TickAt it works in every year.
func (s *Spec) TickHolding(t time.Time) int64 {
	if t.Before(s.Epoch) {
		return -1
	}
	if !t.Before(s.End()) {
		return s.LastTick + 1
	}
	sec, ns := t.Unix()-s.Epoch.Unix(), t.Nanosecond()-s.Epoch.Nanosecond()
	if ns < 0 {
		sec, ns = sec-1, ns+1e9
	}
	hi, lo := bits.Mul64(uint64(sec), 1e9)
	lo, carry := bits.Add64(lo, uint64(ns), 0)
	tick, _ := bits.Div64(hi+carry, lo, uint64(s.Tick))
	return int64(tick)
}
