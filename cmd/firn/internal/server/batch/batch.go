// Package batch draws many IDs at once and writes them as text, in memory that
// does not grow with the number of clients.
//
// A batch must be drawn whole before its first byte is sent, since a failure
// must not look like a success; and a client may take its time to read it. So a
// batch is drawn into one of a few shared buffers and at once packed into runs,
// which take a few hundred bytes where the IDs took 800 KB.
package batch

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/firn-id/firn"
)

// Max is the most IDs in a batch, and MaxRange the most numbers that a counter gives in a row.
const Max, MaxRange = 100_000, 1_000_000

const (
	small   = 512 // a batch up to this size does not queue for a buffer
	buffers = 8   // how many larger ones are drawn at once
)

// ErrSize is the error of ParseSize, which adds the limits.
var ErrSize = errors.New("n must be a whole number")

// ParseSize reads a size of 1 to most as a client sends it.
func ParseSize(s string, most int) (int, error) {
	n, err := strconv.ParseUint(s, 10, 31)
	if err != nil || n < 1 || int(n) > most {
		return 0, fmt.Errorf("%w from 1 to %d", ErrSize, most)
	}
	return int(n), nil
}

// A Batch is a list of positive numbers.
type Batch struct {
	runs   []run
	len    int
	digits int // in all numbers together
}

// A run is first, first+step, first+2*step and so on.
type run struct {
	first, step int64
	len         int
}

// Len returns how many numbers the batch has.
func (b Batch) Len() int { return b.len }

func pack[T ~int64](ids []T) Batch {
	b := Batch{len: len(ids)}
	for len(ids) > 0 {
		r := run{first: int64(ids[0]), len: 1}
		if len(ids) > 1 {
			r.step = int64(ids[1] - ids[0])
		}
		// Within a run all numbers have the same width.
		width, low, high := widthOf(r.first)
		for ; r.len < len(ids); r.len++ {
			if id := ids[r.len]; int64(id-ids[r.len-1]) != r.step || uint64(id) < low || uint64(id) >= high {
				break
			}
		}
		b.runs = append(b.runs, r)
		b.digits += width * r.len
		ids = ids[r.len:]
	}
	return b
}

// widthOf returns how many digits n has, and the range of the numbers that have as many.
func widthOf(n int64) (width int, low, high uint64) {
	for width, high = 1, 10; uint64(n) >= high; width++ {
		low, high = high, high*10
	}
	return width, low, high
}

// A Drawer shares a few buffers among the callers of Draw.
type Drawer[T ~int64] struct {
	maxWait      time.Duration
	turns        chan struct{} // holds a value for each large buffer in use
	small, large sync.Pool
}

// NewDrawer returns a Drawer whose callers wait up to maxWait for a buffer.
func NewDrawer[T ~int64](maxWait time.Duration) *Drawer[T] {
	return &Drawer[T]{
		maxWait: maxWait,
		turns:   make(chan struct{}, buffers),
		small:   sync.Pool{New: func() any { return new([small]T) }},
		large:   sync.Pool{New: func() any { return new([Max]T) }},
	}
}

// Draw returns a batch of n numbers, 1 to Max, from a single call of fill.
func (d *Drawer[T]) Draw(n int, fill func([]T) error) (Batch, error) {
	var ids []T
	if n <= small {
		buf := d.small.Get().(*[small]T)
		defer d.small.Put(buf)
		ids = buf[:n]
	} else {
		select {
		case d.turns <- struct{}{}:
		case <-time.After(d.maxWait):
			return Batch{}, fmt.Errorf("%w: too many large batches at once; try again, or ask for fewer IDs", firn.ErrBusy)
		}
		defer func() { <-d.turns }()
		buf := d.large.Get().(*[Max]T)
		defer d.large.Put(buf)
		ids = buf[:n]
	}
	if err := fill(ids); err != nil {
		return Batch{}, err
	}
	return pack(ids), nil
}
