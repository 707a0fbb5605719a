package table

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/mysqlrole"
)

// A Leaf keeps counters in Meituan Leaf's table. Leaf adds to max_id and
// reads it back under the row's lock; firn swaps max_id in one statement. Both
// then own the numbers from the old value up to the new.
//
// A row has no token, so an old max_id can come back through a give-back. That
// is safe because max_id = M always means that nothing from M up is held or
// issued. A reservation that lands late therefore takes free numbers, and a
// give-back that lands late returns numbers that only its sender held. What
// would not be safe is to send a give-back twice, or to take an equal max_id
// for proof that a write of unknown outcome was ours: neither is ever done.
type Leaf struct {
	db     *sql.DB
	name   string // checked and quoted
	limit  Limit
	unsafe bool
	passed *atomic.Pointer[time.Time] // when the server last passed; nil after an error
}

// vetLife is how long a server that has passed is trusted. Settings change, and a
// pool moves to another server without saying so.
const vetLife = time.Minute

var plainTable = regexp.MustCompile(`^\w{1,64}$`)

// OpenLeaf returns the table of that name, unless numbers from it could repeat. With
// unsafe it logs such risks instead.
func OpenLeaf(ctx context.Context, db *sql.DB, name string, unsafe bool, limit Limit, log *slog.Logger) (Leaf, error) {
	if !plainTable.MatchString(name) {
		return Leaf{}, Invalidf("Leaf's table %.80q: use 1 to 64 letters, digits and _", name)
	}
	t := Leaf{db, "`" + name + "`", limit, unsafe, new(atomic.Pointer[time.Time])}
	refusal, err := within(ctx, limit, func(ctx context.Context) (string, error) { return t.vet(ctx, log) })
	switch {
	case err != nil:
		err = StoreError(err)
	case refusal != "":
		err = Invalidf("%s", refusal)
	}
	return t, err
}

// vet judges the server as package mysqlstore does, and says why it is refused, if it is.
// No stamp shows whose table this is, so whatever looks like a replica is a risk.
func (t Leaf) vet(ctx context.Context, log *slog.Logger) (refusal string, _ error) {
	began, name := time.Now(), strings.Trim(t.name, "`")
	conn, err := t.db.Conn(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	var autocommit bool
	err = conn.QueryRowContext(ctx, "SELECT @@autocommit FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ?", name).Scan(&autocommit)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return "the database has no table " + name + ", or this user may not read it: name the database and table that Leaf uses", nil
	case err != nil:
		return "", err
	case !autocommit:
		return "autocommit is off, so a reservation could be rolled back: connect with autocommit=1", nil
	}
	query := mysqlrole.Through(ctx, conn)
	role, err := query.Role()
	if err != nil {
		return "", err
	} else if role.ReadOnly {
		return "the server has read_only or innodb_read_only on, as a replica does: connect to the primary", nil
	}
	findings, err := query.Durability(name)
	if err != nil {
		return "", err
	}

	var risks []string
	if role.Copies() {
		risks = append(risks, mysqlrole.WritableReplica+": connect to the primary; "+mysqlrole.Promote)
	} else if doubt, remedy := role.Doubt(role.HasCopied); doubt != "" {
		risks = append(risks, doubt+": "+remedy)
	}
	for _, f := range findings {
		if f.Verdict == checkup.Unsafe {
			risks = append(risks, f.Text+": "+f.Remedy)
		}
	}
	if risks != nil && !t.unsafe {
		return "numbers could repeat, since " + strings.Join(risks, "; and since ") +
			", or accept the risk with unsafe=true in the URL, or Config.LeafUnsafe", nil
	}
	for _, risk := range risks {
		log.Warn("firn: Leaf's table is unsafe, so numbers can repeat", "cause", risk)
	}
	if role.Unprepared {
		log.Warn("firn: Leaf's table will need a change", "cause", mysqlrole.Unprepared, "remedy", mysqlrole.Reveal)
	}
	t.passed.Store(&began)
	return "", nil
}

// vetted runs a call on a server that has passed. To a set that is open, a refusal is an outage.
func vetted[T any](ctx context.Context, t Leaf, call func(context.Context) (T, error)) (T, error) {
	result, err := within(ctx, t.limit, func(ctx context.Context) (none T, _ error) {
		if at := t.passed.Load(); at == nil || time.Since(*at) > vetLife {
			if refusal, err := t.vet(ctx, slog.New(slog.DiscardHandler)); err != nil || refusal != "" {
				return none, cmp.Or(err, errors.New(refusal))
			}
		}
		return call(ctx)
	})
	if err != nil {
		t.passed.Store(nil)
	}
	return result, err
}

func (t Leaf) Load(ctx context.Context, id RowID) (*Row, error) {
	return vetted(ctx, t, func(ctx context.Context) (*Row, error) { return t.load(ctx, id) })
}

func (t Leaf) List(ctx context.Context) ([]Tag, error) { return vetted(ctx, t, t.list) }

func (t Leaf) Swap(ctx context.Context, id RowID, old *Row, to Change) (*Row, error) {
	return vetted(ctx, t, func(ctx context.Context) (*Row, error) { return t.swap(ctx, id, old, to) })
}

