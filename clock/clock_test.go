package clock_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
)

const ms = time.Millisecond

func Example() {
	c := clock.New(clock.Options{})
	defer c.Close()
	now := c.Coarse()
	if now == clock.Parked {
		now = c.Read().Now
		c.Wake() // if more calls are to come
	}
	fmt.Println(time.Since(time.Unix(0, now)) < time.Hour)
	// Output: true
}

func TestHistories(t *testing.T) {
	type event struct {
		sleep, step time.Duration
		follow      bool
		now, offset time.Duration // now counts from the start
		era         uint32
	}
	for name, c := range map[string]struct {
		policy firn.Rollback
		events []event
	}{
		"continue runs slow until the wall has caught up": {firn.Continue, []event{
			{sleep: time.Second, now: time.Second},
			{step: -100 * ms, now: time.Second, offset: 100 * ms},
			{sleep: 16 * ms, now: 1015 * ms, offset: 99 * ms},
			{sleep: 1600 * ms, now: 2516 * ms},
		}},
		"reject stands still": {firn.Reject, []event{
			{step: -ms, offset: ms},
			{step: -time.Hour, offset: time.Hour + ms},
			{sleep: time.Second, offset: time.Hour + ms - time.Second},
			{step: time.Hour, now: time.Second - ms}, // a step that undoes one needs no witness
		}},
		"switch steps back in a new era": {firn.Switch, []event{
			{step: -time.Hour, now: -time.Hour, era: 1},
			{sleep: ms, now: ms - time.Hour, era: 1},
			{step: -ms, now: -time.Hour, era: 2},
		}},
		"a step back that nobody saw is harmless": {firn.Reject, []event{
			{sleep: time.Minute, step: -time.Second, now: 59 * time.Second},
		}},
		"a small step forward is followed": {firn.Continue, []event{
			{step: time.Minute, now: time.Minute},
		}},
		"a large step forward awaits Follow": {firn.Continue, []event{
			{step: time.Hour, offset: -time.Hour},
			{sleep: time.Second, now: time.Second, offset: -time.Hour},
			{follow: true, now: time.Hour + time.Second},
		}},
		"a large step forward is undone": {firn.Reject, []event{
			{step: time.Hour, offset: -time.Hour},
			{sleep: time.Second, step: -time.Hour, now: time.Second},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var shift time.Duration
				start := time.Now().UnixNano()
				clk := clock.New(clock.Options{
					Wall: func() time.Time { return time.Now().Add(shift) }, OnRollback: c.policy, MaxSkew: time.Minute,
				})
				defer clk.Close()
				for i, e := range c.events {
					time.Sleep(e.sleep)
					shift += e.step
					if e.follow {
						clk.Follow(clk.Read())
					}
					want := clock.Reading{Now: start + int64(e.now), Offset: e.offset, Era: e.era}
					if got := clk.Read(); got != want {
						t.Fatalf("event %d: now %v, offset %v, era %d; want %+v", i, time.Duration(got.Now-start), got.Offset, got.Era, e)
					}
				}
			})
		})
	}
}

func TestFollowAcceptsOnlyTheStepThatWasJudged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shift time.Duration
		c := clock.New(clock.Options{Wall: func() time.Time { return time.Now().Add(shift) }, MaxSkew: time.Minute})
		defer c.Close()
		shift = time.Hour
		judged := c.Read()
		shift = 1000 * time.Hour
		if c.Follow(judged); c.Read().Offset != -shift {
			t.Error("followed a step that nobody had judged")
		}
	})
}

func TestSlowReadingIsNoStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int64
		c := clock.New(clock.Options{
			OnRollback: firn.Reject, MaxSkew: time.Second,
			Wall: func() time.Time {
				n := calls.Add(1)
				time.Sleep(time.Duration(n%3) * time.Minute)
				defer time.Sleep(time.Duration(n%5) * time.Minute)
				return time.Now()
			},
			OnStep: func(by time.Duration, _ clock.Reading) { t.Errorf("saw a step of %v", by) },
		})
		defer c.Close()
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				var last int64
				for range 200 {
					r := c.Read()
					if r.Offset != 0 || r.Now < last {
						t.Errorf("read %+v after %d", r, last)
					}
					last = r.Now
				}
			})
		}
		wg.Wait()
	})
}

func TestCoarseRunsOnlyForASpell(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shift atomic.Int64
		c := clock.New(clock.Options{
			Wall: func() time.Time { return time.Now().Add(time.Duration(shift.Load())) }, OnRollback: firn.Reject,
		})
		parked := func(when string, want bool) {
			t.Helper()
			if got := c.Coarse() == clock.Parked; got != want {
				t.Fatalf("%s: parked = %v", when, got)
			}
		}
		parked("at first", true)
		c.Wake()
		time.Sleep(30*ms + ms/2)
		if late := time.Duration(time.Now().UnixNano() - c.Coarse()); late != ms/2 {
			t.Errorf("the word is %v late", late)
		}
		shift.Store(int64(-10 * ms))
		time.Sleep(2 * ms)
		parked("while rejecting", true)
		time.Sleep(10 * ms)
		parked("once the wall is back", false)
		time.Sleep(time.Second)
		parked("when idle", true)
		c.Wake()
		parked("after Wake", false)
		c.Close()
		c.Wake()
		parked("after Close", true)
	})
}
