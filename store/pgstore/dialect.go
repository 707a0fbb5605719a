package pgstore

import (
	"context"
	"errors"

	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

// synchronous is a condition that is always true and raises synchronous_commit
// for the statement's own transaction. It leaves the session as it was, so it
// suits the caller's pool and PgBouncer.
const synchronous = `set_config('synchronous_commit', CASE WHEN current_setting('synchronous_commit') IN ('off', 'local')
	THEN 'on' ELSE current_setting('synchronous_commit') END, true) IS NOT NULL`

const clockQuery = `SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint`

var dialect = sqlkv.Dialect{
	Schema:   `CREATE TABLE IF NOT EXISTS "{table}" (k bytea PRIMARY KEY, v bytea NOT NULL)`,
	Load:     `SELECT v FROM "{table}" WHERE k = $1`,
	List:     `SELECT k, v FROM "{table}" WHERE k >= $1 AND k < $2`,
	Insert:   `INSERT INTO "{table}" (k, v) SELECT $1::bytea, $2::bytea WHERE ` + synchronous + ` ON CONFLICT (k) DO NOTHING`,
	Update:   `UPDATE "{table}" SET v = $1 WHERE k = $2 AND v = $3 AND ` + synchronous,
	Classify: classify,
	Inspect:  inspect,
	Create:   create,
}

func classify(err error) sqlkv.Class {
	var coded interface{ SQLState() string }
	if !errors.As(err, &coded) {
		return sqlkv.Unknown
	}
	switch coded.SQLState() {
	case "42P01":
		return sqlkv.NoTable
	case "40001", "40P01": // serialization failure, deadlock
		return sqlkv.Again
	case "42501":
		return sqlkv.Denied
	}
	return sqlkv.Unknown
}

func inspect(ctx context.Context, t *sqlkv.Table) error {
	var standby, fsync, unlogged bool
	err := t.DB.QueryRowContext(ctx, `SELECT pg_is_in_recovery(), current_setting('fsync')::bool,
		EXISTS (SELECT FROM pg_class WHERE oid = to_regclass(quote_ident($1)) AND relpersistence <> 'p')`,
		t.Name).Scan(&standby, &fsync, &unlogged)
	switch {
	case err != nil:
		return err
	case standby:
		return remote.Refusal("the server is a standby: connect to the primary")
	case t.Unsafe:
		return nil
	case !fsync:
		return remote.Unsafe("the server has fsync=off", "set fsync=on")
	case unlogged:
		return remote.Unsafe("the table is unlogged", "run ALTER TABLE "+t.Name+" SET LOGGED")
	}
	return nil
}

// create takes a lock first, since racing CREATE TABLE IF NOT EXISTS statements
// fail. One block is one round trip, so a stalled client cannot keep the lock.
//
// It refuses to make a second table of the name: roles with different search
// paths would each get their own, and so issue the same IDs.
func create(ctx context.Context, t *sqlkv.Table, schema string) error {
	const lock = "1718186606" // "firn" in ASCII
	_, err := t.DB.ExecContext(ctx, `DO $$ DECLARE other text; BEGIN PERFORM pg_advisory_xact_lock(`+lock+`);
		SELECT min(nspname) INTO other FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
			WHERE relname = '`+t.Name+`' AND relkind = 'r' AND nspname <> ALL (current_schemas(false));
		IF other IS NOT NULL THEN
			RAISE 'the table % is in the schema %, which this role does not search or may not use: set search_path=% and grant USAGE, or name another table for a separate ID space', '`+t.Name+`', other, other;
		END IF; `+schema+`; END $$`)
	return err
}
