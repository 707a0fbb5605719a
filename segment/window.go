package segment

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn/internal/series"
	"github.com/firn-id/firn/segment/internal/table"
)

// A span is the unused part of a reserved range: count numbers from next on,
// increment apart.
type span struct {
	first     int64 // where the range began
	next      int64 // at most table.EndOfNumbers
	count     int64
	increment int64
	reserved  time.Time // or put back
	// joined says that nobody wrote to the row between the reservation before
	// this one and this one, so that both can be given back together.
	joined bool
}

// skip returns the span without its first n numbers.
func (s span) skip(n int64) span {
	s.next += min(n*s.increment, table.EndOfNumbers-s.next)
	s.count -= n
	return s
}

func (s span) end() int64 { return s.skip(s.count).next }

// A window is the front of a counter's first span, laid open for callers to
// take from without a lock. It is never reopened: a caller that holds an old
// one finds it empty.
type window struct {
	size, last, increment int64 // never written once the window is published

	_ cpu.CacheLinePad
	// left counts down the numbers not yet taken. Whoever brings it to k >= 0
	// owns last - k*increment. Callers that come too late take it below zero.
	left atomic.Int64
	_    cpu.CacheLinePad
}

func newWindow(s span, size int64) *window {
	w := &window{size: size, last: s.next + (size-1)*s.increment, increment: s.increment}
	w.left.Store(size)
	return w
}

// take serves a [Counter.draw], or takes nothing and returns 0.
func (w *window) take(n int64, dst []int64) (first int64) {
	if n == 0 || len(dst) == 0 && w.increment != 1 {
		return 0
	}
	for {
		left := w.left.Load()
		if left < n {
			return 0
		}
		if w.left.CompareAndSwap(left, left-n) {
			first = w.last - (left-1)*w.increment
			series.Fill(dst, first, w.increment)
			return first
		}
	}
}

// seal empties the window and returns how many numbers were taken. A racing
// caller either is counted in that or gets nothing.
func (w *window) seal() int64 { return w.size - max(w.left.Swap(0), 0) }

// taken is what seal would return.
func (w *window) taken() int64 { return w.size - max(w.left.Load(), 0) }
