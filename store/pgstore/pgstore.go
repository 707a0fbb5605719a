// Package pgstore is a firn.Store in a PostgreSQL table.
//
// It works on a *sql.DB of pgx's database/sql driver, which should not be the
// application's pool; see the example for a pgxpool.Pool. Its own writes are synchronous
// even where synchronous_commit is off. A counter's claim waits for every standby
// that has a slot, or whose position the role may see, and all claims fail for 10 s
// after a failover; see [firn.StoreClaimer].
package pgstore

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
	// Table is "schema.name", or a name that is found through the search path.
	// It is created if it is missing. Default "firn_records".
	Table string
	// Unsafe accepts fsync=off, an unlogged table, a hidden timeline and the like, though
	// a crash or a failover can then make IDs repeat. It turns off no protection.
	Unsafe bool
}

// A Store is a firn.Store, a firn.StoreClock and a firn.StoreClaimer in PostgreSQL.
type Store struct {
	remote *remote.Store
	table  *sqlkv.Table
}

// New returns a store on db, which stays the caller's. It touches no server.
func New(db *sql.DB, opts Options) (*Store, error) {
	table, err := sqlkv.New(db, &dialect, opts.Table)
	if err != nil {
		return nil, fmt.Errorf("pgstore: %w", err)
	}
	return &Store{remote.New("pgstore", table, opts.Unsafe), table}, nil
}

// Now implements firn.StoreClock.
func (s *Store) Now(ctx context.Context) (time.Time, error) {
	return remote.Call(ctx, s.remote, s.table.Clock(clockQuery))
}

// Check refuses a standby, a subscriber and unsafe settings, and creates a missing table.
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
