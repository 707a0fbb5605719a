//go:build race || purego

package cachedgen

import (
	"sync"

	"github.com/firn-id/firn/clock"
)

// shardLock stands in for pinning, which the race detector cannot see.
type shardLock struct{ sync.Mutex }

// pin locks the first shard that nobody is using and returns its number, or
// maxShards if there is none. The caller must unpin the result soon.
func (g *Generator) pin() (p int) {
	for p < maxShards && !g.shards[p].lock.TryLock() {
		p++
	}
	return p
}

// pinHot is pin for the hot path, which has no use for a shard unless the coarse
// clock runs.
func (g *Generator) pinHot() int {
	if g.front.Clock.Coarse() == clock.Parked {
		return maxShards
	}
	return g.pin()
}

func (g *Generator) unpin(p int) {
	if p < maxShards {
		g.shards[p].lock.Unlock()
	}
}
