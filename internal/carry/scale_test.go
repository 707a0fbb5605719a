package carry

import (
	"math/rand/v2"
	"testing"
	"time"
)

var ticks = []time.Duration{us, 1024 * us, ms, 10 * ms, time.Second, 1 << 30, 1<<30 - 1, 24 * time.Hour}

func TestAShiftOfTheScaleGivesTheTick(t *testing.T) {
	rng, epoch := rand.New(rand.NewPCG(1, 2)), time.UnixMilli(1288834974657)
	for _, tick := range ticks {
		s, fraction := NewScale(epoch, tick)
		for range 20_000 {
			whole := rng.Int64N(int64(200 * 365 * 24 * time.Hour / tick))
			into := []int64{0, int64(tick) - 5, rng.Int64N(int64(tick) - 4)}[rng.IntN(3)]
			now := epoch.UnixNano() + whole*int64(tick) + into
			if units := s.units(now); int64(units>>fraction) != whole || time.Duration(s.nanos(units)-now).Abs() > 4 {
				t.Fatalf("%d ns into tick %d of %v: got tick %d, and %d ns more", into, whole, tick, units>>fraction, s.nanos(units)-now)
			}
		}
	}
}

func TestTheTimeIsCarriedOnAnyScale(t *testing.T) {
	for _, tick := range ticks {
		r := &rig{wall: 1e18, count: 1 << 40}
		r.Scale, _ = NewScale(time.Unix(0, r.wall).Add(10*ms), tick)
		r.settle()
		if _, ok, _ := r.now(); ok {
			t.Errorf("%v: a time before the epoch is carried", tick)
		}
		r.pass(10 * ms)
		r.settle()
		for range 100 {
			r.pass(ms)
			if now, ok, _ := r.now(); !ok || r.wall-now < -4 || r.wall-now > int64(2*us) {
				t.Fatalf("%v: ok %v, %d ns late", tick, ok, r.wall-now)
			}
		}
	}
}
