package mysqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/storeurl/mysqlrole"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

const writableReplica = "the server is a replica, though it takes writes"

func inspect(ctx context.Context, conn *sql.Conn, t *sqlkv.Table, a *remote.Audit) (none sqlkv.Findings, err error) {
	query := queryOn(ctx, conn)
	settings, err := query.Variables("VARIABLES", "autocommit", "innodb_flush_log_at_trx_commit", "log_bin", "sync_binlog",
		"wsrep_on", "wsrep_sync_wait", "rpl_semi_sync_master_enabled", "rpl_semi_sync_source_enabled", "server_id", "aurora_version")
	if err != nil {
		return none, err
	}
	role, err := query.Role()
	if err != nil {
		return none, err
	}
	if err := requireOneServer(query, role, settings, a); err != nil {
		return none, err
	}
	// Each of several primaries would look like a failover to the others, and the grace would never end.
	found := sqlkv.Findings{Named: !role.Peer}
	err = cmp.Or(requirePrimary(ctx, conn, t, role, settings["server_id"], a), judge(settings, a), requireInnoDB(ctx, conn, t.Name, a))
	err = cmp.Or(err, requireOneRegion(query, settings, a))
	if a.Thorough() {
		describeFailover(role, settings, a)
		err = cmp.Or(err, describePrivileges(ctx, conn, t, a))
	}
	return found, err
}

// queryOn goes through database/sql, since the caller's driver may be wrapped.
func queryOn(ctx context.Context, conn *sql.Conn) mysqlrole.Query {
	return func(statement string) (all []map[string]string, err error) {
		rows, err := conn.QueryContext(ctx, statement)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		names, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return nil, err
			}
			row := map[string]string{}
			for i, name := range names {
				row[strings.ToLower(name)] = values[i].String
			}
			all = append(all, row)
		}
		return all, rows.Err()
	}
}

// copies reports whether a server looks like a replica. A primary can have a source
// too, for other databases or from before its promotion, so the stamp decides.
func copies(role mysqlrole.Role) bool { return role.HasSource && !role.Mutual && !role.Peer }

func requirePrimary(ctx context.Context, conn *sql.Conn, t *sqlkv.Table, role mysqlrole.Role, serverID string, a *remote.Audit) error {
	if role.ReadOnly {
		return sqlkv.Refuse(a, checkup.Failover, sqlkv.Replica.Err())
	}
	if !copies(role) && (!role.Guessed || role.Peer) {
		return nil
	}
	switch stampedBy, err := t.StampedBy(ctx, conn); {
	case err != nil, stampedBy == serverID:
		return err
	case role.Guessed:
		if stampedBy != "" {
			a.Risk(checkup.Failover, "the server copies another, on which firn last ran, and takes writes; this user cannot see whether the two copy each other",
				mysqlrole.Reveal+"; "+mysqlrole.Promote)
		}
	case stampedBy != "":
		return sqlkv.Refuse(a, checkup.Failover, errWritableReplica)
	case role.Applying && a.Thorough():
		a.Risk(checkup.Failover, writableReplica, mysqlrole.Promote)
	case role.Applying:
		return a.Unsafe(writableReplica, "connect to the primary; "+mysqlrole.Promote)
	}
	return nil
}

const errWritableReplica = remote.Refusal(writableReplica + ": connect to the primary; " + mysqlrole.Promote)

// mayInherit is asked between two checks too, since a pool can move to a replica at any time.
func mayInherit(ctx context.Context, conn *sql.Conn) error {
	role, err := queryOn(ctx, conn).Role()
	if err == nil && copies(role) {
		return errWritableReplica
	}
	return err
}

func requireInnoDB(ctx context.Context, conn *sql.Conn, table string, a *remote.Audit) error {
	var engine string
	err := conn.QueryRowContext(ctx, `SELECT COALESCE(MAX(engine), 'InnoDB') FROM information_schema.tables
		WHERE table_schema = DATABASE() AND table_name = ?`, table).Scan(&engine)
	if err == nil && engine != "InnoDB" {
		return a.Unsafe("the table's engine is "+engine, "run ALTER TABLE "+table+" ENGINE=InnoDB")
	}
	return err
}

// judge returns the first refusal, and tells the audit of all.
func judge(settings map[string]string, a *remote.Audit) (err error) {
	const waitBeforeReadsAndUpdates = 3
	if settings["autocommit"] == "OFF" {
		err = sqlkv.Refuse(a, checkup.Durability, sqlkv.NoAutocommit.Err())
	}
	syncWait, _ := strconv.Atoi(settings["wsrep_sync_wait"])
	if settings["wsrep_on"] == "ON" && syncWait&waitBeforeReadsAndUpdates != waitBeforeReadsAndUpdates {
		err = cmp.Or(err, sqlkv.Refuse(a, checkup.Failover,
			remote.Refusal("this Galera node may read stale rows: add wsrep_sync_wait=3 to the URL or DSN")))
	}
	if flush := settings["innodb_flush_log_at_trx_commit"]; flush != "1" && flush != "3" {
		err = cmp.Or(err, a.Unsafe("the server has innodb_flush_log_at_trx_commit="+flush, "set innodb_flush_log_at_trx_commit=1"))
	} else {
		a.OK(checkup.Durability, "InnoDB syncs its log at each commit (innodb_flush_log_at_trx_commit="+flush+")")
	}
	if settings["log_bin"] == "ON" && settings["sync_binlog"] != "1" {
		err = cmp.Or(err, a.Unsafe("the server has a binary log and sync_binlog="+settings["sync_binlog"], "set sync_binlog=1"))
	}
	return err
}

// describePrivileges prepares statements and runs none. The server checks privileges
// then, those of roles too, and before it looks for the table.
func describePrivileges(ctx context.Context, conn *sql.Conn, t *sqlkv.Table, a *remote.Audit) error {
	var rights sqlkv.Rights
	for _, try := range []struct {
		allowed   *bool
		statement string
	}{
		{&rights.Select, listRange}, {&rights.Insert, insert}, {&rights.Update, "UPDATE `{table}` SET v = ?"}, {&rights.Create, schema},
	} {
		stmt, err := conn.PrepareContext(ctx, t.SQL(try.statement))
		if err == nil {
			stmt.Close() //nolint:sqlclosecheck // in a loop
		}
		class := classify(err)
		if _, answered := errors.AsType[*mysql.MySQLError](err); answered && class == sqlkv.Unknown {
			a.Unknown(checkup.Privileges, "the server does not tell this user's privileges: "+err.Error(), "run SHOW GRANTS")
			return nil
		} else if err != nil && !answered {
			return err
		}
		*try.allowed, rights.Missing = class != sqlkv.Denied, rights.Missing || class == sqlkv.NoTable
	}
	t.DescribeRights(rights, a)
	return nil
}
