package pgstore_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store/pgstore"
)

// beside returns connections with the settings of pool, which do not queue behind its queries.
func beside(pool *pgxpool.Pool) *sql.DB {
	cfg := pool.Config()
	var hooks []stdlib.OptionOpenDB
	if cfg.BeforeConnect != nil { // which may fetch a password
		hooks = append(hooks, stdlib.OptionBeforeConnect(cfg.BeforeConnect))
	}
	if cfg.AfterConnect != nil { // which may set the role or the search path
		hooks = append(hooks, stdlib.OptionAfterConnect(cfg.AfterConnect))
	}
	db := stdlib.OpenDB(*cfg.ConnConfig, hooks...)
	db.SetMaxOpenConns(8)
	db.SetConnMaxIdleTime(5 * time.Second)
	db.SetConnMaxLifetime(time.Minute)
	return db
}

// An application on a pgxpool.Pool gives firn the pool's settings, and not its connections.
func Example_pgxpool() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, "postgres://app@localhost/orders")
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	db := beside(pool)
	defer db.Close()
	store, err := pgstore.New(db, pgstore.Options{})
	if err != nil {
		log.Fatal(err)
	}
	gen, err := cachedgen.New(ctx, firn.Config{Store: store})
	if err != nil {
		log.Fatal(err)
	}
	defer gen.Close()
	fmt.Println(gen.Next())
}
