//go:build !race && !purego

package cachedgen

import _ "unsafe" // for go:linkname

// The runtime has promised to keep these two: go.dev/issue/67401.

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// shardLock is empty: a pinned goroutine is the only one that runs on its P.
type shardLock struct{}

// pin keeps the goroutine on its P and returns that P's shard, or nil if it has
// none. The caller must unpin the result soon, nil or not.
func (g *Generator) pin() *shard {
	if p := procPin(); uint(p) < uint(len(g.shards)) {
		return &g.shards[p]
	}
	return nil
}

func (*shard) unpin() { procUnpin() }
