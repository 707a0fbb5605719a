// Package mysqlstore is a firn.Store in an InnoDB table of MySQL or MariaDB.
//
// It works on the caller's *sql.DB, opened with go-sql-driver/mysql, whose
// sessions must have autocommit on. A failover can lose its writes, so claims fail
// for 10 s after one; see [firn.StoreClaimer]. A counter's claim also waits for the
// replicas, if package store has opened it from a URL that lists them.
package mysqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

// Options adjust a Store. The zero value is the default.
type Options struct {
	// Table is in the connection's database, and is created if it is missing.
	// Default "firn_records".
	Table string
	// Unsafe accepts a log that is not synced at each commit, an engine other than InnoDB,
	// and a server that cannot be told from a replica, though IDs can then repeat.
	// It turns off no protection.
	Unsafe bool
}

// A Store is a firn.Store, a firn.StoreClock and a firn.StoreClaimer in MySQL or MariaDB.
type Store struct {
	remote *remote.Store
	table  *sqlkv.Table
}

// New returns a store on db, which stays the caller's. It touches no server.
func New(db *sql.DB, opts Options) (*Store, error) {
	table, err := sqlkv.New(db, &dialect, opts.Table)
	if err != nil {
		return nil, fmt.Errorf("mysqlstore: %w", err)
	}
	return &Store{remote.New("mysqlstore", table, opts.Unsafe), table}, nil
}

// Now implements firn.StoreClock.
func (s *Store) Now(ctx context.Context) (time.Time, error) {
	return remote.Call(ctx, s.remote, s.table.Clock(clockQuery))
}

// Check refuses a replica and unsafe settings, and creates a missing table.
// The other methods do so by themselves: at first, after an error, and once a
// minute. Call it to fail early.
func (s *Store) Check(ctx context.Context) error { return s.remote.Check(ctx) }

// Load implements firn.Store.
func (s *Store) Load(ctx context.Context, key string) ([]byte, error) { return s.remote.Load(ctx, key) }

// List implements firn.Store.
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	return s.remote.List(ctx, prefix)
}

// CompareAndSwap implements firn.Store.
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	return s.remote.CompareAndSwap(ctx, key, old, new)
}

// WithClaim implements firn.StoreClaimer.
func (*Store) WithClaim(ctx context.Context, term time.Duration) context.Context {
	return kv.WithClaim(ctx, term)
}
