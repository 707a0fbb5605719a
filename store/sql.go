package store

import (
	"cmp"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/firn-id/firn/internal/storeurl"
	"github.com/firn-id/firn/internal/storeurl/mysqlurl"
	"github.com/firn-id/firn/store/mysqlstore"
	"github.com/firn-id/firn/store/pgstore"
)

// tunePool gives connections back soon. A settled generator writes twice a
// minute, so a fleet needs far fewer of them than it has processes.
func tunePool(db *sql.DB) {
	db.SetMaxOpenConns(maxConns)
	db.SetMaxIdleConns(maxConns)
	db.SetConnMaxIdleTime(5 * time.Second)
	db.SetConnMaxLifetime(time.Minute) // a demoted primary may keep its connections open
}

func openPostgres(u *storeurl.URL, unsafe bool) (Store, error) {
	opts := pgstore.Options{Table: u.Take("table"), Unsafe: unsafe}
	if u.Has("tls") || u.Has("tls_ca") {
		return nil, storeurl.Bad("postgres:// sets up TLS with sslmode=verify-full, sslrootcert, sslcert and sslkey")
	}
	config, err := pgx.ParseConfig(u.Reveal())
	if err != nil {
		if _, quotesURL := errors.AsType[*pgconn.ParseConfigError](err); quotesURL {
			_, reason, _ := strings.Cut(err.Error(), "`: ")
			err = errors.New(reason)
		}
		return nil, storeurl.Bad("%w", err)
	}
	if !u.Has("default_query_exec_mode") {
		config.DefaultQueryExecMode = pgx.QueryExecModeExec // one round trip, and no state for PgBouncer to lose
	}
	if len(u.Hosts) > 1 {
		config.ConnectTimeout = cmp.Or(config.ConnectTimeout, dialLimit)
		if config.ValidateConnect == nil {
			config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
		}
	}
	db := stdlib.OpenDB(*config)
	tunePool(db)
	s, err := pgstore.New(db, opts)
	if err == nil && config.Database == "" { // the server would give each role its own
		err = errors.New("name a database, as in postgres://user@host/orders")
	}
	if err != nil {
		db.Close()
		return nil, storeurl.Bad("%w", err)
	}
	return ownedClock{owned{s, db}, s}, nil
}

func openMySQL(u *storeurl.URL, unsafe bool) (Store, error) {
	opts := mysqlstore.Options{Table: u.Take("table"), Unsafe: unsafe}
	db, err := mysqlurl.OpenParsed(u)
	if err != nil {
		return nil, err
	}
	tunePool(db)
	s, err := mysqlstore.New(db, opts)
	if err != nil {
		db.Close()
		return nil, storeurl.Bad("%w", err)
	}
	return ownedClock{owned{s, db}, s}, nil
}
