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
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/roll"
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
	ReadOnly        // the server takes no writes
)

// A Dialect is what differs between databases. In its statements, {table}
// stands for the table's name.
type Dialect struct {
	Schema string // creates the table if it is missing
	Load   string // k; returns one row: a Fitness, and v or NULL
	List   string // lowest k, first k beyond
	Insert string // k, v
	Update string // new v, k, old v

	// Schemas says that a table may be named schema.name. The statements then have {table} in double quotes.
	Schemas bool
	// CountsChanges says that an update to the same value counts no row.
	CountsChanges bool

	// History is nil for a database that has no replicas.
	History *History

	Classify func(error) Class
	// Inspect checks the settings. The table may be missing.
	Inspect func(ctx context.Context, conn *sql.Conn, t *Table, a *remote.Audit) (Findings, error)
	// Create, if set, takes the place of simply running Schema.
	Create func(ctx context.Context, t *Table, schema string) error
	// BeforeWrite, if set, gets the connection that a write is about to use.
	// What it returns, if not nil, is called after the write.
	BeforeWrite func(ctx context.Context, conn *sql.Conn) (after func(), err error)
}

// Findings describe a server that is fit for use.
type Findings struct {
	// Named says that the statements of the dialect's History work there.
	Named bool
	// Lacks says what is missing for that, if a failover can lose writes.
	Lacks string
	// Doubted is the server's name if it may be a replica, a risk that has been accepted.
	Doubted string
}

// A Table is a remote.Backend.
type Table struct {
	DB      *sql.DB
	Name    string // with its schema, if that was given
	Schema  string
	dialect *Dialect

	found  atomic.Pointer[Findings] // by the last check
	kills  atomic.Pointer[int64]    // as last Shown
	memory memory
	roll   *roll.Caller
	hosts  hosts
}

func (t *Table) named() bool { return t.found.Load().Named }

// DefaultTable is the name of a table that was given none.
const DefaultTable = "firn_records"

var tableName = regexp.MustCompile(`^(?:([a-z_][a-z0-9_]{0,62})\.)?[a-z_][a-z0-9_]{0,62}$`)

// New returns the table of that name, or the default one. It touches no server.
func New(db *sql.DB, dialect *Dialect, name string) (*Table, error) {
	name = cmp.Or(name, DefaultTable)
	if db == nil {
		return nil, errors.New("the *sql.DB is nil")
	}
	parts := tableName.FindStringSubmatch(name)
	if parts == nil || parts[1] != "" && !dialect.Schemas {
		return nil, fmt.Errorf("table %.80q: use 1 to 63 of a-z, 0-9 and _, and start with no digit; only PostgreSQL takes schema.name", name)
	}
	t := &Table{DB: db, Name: name, Schema: parts[1], dialect: dialect, hosts: hostsOf(db)}
	t.found.Store(new(Findings))
	t.roll = roll.New(server{t}, "the row "+RollKey+" of "+name, "delete that row while all replicas are in sync")
	return t, nil
}

// SQL puts the table's name into a statement.
func (t *Table) SQL(statement string) string {
	return strings.ReplaceAll(statement, "{table}", strings.Replace(t.Name, ".", `"."`, 1))
}

// Check implements remote.Backend. It also stamps a new history and calls the roll, so that
// their waits do not begin with the first claim, which may come days after their cause.
func (t *Table) Check(ctx context.Context, a *remote.Audit) error {
	var found Findings
	err := t.read(ctx, func(conn *sql.Conn) (err error) {
		found, err = t.dialect.Inspect(ctx, conn, t, a)
		return err
	})
	if report, _ := checkup.Of(ctx); report != nil && found.Named && !errors.Is(err, errReplica) {
		err = cmp.Or(err, t.describeReplicas(ctx, report))
	}
	if err = cmp.Or(err, a.Err()); err != nil {
		return err
	}
	t.found.Store(&found)
	if !found.Named || a.ReadOnly {
		return t.withTable(ctx, func() error { _, err := t.Load(ctx, "-"); return err })
	}
	var seen sight
	look := func() (err error) { seen, err = t.look(ctx); return err }
	if err = t.withTable(ctx, look); (err == nil || errors.Is(err, kv.ErrDeposed)) && t.findPrimary(ctx, a) {
		err = look()
	}
	if err = cmp.Or(err, a.Err()); err != nil {
		return err
	}
	// Reads and plain swaps need neither row, and a claim tries again and reports. So neither
	// a user who may only read nor a commit that waits for a standby fails the check.
	ctx, cancel := context.WithTimeout(ctx, stampLimit)
	defer cancel()
	_ = t.settle(ctx, seen)
	_, _ = t.roll.Call(ctx)
	return nil
}

