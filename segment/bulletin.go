package segment

import (
	"sync"
	"time"

	"github.com/firn-id/firn/internal/kv"
)

// newsAfter is the least time from the end of one trouble to the next warning. Calls
// that hung may fail that long after the store is back.
const newsAfter = kv.CallTimeout

// A bulletin lets one line in the log speak for all counters with the same trouble.
type bulletin struct {
	mu     sync.Mutex
	posted bool
	ended  time.Time
}

// post returns whether to write the line, and whether the log then knows of the trouble.
func (b *bulletin) post() (write, known bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	write = !b.posted && time.Since(b.ended) > newsAfter
	b.posted = b.posted || write
	return write, b.posted
}

// withdraw reports whether the line was posted.
func (b *bulletin) withdraw() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.posted {
		return false
	}
	b.posted, b.ended = false, time.Now()
	return true
}
