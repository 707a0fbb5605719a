//go:build race || purego

package cachedgen

import "sync"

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

func (g *Generator) unpin(p int) {
	if p < maxShards {
		g.shards[p].lock.Unlock()
	}
}
