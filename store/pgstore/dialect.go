package pgstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

// synchronous is a condition that is always true and raises synchronous_commit
// for the statement's own transaction. It leaves the session as it was, so it
// suits the caller's pool and PgBouncer.
const synchronous = `set_config('synchronous_commit', CASE WHEN current_setting('synchronous_commit') IN ('off', 'local')
	THEN 'on' ELSE current_setting('synchronous_commit') END, true) IS NOT NULL`

const (
	micros     = `(extract(epoch FROM clock_timestamp()) * 1000000)::bigint`
	clockQuery = `SELECT ` + micros

	tableID = `to_regclass('"{table}"')` // NULL if it is missing

	// A logical subscriber takes writes, and may well have its publisher's timeline.
	subscribed = `EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = ` + tableID + `)`
	fitness    = `CASE WHEN pg_is_in_recovery() THEN 1 WHEN ` + subscribed + ` THEN 3 ELSE 0 END` // a sqlkv.Fitness

	// timeline names the history: each promotion starts a new one, and a restart does
	// not. pg_control_checkpoint has it too, but only from the next checkpoint on.
	timeline = `CASE WHEN pg_is_in_recovery() THEN '' ELSE left(pg_walfile_name(pg_current_wal_lsn()), 8) END`
	stamp    = `(SELECT v FROM "{table}" WHERE k = '` + sqlkv.HistoryKey + `')`
)

func insert(condition string) string {
	return `INSERT INTO "{table}" (k, v) SELECT $1::bytea, $2::bytea WHERE ` + condition + ` ON CONFLICT (k) DO NOTHING`
}

func update(condition string) string {
	return `UPDATE "{table}" SET v = $1 WHERE k = $2 AND v = $3 AND ` + condition
}

// guarded makes a write depend on the timeline and the stamp, which are in the given
// parameters. It is one statement, since a pooler may send each to another server.
func guarded(write func(condition string) string, timelineParam, stampParam string) string {
	return `WITH here AS (SELECT ` + timeline + ` = ` + timelineParam + `::text AND NOT ` + subscribed + `
			AND coalesce(coalesce(` + stamp + `, '') = ` + stampParam + `::bytea, true) AS same),
		written AS (` + write(`(SELECT same FROM here) AND `+synchronous) + ` RETURNING 1)
		SELECT same, (SELECT count(*) FROM written), {replicated} FROM here`
}

var dialect = sqlkv.Dialect{
	Schema: `CREATE TABLE IF NOT EXISTS "{table}" (k bytea PRIMARY KEY, v bytea NOT NULL)`,
	Load:   `SELECT ` + fitness + `, (SELECT v FROM "{table}" WHERE k = $1)`,
	List:   `SELECT k, v FROM "{table}" WHERE k >= $1 AND k < $2`,
	Insert: insert(synchronous),
	Update: update(synchronous),
	History: &sqlkv.History{
		Fitness: fitness, Name: timeline, Micros: micros, Progress: progress,
		Row: `(SELECT v FROM "{table}" WHERE k = {key})`, Param: "$1",
		Insert:     guarded(insert, "$3", "$4"),
		Update:     guarded(update, "$4", "$5"),
		Replicated: replicated,
		Replicas:   standbys,
		Reveal:     "firn cannot see how far a standby has come; give it a replication slot, list it in the store's URL, or grant this role pg_monitor",
	},
	Schemas:  true,
	Classify: classify,
	Inspect:  inspect,
	Create:   create,
}

// sqlState returns the server's code for err, or "".
func sqlState(err error) string {
	var coded interface{ SQLState() string }
	if !errors.As(err, &coded) {
		return ""
	}
	return coded.SQLState()
}

func classify(err error) sqlkv.Class {
	switch sqlState(err) {
	case "42P01":
		return sqlkv.NoTable
	case "40001", "40P01": // serialization failure, deadlock
		return sqlkv.Again
	case "42501":
		return sqlkv.Denied
	case "25006":
		return sqlkv.ReadOnly
	}
	return sqlkv.Unknown
}

// inOtherSchema takes the table and the schema.
const inOtherSchema = "the table %[1]s is in the schema %[2]s, which this role does not search or may not use: " +
	"set table=%[2]s.%[1]s or search_path=%[2]s and grant USAGE, or name another table for a separate ID space"

// otherSchema is an expression for a schema off the search path that has a table of the
// name, or NULL. It is always NULL for a name that has its schema, and so means one table.
func otherSchema(t *sqlkv.Table) string {
	if t.Schema != "" {
		return `NULL::text`
	}
	return `(SELECT min(nspname)::text FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relname = '` + t.Name + `' AND relkind = 'r' AND nspname <> ALL (current_schemas(false)))`
}

// create takes a lock first, since racing CREATE TABLE IF NOT EXISTS statements
// fail. One block is one round trip, so a stalled client cannot keep the lock.
//
// It refuses to make a second table of the name: roles with different search
// paths would each get their own, and so issue the same IDs.
func create(ctx context.Context, t *sqlkv.Table, schema string) error {
	const lock = "1718186606" // "firn" in ASCII
	_, err := t.DB.ExecContext(ctx, `DO $$ DECLARE other text; BEGIN PERFORM pg_advisory_xact_lock(`+lock+`);
		other := `+otherSchema(t)+`;
		IF other IS NOT NULL THEN
			RAISE '%', format('`+fmt.Sprintf(inOtherSchema, t.Name, "%1$s")+`', other);
		END IF; `+schema+`; END $$`)
	if sqlState(err) == "3F000" {
		return remote.Refusal(err.Error() + ": have an administrator create the schema, and grant this role USAGE on it")
	}
	return err
}
