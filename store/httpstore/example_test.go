package httpstore_test

import (
	"context"
	"fmt"
	"log"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store/httpstore"
)

func Example() {
	st, err := httpstore.New("https://ids-1:8080,ids-2:8080", httpstore.Options{}) // reads FIRN_STORE_TOKEN
	if err != nil {
		log.Fatal(err)
	}
	gen, err := cachedgen.New(context.Background(), firn.Config{Store: st})
	if err != nil {
		log.Fatal(err)
	}
	defer gen.Close()
	fmt.Println(gen.Next())
}
