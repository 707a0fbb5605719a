package segment

import (
	"math"
	"time"

	"github.com/firn-id/firn/segment/internal/table"
)

// A pace chooses the step from the load.
//
// The load is looked at after each sixteenth of a step, and a fetch starts
// when less than seven eighths of one is buffered. So at least 13/16 of a step
// is in hand, and a step of 5/4 of the reserve's worth makes that last it.
type pace struct {
	reserve        time.Duration // negative: no buffers
	floor, ceiling int64

	rate   float64 // numbers a second: a moving average
	at     time.Time
	issued uint64 // the count at that time
}

// observe notes the count of numbers issued so far.
//
// The average looks back a sixtieth of the reserve, ten seconds by default.
// A burst shows at the very next look, yet n numbers raise the step by at most
// 75n however fast they came: a short burst does not make a huge gap.
func (p *pace) observe(now time.Time, issued uint64) {
	if p.reserve < 0 {
		return
	}
	memory := p.reserve.Seconds() / 60
	elapsed := max(now.Sub(p.at).Seconds(), memory*1e-9)
	weight := -math.Expm1(-elapsed / memory)
	p.rate += weight * (float64(issued-p.issued)/elapsed - p.rate)
	p.at, p.issued = now, issued
}

func (p *pace) step() int64 {
	if p.reserve < 0 {
		return 0
	}
	wanted := min(p.rate*p.reserve.Seconds()*5/4, table.MaxStep)
	return min(max(int64(wanted), p.floor), p.ceiling)
}

// lowWater is the count of buffered numbers below which a fetch starts.
func (p *pace) lowWater() int64 { return p.step() - p.step()/8 }

// stride is how many numbers may go before the next look at the load.
func (p *pace) stride() int64 { return p.step() / 16 }
