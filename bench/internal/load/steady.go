package load

import (
	"cmp"
	"errors"
	"runtime"
	"time"

	"github.com/firn-id/firn/bench/internal/contender"
)

// A Schedule is one call each Interval, for WarmUp and then for Length. Calls that
// are late follow each other at once.
type Schedule struct {
	Interval, WarmUp, Length time.Duration
	// Sleep gives the core up between calls, which leaves its caches cold.
	// Otherwise the caller spins, as if it had other work.
	Sleep bool
}

// A Usage is what the calls of a Schedule cost.
type Usage struct {
	Calls int64
	// InCalls adds up the calls' times, each with one reading of the clock.
	InCalls time.Duration
	// Elsewhere is the CPU of the process's other threads. Only Alone fills it.
	Elsewhere time.Duration
}

// A lane makes every so many calls of a schedule.
type lane struct {
	Usage
	caller          contender.Caller
	sleep           bool
	due, every, end time.Duration
	sum             uint64
	err             error
}

// call waits for the lane's next turn and makes one call. It reports false once
// the time is up, and at least one call has been made.
func (l *lane) call() bool {
	if l.sleep {
		time.Sleep(l.due - now())
	}
	for now() < l.due {
	}
	began := now()
	_, sum, err := l.caller.Take(1)
	ended := now()
	l.Calls, l.InCalls, l.sum, l.err = l.Calls+1, l.InCalls+ended-began, l.sum+sum, err
	l.due += l.every
	return err == nil && max(l.due, ended) < l.end
}

// Alone keeps a schedule from one goroutine, on a thread that runs nothing else.
func Alone(caller contender.Caller, s Schedule) (Usage, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	l := &lane{caller: caller, sleep: s.Sleep, due: now(), every: s.Interval, end: now() + s.WarmUp}
	for l.call() {
	}
	if l.err != nil {
		return Usage{}, l.err
	}
	before, beforeErr := otherThreadsCPU()
	l.Usage, l.end = Usage{}, now()+s.Length
	for l.call() {
	}
	after, afterErr := otherThreadsCPU()
	l.Elsewhere = after - before
	sink.Add(l.sum)
	return l.Usage, cmp.Or(l.err, beforeErr, afterErr)
}

func otherThreadsCPU() (time.Duration, error) {
	own, ownErr := threadCPU()
	all, allErr := ProcessCPU()
	return all - own, errors.Join(ownErr, allErr)
}

// Spread keeps a schedule with a new goroutine for each call, as a server does
// for each request. The calls go to the given number of lanes in turn. With a core
// for each lane, no call finds the generator's memory where the last one left it.
func Spread(in *contender.Instance, lanes int, s Schedule) (total Usage, _ error) {
	usages, start := make([]Usage, lanes), now()
	err := Parallel(lanes, func(i int) error {
		l := &lane{
			caller: in.Caller(), sleep: s.Sleep,
			due: start + time.Duration(i)*s.Interval, every: time.Duration(lanes) * s.Interval, end: start + s.WarmUp,
		}
		warm, done := false, make(chan struct{})
		var next func()
		next = func() {
			if !l.call() {
				if warm || l.err != nil {
					close(done)
					return
				}
				warm, l.Usage, l.end = true, Usage{}, l.end+s.Length
			}
			go next()
		}
		go next()
		<-done
		usages[i] = l.Usage
		sink.Add(l.sum)
		return l.err
	})
	for _, u := range usages {
		total.Calls, total.InCalls = total.Calls+u.Calls, total.InCalls+u.InCalls
	}
	return total, err
}
