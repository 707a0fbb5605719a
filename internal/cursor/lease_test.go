package cursor

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/layout"
)

func parse(t *testing.T, text string) *layout.Spec {
	spec, err := layout.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestCountsThroughEveryIDInOrder(t *testing.T) {
	for text, workers := range map[string][]int64{
		"time=41,worker=4,seq=3":     {9, 2, 14},
		"time=41,worker=2,seq=3":     {0, 1, 2, 3},
		"time=41,seq=3,worker=4":     {9, 2, 14},
		"time=41,seq=4,worker=4":     {5},
		"time=41,a=2,seq=3,worker=2": {13},
	} {
		spec := parse(t, text)
		var want, got []int64
		for tick := int64(100); tick < 104; tick++ {
			for _, w := range workers {
				for seq := range int64(1) << spec.SeqBits {
					want = append(want, spec.Compose(tick, w, seq))
				}
			}
		}
		slices.Sort(want)

		l := New(spec, workers, spec.Position(100), 104, time.Second)
		rng := rand.New(rand.NewPCG(1, 2))
		for {
			run, refusal := l.Take(spec.StartOf(100), 1+rng.Int64N(11))
			if refusal == Unreserved {
				break
			}
			for i := range run.Len {
				got = append(got, run.First+i*run.Step)
			}
		}
		if !slices.Equal(got, want) || l.Issued() != uint64(len(want)) {
			t.Errorf("%s: issued %d\n got %v\nwant %v", text, l.Issued(), got, want)
		}
	}
}

func TestPeekAgreesWithTake(t *testing.T) {
	spec := parse(t, "time=41,a=2,seq=3,worker=2,tick=10ms")
	start := spec.StartOf(100)
	for _, limit := range []int64{100, 101} {
		for _, now := range []int64{start - 1e9 - 1, start - 1e9, start, start + 1e7 - 1, start + 1e7, 1<<63 - 1} {
			l := New(spec, []int64{13}, spec.Position(100)+5, limit, time.Second)
			position, ok := l.Peek(now)
			run, refusal := l.Take(now, 1)
			if ok != (refusal == Granted) || ok && run.First != l.ID(position) {
				t.Errorf("limit %d, now %+d: Peek %v, Take %+v, refusal %d", limit, now-start, ok, run, refusal)
			}
		}
	}
}

func TestSealStopsACallerThatWasUnderWay(t *testing.T) {
	spec := layout.Default
	now := spec.StartOf(100)
	l := New(spec, []int64{1}, spec.Position(100)+7, 200, time.Second)
	position, _ := l.Peek(now)
	if unused := l.Seal(); unused != position {
		t.Fatalf("Seal = %d, want %d", unused, position)
	}
	if l.Advance(position) {
		t.Error("a position was issued after it had been given back")
	}
	l.Extend(300)
	l.SkipTo(spec.Compose(150, 0, 0))
	if _, ok := l.Peek(now); ok {
		t.Error("Peek accepts a sealed lease")
	}
	if _, refusal := l.Take(now, 1); refusal != Ended {
		t.Errorf("Take refused with %d", refusal)
	}
}

func TestSealOfSeveralWorkersCoversTheTick(t *testing.T) {
	spec := layout.Default
	l := New(spec, []int64{1, 2, 3}, spec.Position(99)+1, 200, time.Second)
	if run, _ := l.Take(spec.StartOf(99), 1); run.Tick != 100 {
		t.Errorf("started in tick %d, part of which was not granted", run.Tick)
	}
	if unused := l.Seal(); unused != spec.Position(101) {
		t.Errorf("Seal = %d, want the start of tick 101", unused)
	}
}

func TestSkipToPassesAnyID(t *testing.T) {
	for _, text := range []string{"time=41,worker=2,seq=3", "time=41,seq=3,worker=2", "time=41,a=1,seq=3,b=1"} {
		spec := parse(t, text)
		for worker := range int64(4) {
			for id := spec.Compose(100, 0, 0); id < spec.Compose(101, 0, 0); id++ {
				l := New(spec, []int64{worker}, spec.Position(100), 200, time.Second)
				l.SkipTo(id)
				if run, _ := l.Take(spec.StartOf(100), 1); run.First <= id || run.Tick > 101 || l.Issued() != 1 {
					t.Fatalf("%s, worker %d: %+v after %d", text, worker, run, id)
				}
			}
		}
	}
}
