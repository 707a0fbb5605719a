//go:build (!amd64 && !arm64) || purego

package carry

// Cycles reports whether the processor's counter is used.
func Cycles() bool { return false }

// ReadCycles may be called only if Cycles is true.
func ReadCycles() uint64 { return 0 }
