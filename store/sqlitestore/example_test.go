package sqlitestore_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	_ "modernc.org/sqlite"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store/sqlitestore"
)

func Example() {
	db, err := sql.Open("sqlite", "/var/lib/orders/orders.db")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	store, err := sqlitestore.New(db, sqlitestore.Options{})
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
