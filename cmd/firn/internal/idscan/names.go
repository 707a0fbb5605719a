package idscan

import "bytes"

// NamesTime reports whether the last word of a name says that its value is a time,
// as in created_at, time_ns and timeUnixNano.
func NamesTime(name []byte) bool {
	var lower [len("nanoseconds") + 1]byte
	n := len(lower)
	for i := len(name) - 1; i >= 0 && n > 0 && isLetter(name[i]); i-- {
		n--
		if lower[n] = name[i] | 0x20; name[i] < 'a' && i > 0 && name[i-1] >= 'a' {
			break
		}
	}
	switch string(lower[n:]) {
	case "at", "date", "datetime", "epoch", "nano", "nanos", "nanoseconds", "ns", "nsec", "time", "timestamp", "ts", "unixnano":
		return true
	}
	return false
}

// afterTimeName reports whether before ends in such a name and what assigns to it.
func afterTimeName(before []byte) bool {
	name := bytes.TrimRight(before, `"'\ :=`)
	return NamesTime(name) && bytes.ContainsAny(before[len(name):], ":=")
}
