// Package word holds the 64-bit atomic types of go.uber.org/atomic, aligned so
// that they also work on 32-bit processors wherever they stand in a struct.
package word

import (
	std "sync/atomic"

	"go.uber.org/atomic"
)

// aligned takes no room and has the alignment that the compiler guarantees for
// the standard library's type.
type aligned = [0]std.Int64

// An Int64 is an aligned atomic.Int64.
type Int64 struct {
	_ aligned
	atomic.Int64
}

// A Float64 is an aligned atomic.Float64.
type Float64 struct {
	_ aligned
	atomic.Float64
}

// A Uint64 is an aligned atomic.Uint64.
type Uint64 struct {
	_ aligned
	atomic.Uint64
}
