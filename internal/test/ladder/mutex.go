package ladder

import "sync"

// Mutex is the textbook Snowflake: a lock and a call of time.Now for each ID.
type Mutex struct {
	bits SeqBits
	mu   sync.Mutex
	last int64 // position
}

// NewMutex returns a Mutex.
func NewMutex(bits SeqBits) *Mutex { return &Mutex{bits: bits} }

// Next returns a new ID. When a tick is used up it spins until the next.
func (m *Mutex) Next() int64 {
	m.mu.Lock()
	now := tickNow()
	for m.bits.tick(m.last+1) > now {
		now = tickNow()
	}
	position := max(m.last+1, m.bits.first(now))
	m.last = position
	m.mu.Unlock()
	return m.bits.id(position)
}
