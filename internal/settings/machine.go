package settings

import (
	"context"
	"os"
	"sync"

	"github.com/firn-id/firn"
)

// A Machine is what a generator takes from the host that it runs on.
type Machine struct {
	// Host is shown to operators, and tells whose system clock is the same as this
	// one's. It never decides who owns a record.
	Host string
	// OpenDir opens a directory as a store.
	OpenDir func(dir string) (firn.Store, error)
	// PlaceOf returns a name for an opened directory that no copy of it has. The default
	// beside another OpenDir is the path.
	PlaceOf func(dir string) (string, error)
}

type machineKey struct{}

// On returns a context with which a generator starts as if on m, so that one test
// can be many hosts. Fields left at zero are this host's.
func On(ctx context.Context, m Machine) context.Context {
	return context.WithValue(ctx, machineKey{}, m)
}

func machineOf[S firn.Store](ctx context.Context, openFiles func(string) (S, error)) Machine {
	m, _ := ctx.Value(machineKey{}).(Machine)
	if m.Host == "" {
		m.Host = Hostname()
	}
	if m.OpenDir == nil {
		m.OpenDir = func(dir string) (firn.Store, error) { return openFiles(dir) }
		m.PlaceOf = func(dir string) (string, error) { return placeOf(m.Host, dir) }
	} else if m.PlaceOf == nil {
		m.PlaceOf = func(dir string) (string, error) { return dir, nil }
	}
	return m
}

// Hostname returns this host's name.
var Hostname = sync.OnceValue(func() string {
	host, _ := os.Hostname() // a process without one works all the same
	return host
})
