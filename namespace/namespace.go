// Package namespace creates ID spaces, as "firn init" does.
//
// Two spaces with one layout give the same IDs, so a mistyped name or an emptied store must
// not start a new one. Generators and counters therefore refuse a namespace that does not
// exist, except in a memstore and as the first one of a file or SQLite store.
//
// Call [Init] where you set the store up, as in a migration. A program that calls it at each
// start gives that protection away.
package namespace

import (
	"context"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/reserve"
)

// Options describe a namespace. A field left at zero keeps what an existing one has, and
// gives a new one the default beside it.
type Options struct {
	// Name is as [firn.Config.Namespace]. Default "default".
	Name string
	// Layout is fixed for good. Default the "twitter" preset.
	Layout firn.Layout
	// Workers is the pool that firn may use, written as [firn.Config.Workers]. It can only widen.
	// Default all.
	Workers string
	// Above is an ID that all of firn's must exceed. It can only rise, and its time may be up
	// to a day ahead. Default none.
	Above firn.ID
}

// Init creates a namespace, or widens its pool or raises its floor. It can be run again. With
// another layout than the namespace's it fails with [firn.ErrLayoutMismatch].
func Init(ctx context.Context, store firn.Store, opts Options) error {
	setup := reserve.Setup{Pool: opts.Workers, Floor: int64(opts.Above)}
	if opts.Layout != (firn.Layout{}) {
		setup.Layout = layout.Of(opts.Layout)
	}
	_, err := reserve.Init(ctx, store, opts.Name, setup)
	return err
}
