package main

import (
	"cmp"
	"os"
	"runtime/debug"
	"slices"
	"strings"
)

func cpuModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return cmp.Or(os.Getenv("PROCESSOR_IDENTIFIER"), "unknown CPU")
}

func buildInfo() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
}

func buildSetting(key string) string {
	for _, s := range buildInfo().Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

func peerVersions() string {
	modules := []string{"bwmarrin/snowflake", "sony/sonyflake/v2", "rs/xid", "oklog/ulid/v2", "google/uuid"}
	for _, dep := range buildInfo().Deps {
		if i := slices.Index(modules, strings.TrimPrefix(dep.Path, "github.com/")); i >= 0 {
			modules[i] += " " + dep.Version
		}
	}
	return strings.Join(modules, ", ")
}
