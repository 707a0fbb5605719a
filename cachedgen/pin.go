//go:build !race && !purego

package cachedgen

import _ "unsafe" // for go:linkname

// The runtime has promised to keep these two: go.dev/issue/67401.

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

// shardLock is empty: a pinned goroutine is the only one that runs on its P.
type shardLock struct{} //nolint:unused // it has a use only in the portable build

// pin keeps the goroutine on its P and returns that P's number. If there is a
// shard of that number, it is the caller's until unpin, which must follow soon.
func (*Generator) pin() int { return procPin() }

// pinHot is pin for the hot path. Only the portable build tells the two apart.
func (*Generator) pinHot() int { return procPin() }

func (*Generator) unpin(int) { procUnpin() }
