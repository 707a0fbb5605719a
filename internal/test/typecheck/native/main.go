// Native reaches firn's assembly, linknames and system calls, and no driver.
// CI links it for every platform, since checking types finds no missing symbol.
package main

import (
	"fmt"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store/filestore"
)

func main() {
	// The linker keeps every function that is printed, and all that it calls.
	fmt.Println([]any{
		filestore.Open, firn.Store((*filestore.Store)(nil)),
		cachedgen.New, (*cachedgen.Generator).Next, (*cachedgen.Generator).Fill, (*cachedgen.Local).Next,
		atomicnode.New, (*atomicnode.Node).Next, (*atomicnode.Node).Fill,
	})
}