// withTable runs a read. It creates the table only on seeing that it is missing,
// since even CREATE TABLE IF NOT EXISTS needs the right to create.
func (t *Table) withTable(ctx context.Context, read func() error) error {
	err := read()
	if err == nil {
		return nil
	}
	schema := t.SQL(t.dialect.Schema)
	if t.dialect.Classify(err) == NoTable {
		err = t.retry(ctx, func() error {
			if t.dialect.Create != nil {
				return t.dialect.Create(ctx, t, schema)
			}
			_, err := t.DB.ExecContext(ctx, schema)
			return err
		})
		if err == nil {
			err = read()
		}
	}
	if err != nil && t.dialect.Classify(err) == Denied {
		return remote.Refusal(err.Error() + ": " + t.setUp())
	}
	return err
}

// Load implements remote.Backend. It asks for the server's fitness and name each time: on
// a primary that was replaced, a record that the failover has lost still looks well.
func (t *Table) Load(ctx context.Context, key string) (value []byte, err error) {
	if key == names.AboutKey && t.dialect.History == nil {
		return []byte(names.CreatesFirst), nil
	} else if key == names.AboutKey {
		return t.standing(ctx)
	}
	err = t.read(ctx, func(conn *sql.Conn) error {
		if t.named() {
			return t.inUse(ctx, conn, func(name string) error {
				seen, err := t.lookOn(ctx, conn, key)
				if value = seen.row; err == nil && seen.name != name {
					return errMoved
				}
				return err
			})
		}
		var fitness Fitness
		var row sql.Null[[]byte]
		err := conn.QueryRowContext(ctx, t.SQL(t.dialect.Load), []byte(key)).Scan(&fitness, &row)
		value = orNil(row)
		return cmp.Or(err, fitness.Err())
	})
	return value, t.unlessMissing(ctx, err)
}

// unlessMissing makes a missing table an empty one for a caller who may not create it.
func (t *Table) unlessMissing(ctx context.Context, err error) error {
	if _, readOnly := checkup.Of(ctx); readOnly && err != nil && t.dialect.Classify(err) == NoTable {
		return nil
	}
	return err
}

// orNil returns nil for NULL only, which drivers also return for an empty value.
func orNil(value sql.Null[[]byte]) []byte {
	if !value.Valid {
		return nil
	}
	return append([]byte{}, value.V...)
}

// List implements remote.Backend. It asks for a range, because LIKE gives '_'
// a meaning; keys are ASCII, so 0xFF ends the range.
func (t *Table) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	found := map[string][]byte{}
	return found, t.retry(ctx, func() error {
		rows, err := t.DB.QueryContext(ctx, t.SQL(t.dialect.List), []byte(cmp.Or(prefix, "\x00")), []byte(prefix+"\xff"))
		if err != nil {
			return t.unlessMissing(ctx, err)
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
func (t *Table) CompareAndSwap(ctx context.Context, key string, old, new []byte) (swapped bool, err error) {
	if _, readOnly := checkup.Of(ctx); readOnly {
		return false, errors.New("a write was asked of a store that is open for reading only")
	}
	c := change{key: key, old: old, new: new}
	if claim, isClaim := kv.ClaimOf(ctx); isClaim && t.named() {
		swapped, err = t.claim(ctx, c, claim)
	} else {
		swapped, err = t.write(ctx, func(conn *sql.Conn) (int64, error) { return t.plainly(ctx, conn, c) })
	}
	if err == nil && t.dialect.CountsChanges && bytes.Equal(old, new) {
		current, err := t.Load(ctx, key)
		return bytes.Equal(current, old), err
	}
	return swapped, err
}

// A change is the arguments of a swap.
type change struct {
	key      string
	old, new []byte
	waits    bool // for the replicas
}

// statement picks the one of the two that makes the change, and gives its arguments.
func (c change) statement(insert, update string) (string, []any) {
	if c.old == nil {
		return insert, []any{[]byte(c.key), c.new}
	}
	return update, []any{c.new, []byte(c.key), c.old}
}

// plainly makes a change whatever the stamp says.
func (t *Table) plainly(ctx context.Context, conn *sql.Conn, c change) (rows int64, err error) {
	if t.named() {
		err = t.inUse(ctx, conn, func(name string) (err error) {
			rows, _, err = t.writeOn(ctx, conn, name, nil, c)
			return err
		})
		return rows, err
	}
	if t.dialect.BeforeWrite != nil {
		after, err := t.dialect.BeforeWrite(ctx, conn)
		if err != nil {
			return 0, err
		}
		if after != nil {
			defer after()
		}
	}
	return t.exec(ctx, conn, c)
}

func (t *Table) exec(ctx context.Context, conn *sql.Conn, c change) (rows int64, err error) {
	statement, args := c.statement(t.dialect.Insert, t.dialect.Update)
	result, err := conn.ExecContext(ctx, t.SQL(statement), args...)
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
