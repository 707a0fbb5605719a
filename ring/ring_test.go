package ring_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/firn-id/firn/ring"
)

func Example() {
	r := ring.New[string](2)
	fmt.Println(r.TryPush("a"), r.TryPush("b"), r.TryPush("c"))
	fmt.Println(r.TryPop())
	// Output:
	// true true false
	// a true
}

func TestBehavesLikeABoundedSlice(t *testing.T) {
	for _, capacity := range []int{1, 2, 3, 7, 64} {
		r, rng := ring.New[int](capacity), rand.New(rand.NewPCG(1, uint64(capacity)))
		var model []int
		for i := range 10_000 {
			if rng.IntN(2) == 0 {
				fits := len(model) < capacity
				if r.TryPush(i) != fits {
					t.Fatalf("TryPush with %d of %d: want %v", len(model), capacity, fits)
				}
				if fits {
					model = append(model, i)
				}
			} else if v, ok := r.TryPop(); ok != (len(model) > 0) || ok && v != model[0] {
				t.Fatalf("TryPop = %d, %v with %v queued", v, ok, model)
			} else if ok {
				model = model[1:]
			}
			if r.Len() != len(model) {
				t.Fatalf("Len = %d, want %d", r.Len(), len(model))
			}
		}
	}
}

func TestCapacityIsAtLeastOne(t *testing.T) {
	if got := ring.New[int](-5).Cap(); got != 1 {
		t.Errorf("Cap = %d, want 1", got)
	}
}

func TestEachValueArrivesOnceAndInOrder(t *testing.T) {
	const sides, each = 4, 20_000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, procs := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(procs)
		r := ring.New[int](16)
		got := make([][]int, sides)
		var wg sync.WaitGroup
		for side := range sides {
			wg.Go(func() {
				for i := range each {
					for !r.TryPush(side*each + i) {
						runtime.Gosched()
					}
				}
			})
			wg.Go(func() {
				for len(got[side]) < each {
					if v, ok := r.TryPop(); ok {
						got[side] = append(got[side], v)
					} else {
						runtime.Gosched()
					}
				}
			})
		}
		wg.Wait()
		seen := make([]bool, sides*each)
		for _, values := range got {
			var next [sides]int
			for _, v := range values {
				if seen[v] || v < next[v/each] {
					t.Fatalf("GOMAXPROCS %d: %d came twice or out of its producer's order", procs, v)
				}
				seen[v], next[v/each] = true, v
			}
		}
	}
}

// Each goroutine pushes before it pops, so the ring is never full at a push nor
// empty at a pop, however the calls race.
func TestFalseMeansFullOrEmpty(t *testing.T) {
	const goroutines = 8
	r := ring.New[int](goroutines)
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for i := range 20_000 {
				pushed := r.TryPush(i)
				if _, popped := r.TryPop(); !pushed || !popped {
					t.Errorf("pushed %v, popped %v", pushed, popped)
					return
				}
			}
		})
	}
	wg.Wait()
}
