// Package sqlkv keeps records in a SQL table of two binary columns, k and v.
// Each write is one autocommit statement, so a client that stalls holds no lock
// on a server.
package sqlkv

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"github.com/firn-id/firn/store/internal/remote"
)

// A Class says what an error of the database means.
type Class int

// The classes. All but Unknown are certain to have changed nothing.
const (
	Unknown   Class = iota
	NoTable         // the table does not exist
	Duplicate       // the key exists
	Again           // the statement lost a race and may be repeated
	Denied          // the user lacks a privilege
)

// A Dialect is what differs between databases. In its statements, {table}
// stands for the table's name.
type Dialect struct {
	Schema string // creates the table if it is missing
	Load   string // k
	List   string // lowest k, first k beyond
	Insert string // k, v
	Update string // new v, k, old v

	// CountsChanges says that an update to the same value counts no row.
	CountsChanges bool

	Classify func(error) Class
	// Inspect checks the settings. The table may be missing.
	Inspect func(ctx context.Context, t *Table) error
	// Create, if set, takes the place of simply running Schema.
	Create func(ctx context.Context, t *Table, schema string) error
	// BeforeWrite, if set, gets the connection that a write is about to use.
	// What it returns, if not nil, is called after the write.
	BeforeWrite func(ctx context.Context, conn *sql.Conn) (after func(), err error)
}

// A Table is a remote.Backend.
type Table struct {
	DB      *sql.DB
	Name    string
	Unsafe  bool
	dialect *Dialect
}

var tableName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,62}$`)

// New returns the table of that name, or the default one. It touches no server.
func New(db *sql.DB, dialect *Dialect, name string, unsafe bool) (*Table, error) {
	name = cmp.Or(name, "firn_records")
	if db == nil {
		return nil, errors.New("the *sql.DB is nil")
	}
	if !tableName.MatchString(name) {
		return nil, fmt.Errorf("table %.80q: use 1 to 63 of a-z, 0-9 and _, and start with no digit", name)
	}
	return &Table{DB: db, Name: name, Unsafe: unsafe, dialect: dialect}, nil
}

func (t *Table) sql(statement string) string { return strings.ReplaceAll(statement, "{table}", t.Name) }

// Check implements remote.Backend. It creates the table only on seeing that it
// is missing, since even CREATE TABLE IF NOT EXISTS needs the right to create.
func (t *Table) Check(ctx context.Context) error {
	if err := t.retry(ctx, func() error { return t.dialect.Inspect(ctx, t) }); err != nil {
		return err
	}
	_, err := t.Load(ctx, "-")
	if err == nil {
		return nil
	}
	schema := t.sql(t.dialect.Schema)
	if t.dialect.Classify(err) == NoTable {
		err = t.retry(ctx, func() error {
			if t.dialect.Create != nil {
				return t.dialect.Create(ctx, t, schema)
			}
			_, err := t.DB.ExecContext(ctx, schema)
			return err
		})
	}
	if err != nil && t.dialect.Classify(err) == Denied {
		return remote.Refusal(fmt.Sprintf("%v: have an administrator run %s; and grant this user SELECT, INSERT and UPDATE on %s", err, schema, t.Name))
	}
	return err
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

// Load implements remote.Backend.
func (t *Table) Load(ctx context.Context, key string) ([]byte, error) {
	var value []byte
	err := t.retry(ctx, func() error { return t.DB.QueryRowContext(ctx, t.sql(t.dialect.Load), []byte(key)).Scan(&value) })
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return append([]byte{}, value...), err
}

// List implements remote.Backend. It asks for a range, because LIKE gives '_'
// a meaning; keys are ASCII, so 0xFF ends the range.
func (t *Table) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	found := map[string][]byte{}
	return found, t.retry(ctx, func() error {
		rows, err := t.DB.QueryContext(ctx, t.sql(t.dialect.List), []byte(cmp.Or(prefix, "\x00")), []byte(prefix+"\xff"))
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var key, value []byte
			if err := rows.Scan(&key, &value); err != nil {
				return err
			}
			found[string(key)] = value
		}
		return rows.Err()
	})
}

// CompareAndSwap implements remote.Backend.
func (t *Table) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	if t.dialect.CountsChanges && bytes.Equal(old, new) {
		current, err := t.Load(ctx, key)
		return bytes.Equal(current, old), err
	}
	var rows int64
	err := t.retry(ctx, func() (err error) {
		if old == nil {
			rows, err = t.write(ctx, t.dialect.Insert, []byte(key), new)
		} else {
			rows, err = t.write(ctx, t.dialect.Update, new, []byte(key), old)
		}
		return err
	})
	if err != nil && t.dialect.Classify(err) == Duplicate {
		return false, nil
	}
	return rows == 1, err
}

// write uses one connection, on which database/sql never repeats a statement.
func (t *Table) write(ctx context.Context, statement string, args ...any) (rows int64, err error) {
	conn, err := t.DB.Conn(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if t.dialect.BeforeWrite != nil {
		after, err := t.dialect.BeforeWrite(ctx, conn)
		if err != nil {
			return 0, err
		}
		if after != nil {
			defer after()
		}
	}
	result, err := conn.ExecContext(ctx, t.sql(statement), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Clock returns an operation that runs a query for Unix microseconds.
func (t *Table) Clock(query string) func(context.Context) (time.Time, error) {
	return func(ctx context.Context) (time.Time, error) {
		var micros int64
		err := t.DB.QueryRowContext(ctx, query).Scan(&micros)
		return time.UnixMicro(micros), err
	}
}
