package cachedgen

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

// A shard is one P's block. Only the goroutine between pin and unpin touches
// it, and that one must not block.
type shard struct {
	block
	pace pace
	lock shardLock
	_    [2]cpu.CacheLinePad // two, since cores fetch lines in pairs
}

// newShards makes a shard for every P that is likely to exist. Should GOMAXPROCS
// be raised beyond that, the other Ps mint singly.
func newShards() []shard {
	return make([]shard, max(runtime.GOMAXPROCS(0), runtime.NumCPU(), 64))
}
