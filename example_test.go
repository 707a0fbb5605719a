package firn_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store/filestore"
)

func Example() {
	dir, err := os.MkdirTemp("", "firn") // a real program keeps its directory for good
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	store, err := filestore.Open(dir)
	if err != nil {
		log.Fatal(err)
	}
	gen, err := cachedgen.New(context.Background(), firn.Config{Store: store})
	if err != nil {
		log.Fatal(err)
	}
	defer gen.Close()

	id, err := gen.Next()
	fmt.Println(id > 0, err)
	// Output: true <nil>
}