func (t Leaf) selectAll() string {
	return "SELECT biz_tag, max_id, step, description, UNIX_TIMESTAMP(update_time) FROM " + t.name
}

func scanLeafRow(scan func(...any) error) (Tag, error) {
	tag := Tag{Offset: 1, Increment: 1}
	var description sql.NullString
	var written sql.NullFloat64
	err := scan(&tag.Name, &tag.Next, &tag.Step, &description, &written)
	tag.Description = description.String
	if written.Float64 > 0 {
		tag.Written = time.Unix(int64(written.Float64), 0).UTC()
	}
	return tag, err
}

// LeafRow returns a tag as a row of Leaf's table.
func LeafRow(tag Tag) *Row {
	return &Row{tag, unknownReceipts(tag), strconv.FormatInt(tag.Next, 10)}
}

// MySQL's error numbers.
const (
	duplicateKey    = "1062"
	mixedCollations = "1267"
	incorrectString = "1366"
	cannotConvert   = "3854"
	noConversion    = "3988"
)

// isMySQLError goes by the message, so that the package links no driver.
func isMySQLError(err error, numbers ...string) bool {
	return err != nil && slices.ContainsFunc(numbers, func(n string) bool { return strings.HasPrefix(err.Error(), "Error "+n) })
}

// cannotHold reports whether err is about text that the column's character set lacks.
// Its number depends on the server, the statement, and whether that was prepared.
func cannotHold(err error) bool {
	return isMySQLError(err, mixedCollations, incorrectString, cannotConvert, noConversion)
}

func (t Leaf) load(ctx context.Context, id RowID) (*Row, error) {
	tag, err := scanLeafRow(t.db.QueryRowContext(ctx, t.selectAll()+" WHERE biz_tag = ?", id.Tag).Scan)
	switch {
	case errors.Is(err, sql.ErrNoRows), cannotHold(err):
		return nil, nil
	case err != nil:
		return nil, err
	case tag.Name != id.Tag: // the column may ignore case and trailing spaces; Leaf does not
		return nil, nil
	case tag.Step < 1:
		return nil, fmt.Errorf("%w: tag %q has a step of %d in %s: set it to 1 or more", kv.ErrUnusable, tag.Name, tag.Step, t.name)
	}
	return LeafRow(tag), nil
}

func (t Leaf) list(ctx context.Context) ([]Tag, error) {
	rows, err := t.db.QueryContext(ctx, t.selectAll())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var tags []Tag
	for rows.Next() {
		tag, err := scanLeafRow(rows.Scan)
		if err != nil {
			return nil, err
		}
		tags = append(tags, tag)
	}
	return tags, rows.Err()
}

func (t Leaf) swap(ctx context.Context, id RowID, old *Row, to Change) (*Row, error) {
	if _, readOnly := checkup.Of(ctx); readOnly {
		return nil, Invalidf("%s is open for reading only", t.name)
	}
	tag := to.Tag
	if old == nil {
		return t.insert(ctx, tag)
	}
	if tag.Next == old.Next {
		if tag.Next == EndOfNumbers {
			return old, nil
		}
		// A raise to the present value must still show, or a holder's
		// give-back would undo it.
		tag.Next++
	}
	// Without autocommit the statement would report a write that is not durable.
	result, err := t.db.ExecContext(ctx,
		"UPDATE "+t.name+" SET max_id = ? WHERE biz_tag = ? AND max_id = ? AND @@autocommit = 1",
		tag.Next, id.Tag, old.Next)
	if err != nil {
		return nil, err
	}
	if n, err := result.RowsAffected(); n == 0 || err != nil {
		return nil, err
	}
	return LeafRow(tag), nil
}

func (t Leaf) insert(ctx context.Context, tag Tag) (*Row, error) {
	if tag.Increment != 1 {
		return nil, Invalidf("Leaf's table has no room for an offset and an increment")
	}
	tx, err := t.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit

	_, err = tx.ExecContext(ctx, "INSERT INTO "+t.name+" (biz_tag, max_id, step, description) VALUES (?, ?, ?, ?)",
		tag.Name, tag.Next, tag.Step, tag.Description)
	if isMySQLError(err, duplicateKey) {
		if other, err := scanLeafRow(tx.QueryRowContext(ctx, t.selectAll()+" WHERE biz_tag = ?", tag.Name).Scan); err == nil && other.Name != tag.Name {
			return nil, Invalidf("the collation of %s takes %q for its tag %q: choose another name", t.name, tag.Name, other.Name)
		}
		return nil, nil
	}
	var stored Tag
	if err == nil { // a lax sql_mode mangles text where a strict one refuses it
		stored, err = scanLeafRow(tx.QueryRowContext(ctx, t.selectAll()+" WHERE biz_tag = ?", tag.Name).Scan)
	}
	switch {
	case cannotHold(err), errors.Is(err, sql.ErrNoRows),
		err == nil && (stored.Name != tag.Name || stored.Description != tag.Description):
		return nil, Invalidf("%s cannot hold the tag %q or its description: convert the table to utf8mb4", t.name, tag.Name)
	case err != nil:
		return nil, err
	}
	if err := tx.Commit(); err != nil {
		return nil, err
	}
	return LeafRow(stored), nil
}
