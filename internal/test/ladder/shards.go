package ladder

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fastrand"
	"golang.org/x/sys/cpu"
)

const (
	shardsPerP = 4
	blockSize  = 1024 // divides every tick, so a block starts at a multiple of it
	maxAge     = 50   // ticks, as in firn's defaults
	maxLead    = 1000
)

// Shards spreads callers at random over shards that each hold a block of IDs,
// and checks a block's age against a coarse clock that never parks.
type Shards struct {
	bits   SeqBits
	shards []shard
	stop   chan struct{}
	ticker sync.WaitGroup

	_      cpu.CacheLinePad
	now    atomic.Int64 // tick
	_      cpu.CacheLinePad
	minted atomic.Int64 // the first position that is in no block
	_      cpu.CacheLinePad
}

type shard struct {
	next atomic.Int64 // position; a multiple of blockSize when the block is used up
	_    cpu.CacheLinePad
}

// NewShards returns a Shards. Close it to end its clock.
func NewShards(bits SeqBits) *Shards {
	s := &Shards{
		bits:   bits,
		shards: make([]shard, shardsPerP*runtime.GOMAXPROCS(0)),
		stop:   make(chan struct{}),
	}
	s.ticker.Go(func() {
		t := time.NewTicker(time.Millisecond)
		defer t.Stop()
		for {
			select {
			case <-t.C:
				s.now.Store(tickNow())
			case <-s.stop:
				return
			}
		}
	})
	return s
}

// Next returns a new ID.
func (s *Shards) Next() int64 {
	sh := &s.shards[fastrand.Uint32n(uint32(len(s.shards)))]
	for {
		position := sh.next.Load()
		if position%blockSize == 0 || s.bits.tick(position) < s.now.Load()-maxAge {
			position = s.mint()
			sh.next.Store(position + 1) // a rival's new block is dropped, which repeats nothing
			return s.bits.id(position)
		}
		if sh.next.CompareAndSwap(position, position+1) {
			return s.bits.id(position)
		}
	}
}

// mint returns the first position of a new block.
func (s *Shards) mint() int64 {
	for {
		now, minted := tickNow(), s.minted.Load()
		first := max(minted, s.bits.first(now))
		if s.bits.tick(first) > now+maxLead {
			time.Sleep(time.Millisecond)
		} else if s.minted.CompareAndSwap(minted, first+blockSize) {
			return first
		}
	}
}

// Close ends the clock.
func (s *Shards) Close() {
	close(s.stop)
	s.ticker.Wait()
}
