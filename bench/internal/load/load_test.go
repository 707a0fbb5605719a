package load

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firn-id/firn/bench/internal/contender"
)

// A fake issues 1, 2, 3 and so on, after passing each batch's last to change.
type fake struct {
	issued atomic.Uint64
	change func(id uint64) (uint64, error)
}

func (f *fake) Take(n int) (last contender.Key, sum uint64, err error) {
	last.Lo = f.issued.Add(uint64(n))
	if f.change != nil {
		last.Lo, err = f.change(last.Lo)
	}
	return last, last.Lo, err
}

func (f *fake) instance() *contender.Instance {
	return &contender.Instance{Caller: func() contender.Caller { return f }}
}

func TestCrewCountsEveryID(t *testing.T) {
	for _, goroutines := range []int{1, 2, 256} {
		var f fake
		got, err := NewCrew(f.instance(), goroutines).RunAfter(time.Millisecond, time.Millisecond)
		if err != nil || got.WarmUpIDs == 0 || got.WarmUpIDs+got.IDs != int64(f.issued.Load()) || got.Elapsed < time.Millisecond {
			t.Errorf("%d goroutines: %+v, %v; want %d IDs in 1ms or more", goroutines, got, err, f.issued.Load())
		}
	}
}

func TestCrewSeesGapsBothWays(t *testing.T) {
	for _, gap := range []time.Duration{time.Hour, -time.Hour} {
		in := new(fake).instance()
		in.Time = func(contender.Key) time.Time { return time.Now().Add(gap) }
		crew := NewCrew(in, 2)
		crew.WatchTime = true
		got, err := crew.Run(time.Millisecond)
		if err != nil || got.Ahead.Round(time.Hour) != max(0, gap) || got.Behind.Round(time.Hour) != max(0, -gap) {
			t.Errorf("IDs off by %v: %+v, %v", gap, got, err)
		}
	}
}

func TestOneStallCountsForEveryCallItHoldsUp(t *testing.T) {
	const stall, calls = 5 * time.Millisecond, 5000
	f := &fake{change: func(id uint64) (uint64, error) {
		if id == 1 {
			time.Sleep(stall)
		}
		return id, nil
	}}
	l, err := Paced(f, time.Microsecond, 0, calls*time.Microsecond)
	if err != nil {
		t.Fatal(err)
	}
	if n := l.Response.TotalCount(); n != calls {
		t.Errorf("%d calls recorded, want %d", n, calls)
	}
	if median := time.Duration(l.Response.ValueAtPercentile(50)); median < stall/3 {
		t.Errorf("median response %v, though every call was due during a stall of %v", median, stall)
	}
	if median := time.Duration(l.Replayed.ValueAtPercentile(50)); median < stall/3 {
		t.Errorf("median replayed response %v, though the stall of %v was inside a call", median, stall)
	}
	if median := time.Duration(l.Service.ValueAtPercentile(50)); median >= stall/3 {
		t.Errorf("median service %v, though one call alone stalled", median)
	}
}

func TestDuplicatesFindsOneRepeat(t *testing.T) {
	f := &fake{change: func(id uint64) (uint64, error) {
		if id == 3000 {
			id = 7
		}
		return id, nil
	}}
	drawn, repeats, err := Duplicates(f.instance(), 4, time.Millisecond)
	if err != nil || drawn != f.issued.Load() || repeats != 1 {
		t.Errorf("%d repeats in %d IDs, %v; want 1 in %d", repeats, drawn, err, f.issued.Load())
	}
}

func TestOverlap(t *testing.T) {
	at := func(hi, lo, n uint64) span { return span{contender.Key{Hi: hi, Lo: lo}, n} }
	for name, c := range map[string]struct {
		spans   []span
		repeats uint64
	}{
		"touching":         {[]span{at(0, 11, 5), at(0, 1, 10)}, 0},
		"crossing":         {[]span{at(0, 8, 5), at(0, 1, 10)}, 3},
		"two inside one":   {[]span{at(0, 1, 100), at(0, 10, 2), at(0, 50, 3)}, 5},
		"other high words": {[]span{at(1, 1, 10), at(2, 1, 10), at(2, 10, 1)}, 1},
	} {
		if _, repeats := overlap(c.spans); repeats != c.repeats {
			t.Errorf("%s: %d repeats, want %d", name, repeats, c.repeats)
		}
	}
}

func TestAFailedCallEndsTheMeasurement(t *testing.T) {
	broken := errors.New("broken")
	f := &fake{change: func(uint64) (uint64, error) { return 0, broken }}
	_, crewErr := NewCrew(f.instance(), 2).Run(time.Hour)
	_, pacedErr := Paced(f, time.Microsecond, 0, time.Millisecond)
	_, flatErr := FlatOut(f.instance(), 2, time.Hour, time.Millisecond)
	_, _, duplicatesErr := Duplicates(f.instance(), 2, time.Hour)
	for i, err := range []error{crewErr, pacedErr, flatErr, duplicatesErr} {
		if !errors.Is(err, broken) {
			t.Errorf("measurement %d returned %v", i, err)
		}
	}
}
