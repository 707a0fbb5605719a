// Package load drives an open contender and measures it: flat out for its
// rate, call by call for its latency, and ID by ID for duplicates.
package load

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"
)

// sink takes every sum that a Caller returns.
var sink atomic.Uint64

var base = time.Now()

// now reads the monotonic clock alone, at half the cost of time.Now.
func now() time.Duration { return time.Since(base) }

// Parallel runs f(0) to f(n-1), each in its own goroutine, and waits for them.
// It returns the first error, since the others are most often the same.
func Parallel(n int, f func(i int) error) error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = f(i) })
	}
	wg.Wait()
	return cmp.Or(errs...)
}
