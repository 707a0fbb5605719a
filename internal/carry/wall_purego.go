//go:build purego

package carry

import "time"

func wallClock() int64 { return time.Now().UnixNano() }
