package segment_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

func Example() {
	ctx := context.Background()
	set, err := segment.New(ctx, segment.Config{Store: memstore.New()})
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()

	// At each start, or once with "firn tags create invoice --start 1001".
	if err := set.Ensure(ctx, segment.Tag{Name: "invoice", Next: 1001}); err != nil {
		log.Fatal(err)
	}

	invoices, err := set.Counter(ctx, "invoice")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(invoices.Next())

	batch := make([]int64, 3)
	err = invoices.Fill(batch)
	fmt.Println(batch, err)

	fmt.Println(invoices.Take(ctx, 500))
	// Output:
	// 1001 <nil>
	// [1002 1003 1004] <nil>
	// 1005 1504 <nil>
}

// Two sites with no store in common take the odd and the even numbers.
func ExampleTag_twoSites() {
	ctx := context.Background()
	for site := range int64(2) {
		set, err := segment.New(ctx, segment.Config{Store: memstore.New()})
		if err != nil {
			log.Fatal(err)
		}
		defer set.Close()
		if err := set.Create(ctx, segment.Tag{Name: "order", Offset: site + 1, Increment: 2}); err != nil {
			log.Fatal(err)
		}
		orders, err := set.Counter(ctx, "order")
		if err != nil {
			log.Fatal(err)
		}
		batch := make([]int64, 3)
		err = orders.Fill(batch)
		fmt.Println(batch, err)
	}
	// Output:
	// [1 3 5] <nil>
	// [2 4 6] <nil>
}

func ExampleSet_Dated() {
	ctx := context.Background()
	clock := func() time.Time { return time.Date(2026, 12, 24, 17, 0, 0, 0, time.UTC) }
	set, err := segment.New(ctx, segment.Config{Store: memstore.New(), Clock: clock})
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()
	if err := set.Create(ctx, segment.Tag{Name: "order"}); err != nil {
		log.Fatal(err)
	}

	if err := set.SetFormat(ctx, "order", "SO-{yyyyMMdd}{6}", "Asia/Shanghai"); err != nil {
		log.Fatal(err)
	}
	orders, err := set.Dated(ctx, "order")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(orders.Next())
	// Output: SO-20261225000001 <nil>
}
