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

// from returns workers that all start at one position.
func from(position uint64, numbers ...int64) (workers []Worker) {
	for _, n := range numbers {
		workers = append(workers, Worker{n, position})
	}
	return workers
}

func TestCountsThroughEveryIDInOrder(t *testing.T) {
	for text, workers := range map[string][]int64{
		"time=41,worker=4,seq=3":     {9, 2, 14},
		"time=41,worker=2,seq=3":     {0, 1, 2, 3},
		"time=41,seq=3,worker=4":     {9, 2, 14},
		"time=41,seq=4,worker=4":     {5},
		"time=41,a=2,seq=3,worker=2": {13},

		"time=41,worker=4,seq=3,s=2,caller=s":     {9, 2, 14},
		"time=41,seq=3,worker=4,s=2,caller=s":     {9, 2, 14},
		"time=41,a=2,seq=3,worker=2,s=5,caller=s": {13},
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

		c := New(spec, from(spec.Position(100), workers...), 104, time.Second)
		rng := rand.New(rand.NewPCG(1, 2))
		for {
			run, refusal := c.Take(spec.StartOf(100), 1+rng.Int64N(11))
			if refusal == Unreserved {
				break
			}
			for i := range run.Len {
				got = append(got, run.First+i*run.Step)
			}
		}
		if !slices.Equal(got, want) || c.Issued() != uint64(len(want)) {
			t.Errorf("%s: issued %d\n got %v\nwant %v", text, c.Issued(), got, want)
		}
	}
}

// The first ID is the least that lies above every ID which some worker may not issue.
func TestStartsAboveEachWorkersPast(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, text := range []string{
		"time=41,worker=3,seq=2", "time=41,seq=2,worker=3",
		"time=41,worker=3,seq=2,s=2,caller=s", "time=41,seq=2,worker=3,s=2,caller=s",
	} {
		spec := parse(t, text)
		for range 2000 {
			var workers []Worker
			var all []int64
			var past int64
			for _, n := range rng.Perm(8)[:1+rng.IntN(5)] {
				w := Worker{int64(n), spec.Position(100) + rng.Uint64N(10)}
				workers = append(workers, w)
				for position := spec.Position(99); position < spec.Position(104); position++ {
					id := spec.Compose(spec.TickOf(position), w.Number, int64(position%4))
					if all = append(all, id); position < w.From {
						past = max(past, id)
					}
				}
			}
			slices.Sort(all)
			want := all[slices.Index(all, past)+1]
			if run, _ := New(spec, workers, 200, time.Second).Take(spec.StartOf(99), 1); run.First != want {
				t.Fatalf("%s, %v: starts at %d, want %d", text, workers, run.First, want)
			}
		}
	}
}

func TestStepAgreesWithTake(t *testing.T) {
	stepAgreesWithTake(t, parse(t, "time=41,a=2,seq=3,worker=2,tick=10ms"))
	stepAgreesWithTake(t, parse(t, "time=41,a=2,seq=3,worker=2,s=3,caller=s,tick=10ms"))
}

func stepAgreesWithTake(t *testing.T, spec *layout.Spec) {
	rng := rand.New(rand.NewPCG(5, 6))
	var stepped int
	for range 5000 {
		workers, limit := from(spec.Position(100)+rng.Uint64N(8), 13), 100+rng.Int64N(6)
		a, b := New(spec, workers, limit, 40*time.Millisecond), New(spec, workers, limit, 40*time.Millisecond)
		now := spec.StartOf(95+rng.Int64N(12)) + []int64{-1, 0, 1, 5e6}[rng.IntN(4)]
		id, count := a.Step(now)
		run, refusal := b.Take(now, 1)
		calm := refusal == Granted && run.Start-now <= 10e6
		if calm != (id != 0) || calm && (id != run.First || count != a.start || a.Issued() != 1 || a.Seal() != b.Seal()) {
			t.Fatalf("limit %d, now %+d: Step %d at %d, Take %+v, refusal %d", limit, now-spec.StartOf(100), id, count, run, refusal)
		}
		if calm {
			stepped++
		}
	}
	if stepped < 500 {
		t.Errorf("only %d calls were Step's to serve", stepped)
	}
}

