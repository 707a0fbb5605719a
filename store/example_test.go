package store_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store"
)

func ExampleOpen() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	ctx := context.Background()
	s, err := store.Open(ctx, "sqlite:"+dir+"/firn.db")
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()
	gen, err := cachedgen.New(ctx, firn.Config{Store: s})
	if err != nil {
		log.Fatal(err)
	}
	defer gen.Close() // before the store, so that it can give its worker back

	id, err := gen.Next()
	fmt.Println(id > 0, err)
	// Output: true <nil>
}

func ExampleRedact() {
	fmt.Println(store.Redact("postgres://app:secret@db1,db2/orders?sslmode=verify-full"))
	// Output: postgres://app:xxxxx@db1,db2/orders?sslmode=verify-full
}
