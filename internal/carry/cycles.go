//go:build (amd64 || arm64) && !purego

package carry

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// Cycles reports whether the processor's counter is used: it must run at one
// speed, agree between cores and be open to programs.
var Cycles = sync.OnceValue(func() bool {
	if !steady() {
		return false
	}
	if runtime.GOOS != "linux" {
		return runtime.GOOS == "darwin" || runtime.GOOS == "windows"
	}
	// Linux watches the counter, and drops it from this file if it misbehaves.
	// A sandbox may hide the file.
	sources, err := os.ReadFile("/sys/devices/system/clocksource/clocksource0/" + sourceFile)
	return err != nil || slices.ContainsFunc(strings.Fields(string(sources)), func(name string) bool {
		return name == "tsc" || name == "arch_sys_counter"
	})
})

// ReadCycles may be called only if Cycles is true. It does not wait for earlier instructions,
// so its count may be some nanoseconds early.
func ReadCycles() uint64
