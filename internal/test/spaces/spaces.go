// Package spaces creates the namespaces of tests and benchmarks on real stores.
package spaces

import (
	"context"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/namespace"
	"github.com/firn-id/firn/store"
)

// Init creates namespaces with one layout in the store at url. Without a name it creates the default one.
func Init(url, layout string, names ...string) error {
	ctx := context.Background()
	parsed, err := firn.ParseLayout(layout)
	if err != nil {
		return err
	}
	s, err := store.Open(ctx, url)
	if err != nil {
		return err
	}
	defer s.Close()
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		if err := namespace.Init(ctx, s, namespace.Options{Name: name, Layout: parsed}); err != nil {
			return err
		}
	}
	return nil
}
