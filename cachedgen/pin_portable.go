//go:build race || purego

package cachedgen

import "sync"

// shardLock stands in for pinning, which the race detector cannot see.
type shardLock struct{ sync.Mutex }

// pin locks and returns the first shard that nobody is using, or nil. The caller
// must unpin the result soon, nil or not.
func (g *Generator) pin() *shard {
	for i := range g.shards {
		if s := &g.shards[i]; s.lock.TryLock() {
			return s
		}
	}
	return nil
}

func (s *shard) unpin() {
	if s != nil {
		s.lock.Unlock()
	}
}
