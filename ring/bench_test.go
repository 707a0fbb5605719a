package ring_test

import (
	"sync"
	"testing"

	"github.com/firn-id/firn/ring"
)

const slots = 1024

// To see the ways side by side: go test -bench . -cpu 1,2 -count 6 | benchstat -col /way -
func BenchmarkPushPop(b *testing.B) {
	b.Run("way=mutex", func(b *testing.B) {
		var q lockedRing
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				q.tryPush(1)
				q.tryPop()
			}
		})
	})
	b.Run("way=channel", func(b *testing.B) {
		c := make(chan int, slots)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				c <- 1
				<-c
			}
		})
	})
	b.Run("way=cas", func(b *testing.B) {
		r := ring.New[int](slots)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				r.TryPush(1)
				r.TryPop()
			}
		})
	})
}

// A lockedRing is a Ring with a mutex in place of the compare-and-swaps.
type lockedRing struct {
	mu         sync.Mutex
	head, tail uint
	values     [slots]int
}

func (q *lockedRing) tryPush(v int) (ok bool) {
	q.mu.Lock()
	if ok = q.tail-q.head < slots; ok {
		q.values[q.tail%slots] = v
		q.tail++
	}
	q.mu.Unlock()
	return ok
}

func (q *lockedRing) tryPop() (v int, ok bool) {
	q.mu.Lock()
	if ok = q.head != q.tail; ok {
		v = q.values[q.head%slots]
		q.head++
	}
	q.mu.Unlock()
	return v, ok
}
