package cachedgen_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store/memstore"
)

func ExampleGenerator_Fill() {
	gen, err := cachedgen.New(context.Background(), firn.Config{Store: memstore.New(), Workers: "7"})
	if err != nil {
		log.Fatal(err)
	}
	defer gen.Close()

	ids := make([]firn.ID, 10_000)
	err = gen.Fill(ids)
	fmt.Println(slices.IsSorted(ids), firn.Layout{}.Decode(ids[0]).Worker, err)
	// Output: true 7 <nil>
}

func ExampleGenerator_Local() {
	gen, err := cachedgen.New(context.Background(), firn.Config{Store: memstore.New()})
	if err != nil {
		log.Fatal(err)
	}
	defer gen.Close()

	local := gen.Local() // one for each goroutine
	first, _ := local.Next()
	second, err := local.Next()
	fmt.Println(first < second, err)
	// Output: true <nil>
}
