package ladder

import (
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// CAS is [Mutex] with a compare-and-swap in place of the lock.
type CAS struct {
	bits SeqBits
	_    cpu.CacheLinePad
	last atomic.Int64 // position
	_    cpu.CacheLinePad
}

// NewCAS returns a CAS.
func NewCAS(bits SeqBits) *CAS { return &CAS{bits: bits} }

// Next returns a new ID. When a tick is used up it spins until the next.
func (c *CAS) Next() int64 {
	now := tickNow()
	for {
		last := c.last.Load()
		position := max(last+1, c.bits.first(now))
		if c.bits.tick(position) > now {
			now = tickNow()
		} else if c.last.CompareAndSwap(last, position) {
			return c.bits.id(position)
		}
	}
}
