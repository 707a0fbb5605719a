package pgstore_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store/pgstore"
)

func Example() {
	db, err := sql.Open("pgx", "postgres://app@localhost/orders")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()
	store, err := pgstore.New(db, pgstore.Options{})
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
