package pgstore

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

func inspect(ctx context.Context, conn *sql.Conn, t *sqlkv.Table, a *remote.Audit) (found sqlkv.Findings, err error) {
	if err := requirePostgres(ctx, conn, a); err != nil {
		return found, err
	}
	var fit sqlkv.Fitness
	var fsync, unlogged, aurora bool
	var elsewhere string
	var refusal error
	read := func(inTable func(string) string) error {
		return conn.QueryRowContext(ctx, inTable(`SELECT `+fitness+`, current_setting('fsync')::bool,
			EXISTS (SELECT FROM pg_class WHERE oid = `+tableID+` AND relpersistence <> 'p'),
			to_regproc('aurora_version') IS NOT NULL, coalesce(CASE WHEN `+tableID+` IS NULL THEN `+otherSchema(t)+` END, '')`)).
			Scan(&fit, &fsync, &unlogged, &aurora, &elsewhere)
	}
	inTable := t.SQL
	err = read(inTable)
	shutOut := classify(err) == sqlkv.Denied
	if shutOut { // so go on with the server alone
		refusal = sqlkv.Refuse(a, checkup.Privileges, remote.Refusal("this role may not use the table's schema: grant it USAGE ("+err.Error()+")"))
		inTable = strings.NewReplacer(tableID, "NULL::regclass").Replace
		err = read(inTable)
	}
	if err != nil {
		return found, cmp.Or(refusal, err)
	}

	if fit.Err() != nil {
		refusal = sqlkv.Refuse(a, checkup.Failover, fit.Err())
	} else if elsewhere != "" {
		refusal = sqlkv.Refuse(a, checkup.Privileges, remote.Refusal(fmt.Sprintf(inOtherSchema, t.Name, elsewhere)))
	}
	if !fsync {
		a.Risk(checkup.Durability, "the server has fsync=off", "set fsync=on")
	}
	if unlogged {
		a.Risk(checkup.Durability, "the table is unlogged", "run ALTER TABLE "+t.Name+" SET LOGGED")
	}
	if fsync && !unlogged {
		a.OK(checkup.Durability, "the server has fsync=on, and firn's commits are synchronous")
	}
	if aurora { // it tells no timeline, and a cluster's instances share one copy of the data
		refusal = cmp.Or(refusal, requireOneRegion(ctx, conn, a))
	} else {
		found, err = tryTimeline(ctx, conn)
	}
	if found.Lacks != "" { // also without a standby, since a promoted one has none
		a.Risk(checkup.Failover, "this role cannot read the timeline, by which firn sees a failover", found.Lacks)
	}
	if a.Thorough() && err == nil {
		if aurora {
			a.OK(checkup.Failover, "Aurora's instances share their storage, so a failover within the cluster loses nothing")
		} else if fit == 0 {
			err = describeFailover(ctx, conn, inTable, found, a)
		}
		if !shutOut && elsewhere == "" {
			err = cmp.Or(err, describePrivileges(ctx, conn, t, a))
		}
	}
	return found, cmp.Or(refusal, err)
}

// tryTimeline finds out whether the server tells this role its timeline. Only an
// answer that will not change by itself counts as no.
func tryTimeline(ctx context.Context, conn *sql.Conn) (sqlkv.Findings, error) {
	_, err := conn.ExecContext(ctx, `SELECT `+timeline)
	switch sqlState(err) {
	case "42501":
		return sqlkv.Findings{Lacks: "grant it EXECUTE on pg_current_wal_lsn and pg_walfile_name (" + err.Error() + ")"}, nil
	case "42883", "0A000", "55000", "XX000": // no such function, or one that this kind of server rejects
		return sqlkv.Findings{Lacks: "use a server on which pg_walfile_name(pg_current_wal_lsn()) works (" + err.Error() + ")"}, nil
	}
	return sqlkv.Findings{Named: true}, err
}

func describePrivileges(ctx context.Context, conn *sql.Conn, t *sqlkv.Table, a *remote.Audit) error {
	var r sqlkv.Rights
	var readOnly bool
	may := func(what string) string {
		return `coalesce(has_table_privilege(` + tableID + `, '` + what + `'), true)`
	}
	err := conn.QueryRowContext(ctx, t.SQL(`SELECT `+tableID+` IS NULL, `+may("SELECT")+`, `+may("INSERT")+`, `+may("UPDATE")+`,
		EXISTS (SELECT FROM pg_namespace WHERE nspname = coalesce(nullif($1, ''), current_schema()) AND has_schema_privilege(oid, 'CREATE')),
		current_setting('default_transaction_read_only')::bool`), t.Schema).
		Scan(&r.Missing, &r.Select, &r.Insert, &r.Update, &r.Create, &readOnly)
	if err != nil {
		return err
	}
	if readOnly {
		a.Risk(checkup.Privileges, "the session has default_transaction_read_only=on", "turn it off for this role, or connect to the primary")
	}
	t.DescribeRights(r, a)
	return nil
}
