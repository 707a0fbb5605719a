// Daily is built against a released commit. For each line of its input, a count, it prints
// so many numbers of the tag "order" on one line.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/filestore"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	ctx := context.Background()
	set := must(segment.New(ctx, segment.Config{Store: must(filestore.Open(os.Args[1])), MaxWait: time.Minute, MaxStep: 50}))
	defer set.Close()
	orders := must(set.Daily(ctx, "order", segment.DailyFormat{Prefix: "SO-", Width: 6}))
	for {
		var count int
		if _, err := fmt.Scan(&count); err != nil {
			return
		}
		for range count {
			fmt.Print(must(orders.Next()), " ")
		}
		fmt.Println()
	}
}