// The word of several workers is no position, so its ID would be another's.
func TestShortPathsRefuseSeveralWorkers(t *testing.T) {
	spec := layout.Default
	c := New(spec, from(spec.Position(100), 1, 2, 3), 200, time.Second)
	for _, now := range []int64{spec.StartOf(100), spec.StartOf(101) - 1, spec.StartOf(150)} {
		_, ok := c.Peek(now)
		if id, _ := c.Step(now); ok || id != 0 {
			t.Errorf("Peek %v, Step %d", ok, id)
		}
	}
}

func TestPeekAgreesWithTake(t *testing.T) {
	spec := parse(t, "time=41,a=2,seq=3,worker=2,tick=10ms")
	start := spec.StartOf(100)
	for _, limit := range []int64{100, 101} {
		for _, now := range []int64{start - 1e9 - 1, start - 1e9, start, start + 1e7 - 1, start + 1e7, 1<<63 - 1} {
			c := New(spec, from(spec.Position(100)+5, 13), limit, time.Second)
			position, ok := c.Peek(now)
			run, refusal := c.Take(now, 1)
			if ok != (refusal == Granted) || ok && run.First != c.ID(position) {
				t.Errorf("limit %d, now %+d: Peek %v, Take %+v, refusal %d", limit, now-start, ok, run, refusal)
			}
		}
	}
}

func TestSealStopsACallerThatWasUnderWay(t *testing.T) {
	spec := layout.Default
	now := spec.StartOf(100)
	c := New(spec, from(spec.Position(100)+7, 1), 200, time.Second)
	position, _ := c.Peek(now)
	if unused := c.Seal(); unused != position {
		t.Fatalf("Seal = %d, want %d", unused, position)
	}
	if c.Advance(position) {
		t.Error("a position was issued after it had been given back")
	}
	c.Extend(300)
	c.SkipTo(spec.Compose(150, 0, 0))
	if _, ok := c.Peek(now); ok {
		t.Error("Peek accepts a sealed cursor")
	}
	if _, refusal := c.Take(now, 1); refusal != Ended {
		t.Errorf("Take refused with %d", refusal)
	}
}

func TestSealOfSeveralWorkersCoversTheTick(t *testing.T) {
	spec := layout.Default
	c := New(spec, from(spec.Position(100), 1, 2, 3), 200, time.Second)
	if _, refusal := c.Take(spec.StartOf(100), 1); refusal != Granted {
		t.Fatal(refusal)
	}
	if unused := c.Seal(); unused != spec.Position(101) {
		t.Errorf("Seal = %d, want the start of tick 101", unused)
	}
}

func TestSkipToPassesAnyID(t *testing.T) {
	for _, text := range []string{
		"time=41,worker=2,seq=3", "time=41,seq=3,worker=2", "time=41,a=1,seq=3,b=1",
		"time=41,worker=2,seq=3,s=2,caller=s", "time=41,seq=3,worker=2,s=2,caller=s", "time=41,a=1,seq=3,b=1,s=2,caller=s",
	} {
		spec := parse(t, text)
		for worker := range int64(4) {
			for id := spec.Compose(100, 0, 0); id < spec.Compose(101, 0, 0); id++ {
				c := New(spec, from(spec.Position(100), worker), 200, time.Second)
				c.SkipTo(id)
				if run, _ := c.Take(spec.StartOf(100), 1); run.First <= id || run.Tick > 101 || c.Issued() != 1 {
					t.Fatalf("%s, worker %d: %+v after %d", text, worker, run, id)
				}
			}
		}
	}
}
