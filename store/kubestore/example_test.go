package kubestore_test

import (
	"context"
	"fmt"
	"log"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store/kubestore"
)

func Example() {
	store, err := kubestore.New(kubestore.Options{Namespace: "firn"})
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()
	gen, err := cachedgen.New(context.Background(), firn.Config{Store: store})
	if err != nil {
		log.Fatal(err)
	}
	defer gen.Close()
	fmt.Println(gen.Next())
}
