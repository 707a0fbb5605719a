package segment

import (
	"math"
	"time"

	"github.com/firn-id/firn/segment/internal/table"
)

// datedStart is how many numbers a period's counter may hold before it has earned more.
const datedStart = 16

// A pace chooses when to fetch, and how much. It keeps the buffers to the lesser of
// what the load needs and what the counter has earned.
//
// The load is looked at after each sixteenth of a step, and a fetch starts
// when less than seven eighths of one is buffered. So at least 13/16 of a step
// is in hand, and a step of 5/4 of the reserve's worth makes that last it.
//
// A counter earns two numbers for each that it hands out, so a process that ends early
// wastes little. It looks after each 1/32 of those, and fetches below 9/16. So it has
// half of them in hand, and a steady load rides out an outage as long as it has lasted.
type pace struct {
	reserve        time.Duration // negative: no buffers
	floor, ceiling int64
	dated          bool

	rate    float64 // numbers a second: a moving average
	at      time.Time
	issued  uint64 // the count at that time
	carried uint64 // what other periods have handed out
}

// observe notes the count of numbers issued so far.
//
// The average looks back a sixtieth of the reserve, ten seconds by default.
// A burst shows at the very next look, yet n numbers raise the step by at most
// 75n however fast they came.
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

// carry takes over the count and the rate of another period, if that has counted further.
func (p *pace) carry(from pace) {
	if count := from.carried + from.issued; count > p.carried+p.issued {
		p.carried, p.rate, p.at = count-p.issued, from.rate, from.at
	}
}

// earned is the most unused numbers that the counter may hold.
func (p *pace) earned() int64 {
	twice := 2 * int64(p.carried+p.issued)
	if p.dated {
		return max(twice, datedStart)
	}
	return twice + p.floor
}

func (p *pace) step() int64 {
	if p.reserve < 0 {
		return 0
	}
	wanted := min(p.rate*p.reserve.Seconds()*5/4, table.MaxStep)
	return min(max(int64(wanted), p.floor), p.ceiling, p.earned())
}

// lowWater is the count of buffered numbers below which a fetch starts.
func (p *pace) lowWater() int64 { return min(p.step()-p.step()/8, p.earned()-p.earned()*7/16) }

// stride is how many numbers may go before the next look at the load.
func (p *pace) stride() int64 { return min(p.step()/16, p.earned()/32) }
