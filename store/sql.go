package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/storeurl"
	"github.com/firn-id/firn/store/internal/storeurl/mysqlurl"
	"github.com/firn-id/firn/store/mysqlstore"
)

type sqlStore interface {
	remote.Checked
	firn.StoreClock
	firn.StoreClaimer
}

// A pooled is a SQL store with a pool of its own.
type pooled struct {
	sqlStore
	db *sql.DB
}

// newPooled makes the pool give connections back soon. A settled generator writes
// twice a minute, so a fleet needs far fewer of them than it has processes.
func newPooled(s sqlStore, db *sql.DB) pooled {
	db.SetMaxOpenConns(maxConns)
	db.SetMaxIdleConns(maxConns)
	db.SetConnMaxIdleTime(5 * time.Second)
	db.SetConnMaxLifetime(time.Minute) // a host's name may have moved to another server
	return pooled{s, db}
}

func (p pooled) Close() error { return p.db.Close() }

func (p pooled) Load(ctx context.Context, key string) ([]byte, error) {
	value, err := p.sqlStore.Load(ctx, key)
	return value, p.leaveIfSilent(err)
}

func (p pooled) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	found, err := p.sqlStore.List(ctx, prefix)
	return found, p.leaveIfSilent(err)
}

func (p pooled) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	swapped, err := p.sqlStore.CompareAndSwap(ctx, key, old, new)
	return swapped, p.leaveIfSilent(err)
}

// leaveIfSilent closes the idle connections after a time-out, and returns err. They
// lead to the same server, and each would cost another call before a new one is found.
func (p pooled) leaveIfSilent(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		p.db.SetMaxIdleConns(0)
		p.db.SetMaxIdleConns(maxConns)
	}
	return err
}

type pooledMySQL struct {
	pooled
	unsafe bool
}

// LeafDB is for internal/leafdb alone.
func (p pooledMySQL) LeafDB() (db *sql.DB, unsafe bool) { return p.db, p.unsafe }

func openMySQL(u *storeurl.URL, unsafe bool) (Store, error) {
	opts := mysqlstore.Options{Table: u.Take("table"), Unsafe: unsafe}
	db, err := mysqlurl.Open(u, opts.Table)
	if err != nil {
		return nil, err
	}
	s, err := mysqlstore.New(db, opts)
	if err != nil {
		db.Close()
		return nil, storeurl.Bad("%w", err)
	}
	return pooledMySQL{newPooled(s, db), unsafe}, nil
}
