// Package version tells which firn this is.
package version

import "runtime/debug"

// release is the tag of a release's binary. .ci/release has the linker set it.
var release string

// String returns the release's tag, or else the module's version as the go
// command recorded it, or else "(devel)".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
