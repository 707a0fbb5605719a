//go:build !purego

package carry

import _ "unsafe" // for go:linkname

// The runtime has promised to keep this: go.dev/issue/67401.
//
//go:linkname timeNow time.now
func timeNow() (sec int64, nsec int32, mono int64)

// wallClock is time.Now().UnixNano() without the two calls that lead to the reading. Each
// lies in a page of its own, which costs a caller that comes seldom more than the reading.
func wallClock() int64 {
	sec, nsec, _ := timeNow()
	return sec*1e9 + int64(nsec)
}
