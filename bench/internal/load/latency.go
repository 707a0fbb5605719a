package load

import (
	"cmp"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/firn-id/firn/bench/internal/contender"
)

const longestLatency = time.Minute

// Latencies holds views of the same calls, in nanoseconds.
type Latencies struct {
	// Response also counts the calls that a stall held up, and so is free of
	// coordinated omission.
	Response *hdrhistogram.Histogram
	// Service is the time inside each call, plus one reading of the clock.
	Service *hdrhistogram.Histogram
	// Replayed is the response time that the same service times give when they
	// are played against the schedule: a stall inside a call still counts for
	// every call that it holds up, but a stall of the machine between calls
	// does not. Only Paced fills it.
	Replayed *hdrhistogram.Histogram
}

func newHistogram() *hdrhistogram.Histogram {
	const digits = 3
	return hdrhistogram.New(1, int64(longestLatency), digits)
}

// Paced calls from this goroutine on a fixed schedule, one call each interval,
// for warmUp and then for d. A response time runs from when the call was due,
// however late it began.
func Paced(caller contender.Caller, interval, warmUp, d time.Duration) (Latencies, error) {
	type call struct{ began, ended time.Duration }
	skip := int(warmUp / interval)
	calls := make([]call, skip+max(1, int(d/interval)))
	for i := range calls {
		calls[i].began = -1 // takes the page faults now
	}

	var total uint64
	start := now()
	for i := range calls {
		due := start + time.Duration(i)*interval
		began := now()
		for began < due {
			began = now()
		}
		_, sum, err := caller.Take(1)
		calls[i] = call{began, now()}
		if err != nil {
			return Latencies{}, err
		}
		total += sum
		if i >= skip && calls[i].ended > start+warmUp+d+time.Second { // the layout cannot keep this pace
			calls = calls[:i+1]
			break
		}
	}
	sink.Add(total)

	l := Latencies{newHistogram(), newHistogram(), newHistogram()}
	var replayed time.Duration
	for i := skip; i < len(calls); i++ {
		due := start + time.Duration(i)*interval
		service := calls[i].ended - calls[i].began
		replayed = max(0, replayed-interval) + service
		err := cmp.Or(
			l.Response.RecordValue(int64(calls[i].ended-due)),
			l.Service.RecordValue(int64(service)),
			l.Replayed.RecordValue(int64(replayed)))
		if err != nil {
			return l, err
		}
	}
	return l, nil
}

// FlatOut times each call of several goroutines that call back to back, for
// warmUp and then for d. There is no schedule to be late for, so response times
// are corrected instead: a long call also counts for the calls that would have
// begun during it at the median pace.
func FlatOut(in *contender.Instance, goroutines int, warmUp, d time.Duration) (Latencies, error) {
	const fastestCall = 20 * time.Nanosecond // with its reading of the clock
	took := make([][]time.Duration, goroutines)
	for g := range took {
		took[g] = make([]time.Duration, d/fastestCall+1)
		for i := range took[g] {
			took[g][i] = -1 // takes the page faults now
		}
	}

	start := now() + warmUp
	err := Parallel(goroutines, func(g int) error {
		caller, times := in.Caller(), took[g][:0]
		var total uint64
		for began := now(); len(times) == 0 || began < start+d && len(times) < cap(times); {
			_, sum, err := caller.Take(1)
			ended := now()
			if err != nil {
				return err
			}
			if ended >= start {
				times = append(times, ended-began)
			}
			total += sum
			began = ended
		}
		took[g] = times
		sink.Add(total)
		return nil
	})
	if err != nil {
		return Latencies{}, err
	}

	l := Latencies{Response: newHistogram(), Service: newHistogram()}
	for _, times := range took {
		for _, t := range times {
			if err := l.Service.RecordValue(int64(t)); err != nil {
				return l, err
			}
		}
	}
	pace := max(l.Service.ValueAtPercentile(50), int64(fastestCall))
	for _, times := range took {
		for _, t := range times {
			if err := l.Response.RecordCorrectedValue(int64(t), pace); err != nil {
				return l, err
			}
		}
	}
	return l, nil
}
