package sqlkv

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/store/internal/remote"
)

// A Fitness is what a server says, beside its answer, about the session that asked.
// It can change between two checks, and differ between the connections of a pool.
type Fitness int

// The dialects' statements have these as numbers. Zero is fit.
const (
	Replica      Fitness = 1
	NoAutocommit Fitness = 2
	Subscriber   Fitness = 3
)

const (
	errReplica    = remote.Refusal("the server is a standby, or has read_only or innodb_read_only on as a replica does: connect to the primary")
	errSubscriber = remote.Refusal("the table is a logical subscriber's copy: connect to the publisher, or end a move to this server with DROP SUBSCRIPTION")
)

// Err returns the refusal of a session that is not fit, or nil.
func (f Fitness) Err() error {
	switch f {
	case Replica:
		return errReplica
	case Subscriber:
		return errSubscriber
	case NoAutocommit:
		return remote.Refusal("the session has autocommit off, so its writes would be rolled back: add autocommit=1 to the DSN")
	}
	return nil
}

// read runs an op that changes nothing, and so may be repeated if its connection was dead.
func (t *Table) read(ctx context.Context, op func(*sql.Conn) error) error {
	return t.onPrimary(ctx, true, op)
}

// write reports whether op changed a row. It is repeated only if it certainly did not.
func (t *Table) write(ctx context.Context, op func(*sql.Conn) (rows int64, err error)) (bool, error) {
	var rows int64
	err := t.onPrimary(ctx, false, func(conn *sql.Conn) (err error) {
		rows, err = op(conn)
		return err
	})
	if err != nil && t.dialect.Classify(err) == Duplicate {
		return false, nil
	}
	return rows == 1 && err == nil, err
}

// onPrimary gives op one connection, on which database/sql never repeats a statement.
// A demoted primary may keep its connections open. Those are closed as they turn up,
// until op has had a new one.
func (t *Table) onPrimary(ctx context.Context, repeatable bool, op func(*sql.Conn) error) error {
	for idle := t.DB.Stats().Idle; ; idle-- {
		demoted := false
		err := t.retry(ctx, func() error {
			conn, err := t.DB.Conn(ctx)
			if err != nil {
				return err
			}
			defer conn.Close()
			err = op(conn)
			demoted = err != nil && (errors.Is(err, errReplica) || errors.Is(err, errSubscriber) || errors.Is(err, kv.ErrDeposed) ||
				t.dialect.Classify(err) == ReadOnly)
			if demoted {
				discard(conn)
			}
			return err
		})
		dead := repeatable && errors.Is(err, driver.ErrBadConn)
		if idle == 0 || !demoted && !dead {
			return err
		}
	}
}

// discard closes a connection, and keeps it out of the pool.
func discard(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

// onFreshConn runs op on a connection that the pool has had to open, so that it leads where the
// server's name does now. A pool that is full hands over old ones; op then runs on those too,
// and each is closed, until there can be none left.
func (t *Table) onFreshConn(ctx context.Context, op func(*sql.Conn) error) error {
	for old := t.DB.Stats().OpenConnections; ; old-- {
		conn, fresh, err := t.passOverIdle(ctx)
		if err != nil {
			return err
		}
		if err = op(conn); !fresh {
			discard(conn)
		}
		conn.Close()
		if err != nil || fresh || old == 0 {
			return err
		}
	}
}

// passOverIdle holds the idle connections for a moment, and takes another in place of the oldest.
func (t *Table) passOverIdle(ctx context.Context) (conn *sql.Conn, fresh bool, err error) {
	var held []*sql.Conn
	release := sync.OnceFunc(func() {
		for _, conn := range held {
			conn.Close()
		}
	})
	defer release()
	for idle := t.DB.Stats().Idle; idle > 0 && t.DB.Stats().Idle > 0; idle-- {
		if conn, err = t.DB.Conn(ctx); err != nil {
			return nil, false, err
		}
		held = append(held, conn)
	}
	if len(held) > 0 {
		discard(held[len(held)-1])
	}
	defer time.AfterFunc(10*time.Millisecond, release).Stop() // by then the pool is dialling, which can hang
	before := t.DB.Stats()
	conn, err = t.DB.Conn(ctx)
	return conn, before.Idle == 0 && (before.MaxOpenConnections == 0 || before.OpenConnections < before.MaxOpenConnections), err
}

// retry repeats op while it loses races.
func (t *Table) retry(ctx context.Context, op func() error) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		err := op()
		if err == nil || t.dialect.Classify(err) != Again {
			return err
		}
		select {
		case <-time.After(rand.N(pause)):
		case <-ctx.Done():
			return err
		}
	}
}
