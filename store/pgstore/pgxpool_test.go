package pgstore_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/namespace"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/pgstore"
)

func TestTheRecipeWorksWhileThePoolIsBusy(t *testing.T) {
	ctx := t.Context()
	cfg, err := pgxpool.ParseConfig(testserver.WithParam(testserver.Start(t, testserver.Postgres).URL(), "pool_max_conns=1"))
	trial.Must(t, err)
	user := cfg.ConnConfig.User
	cfg.ConnConfig.User = "nobody"
	cfg.BeforeConnect = func(_ context.Context, c *pgx.ConnConfig) error { c.User = user; return nil }
	cfg.AfterConnect = func(ctx context.Context, c *pgx.Conn) error {
		_, err := c.Exec(ctx, "SET search_path = shop")
		return err
	}
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	trial.Must(t, err)
	defer pool.Close()
	only, err := pool.Acquire(ctx)
	trial.Must(t, err)
	defer only.Release()
	_, err = only.Exec(ctx, "CREATE SCHEMA shop")
	trial.Must(t, err)

	db := beside(pool)
	defer db.Close()
	store, err := pgstore.New(db, pgstore.Options{})
	trial.Must(t, err)
	trial.Must(t, namespace.Init(ctx, store, namespace.Options{}))
	gen, err := cachedgen.New(ctx, firn.Config{Store: store})
	trial.Must(t, err)
	defer gen.Close()
	_, err = gen.Next()
	trial.Must(t, err)
	var records int
	if err := only.QueryRow(ctx, "SELECT count(*) FROM shop.firn_records").Scan(&records); records < 2 {
		t.Errorf("the pool's schema has %d records, %v; want the namespace and a worker", records, err)
	}
}
