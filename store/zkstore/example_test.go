package zkstore_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store/zkstore"
)

func Example() {
	conn, _, err := zk.Connect([]string{"localhost:2181"}, 15*time.Second)
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	store, err := zkstore.New(conn, zkstore.Options{Root: "/orders/firn"})
	if err != nil {
		log.Fatal(err)
	}
	gen, err := cachedgen.New(context.Background(), firn.Config{Store: store})
	if err != nil {
		log.Fatal(err)
	}
	defer gen.Close()
	fmt.Println(gen.Next())
}
