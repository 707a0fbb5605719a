package cachedgen

import "github.com/firn-id/firn/internal/word"

// In milliseconds: the samples' P must change twice within sharedWithin, which takes over
// 200,000 calls a second, and the calls then go to the shards for sharedFor. At a lower rate or
// on one P, a new block each millisecond would cost more than the cursor does.
const sharedWithin, sharedFor = 4, 100

// sharing tells from a sample of the quiet calls whether several Ps compete for the cursor. A
// race between samples can only make it choose the slower way.
type sharing struct {
	moved word.Int64 // the millisecond since which the samples have come from one P, and that P
	seen  word.Int64 // the latest millisecond in which the cursor was shared
}

func (s *sharing) sample(milli int64, p int) {
	if here, last := int64(p%maxShards), s.moved.Load(); last%maxShards != here {
		if s.moved.Store(milli*maxShards + here); within(milli, last/maxShards, sharedWithin) {
			s.seen.Store(milli)
		}
	}
}

func (s *sharing) shared(milli int64) bool { return within(milli, s.seen.Load(), sharedFor) }

func within(a, b, most int64) bool { return max(a-b, b-a) <= most }
