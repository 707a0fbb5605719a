// Package ring is a bounded, lock-free, first-in first-out queue for any number
// of producers and consumers.
//
// Values sit in slots, and slot numbers travel between two queues of single
// words: the free slots and the filled ones. A slot belongs to whoever took its
// number, so a goroutine that is paused in the middle of a call ties up one
// slot and blocks nobody. The word queues follow the "naive circular queue" of
// Ruslan Nikolaev's "A Scalable, Portable, and Memory-Efficient Lock-Free FIFO
// Queue" (2019).
package ring

import (
	"math/bits"

	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn/internal/word"
)

// MaxCapacity is the most values that a Ring holds.
const MaxCapacity = 1 << 20

// A Ring is a bounded queue. Its methods never wait and are safe for concurrent
// use. Each value costs its own size plus about three cache lines of padding.
type Ring[T any] struct {
	slots        []slot[T]
	free, filled queue
}

// A slot is read and written only by the goroutine that holds its number.
type slot[T any] struct {
	value T
	_     cpu.CacheLinePad
}

// New returns an empty ring. The capacity is brought into the range from 1 to
// MaxCapacity; Cap reports the result.
func New[T any](capacity int) *Ring[T] {
	capacity = min(max(capacity, 1), MaxCapacity)
	r := &Ring[T]{slots: make([]slot[T], capacity)}
	r.free.init(capacity)
	r.filled.init(capacity)
	for n := range capacity {
		r.free.push(uint64(n))
	}
	return r
}

// TryPush adds v at the back. It returns false only if the ring is full, where
// each push or pop still under way counts as taking up a slot.
func (r *Ring[T]) TryPush(v T) bool {
	n, ok := r.free.pop()
	if !ok {
		return false
	}
	r.slots[n].value = v
	r.filled.push(n) // hands the slot to a consumer
	return true
}

// TryPop removes the value at the front. It returns false only if the ring is
// empty.
func (r *Ring[T]) TryPop() (T, bool) {
	var v T
	n, ok := r.filled.pop()
	if !ok {
		return v, false
	}
	v, r.slots[n].value = r.slots[n].value, v // the ring keeps nothing alive
	r.free.push(n)                            // hands the slot to a producer
	return v, true
}

// Len returns how many values the ring holds. It may lag calls under way.
func (r *Ring[T]) Len() int {
	head := r.filled.head.Load()
	return int(min(max(int64(r.filled.tail.Load()-head), 0), int64(len(r.slots))))
}

// Cap returns how many values the ring can hold.
func (r *Ring[T]) Cap() int { return len(r.slots) }

// A queue holds slot numbers. It has a cell for every slot, so it cannot
// overflow.
//
// head and tail are tickets that only grow. A ticket's low bits pick a cell and
// its other bits are the lap. A cell holds the lap in which it was last written
// and, in the low bits, a slot number. So it is ready for the pop with a ticket
// of the same lap, and for the push with a ticket of the next.
type queue struct {
	cells []cell
	mask  uint64 // len(cells) - 1; one lap is mask + 1 tickets
	_     cpu.CacheLinePad
	head  word.Uint64 // the next pop's ticket
	_     cpu.CacheLinePad
	tail  word.Uint64 // the next push's ticket; may lag one behind, and then anybody moves it
	_     cpu.CacheLinePad
}

type cell struct {
	word.Uint64
	_ cpu.CacheLinePad
}

func (q *queue) init(capacity int) {
	size := uint64(1) << bits.Len(uint(capacity-1))
	q.cells, q.mask = make([]cell, size), size-1
	q.head.Store(size) // the zeroed cells are of lap 0, so start in lap 1
	q.tail.Store(size)
}

func (q *queue) push(n uint64) {
	for {
		ticket := q.tail.Load()
		c, lap := &q.cells[ticket&q.mask], ticket&^q.mask
		switch held := c.Load(); held &^ q.mask {
		case lap: // another push wrote the cell and has yet to move the tail
			q.tail.CompareAndSwap(ticket, ticket+1)
		case lap - (q.mask + 1):
			if c.CompareAndSwap(held, lap|n) { // from here on a pop can take n
				q.tail.CompareAndSwap(ticket, ticket+1)
				return
			}
		}
	}
}

func (q *queue) pop() (uint64, bool) {
	for {
		ticket := q.head.Load()
		held, lap := q.cells[ticket&q.mask].Load(), ticket&^q.mask
		switch held &^ q.mask {
		case lap:
			if q.head.CompareAndSwap(ticket, ticket+1) { // the slot is now the caller's
				return held & q.mask, true
			}
		case lap - (q.mask + 1):
			return 0, false
		}
	}
}
