package atomicnode_test

import (
	"context"
	"fmt"
	"log"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/store/memstore"
)

func Example() {
	node, err := atomicnode.New(context.Background(), firn.Config{Store: memstore.New()})
	if err != nil {
		log.Fatal(err)
	}
	defer node.Close()

	first, _ := node.Next()
	second, err := node.Next()
	fmt.Println(first < second, err)
	// Output: true <nil>
}

// A reply's ID sorts after the request's, whichever clock is ahead.
func ExampleNode_Observe() {
	cfg := firn.Config{Store: memstore.New()}
	client, err := atomicnode.New(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	server, err := atomicnode.New(context.Background(), cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()

	request, _ := client.Next()
	if err := server.Observe(request); err != nil {
		log.Fatal(err)
	}
	reply, err := server.Next()
	fmt.Println(reply > request, err)
	// Output: true <nil>
}
