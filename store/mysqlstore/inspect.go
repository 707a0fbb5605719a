package mysqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strconv"

	"github.com/go-sql-driver/mysql"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/mysqlrole"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

func inspect(ctx context.Context, conn *sql.Conn, t *sqlkv.Table, a *remote.Audit) (none sqlkv.Findings, err error) {
	query := mysqlrole.Through(ctx, conn)
	settings, err := query.Variables("VARIABLES", "autocommit", "wsrep_on", "wsrep_sync_wait", "server_id")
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
	found.Doubted, err = requirePrimary(ctx, conn, t, role, settings["server_id"], a)
	err = cmp.Or(err, judge(settings, a), requireDurability(query, t.Name, a))
	if role.Unprepared {
		a.Foresee(checkup.Privileges, mysqlrole.Unprepared, mysqlrole.Reveal)
	}
	if a.Thorough() {
		describeFailover(role, a)
		err = cmp.Or(err, describePrivileges(ctx, conn, t, a))
	}
	return found, err
}

// requirePrimary lets the stamp decide about a server that looks like a replica, or may
// be one. It returns serverID if that leaves a risk.
func requirePrimary(ctx context.Context, conn *sql.Conn, t *sqlkv.Table, role mysqlrole.Role, serverID string, a *remote.Audit) (doubted string, _ error) {
	if role.ReadOnly {
		return "", sqlkv.Refuse(a, checkup.Failover, sqlkv.Replica.Err())
	}
	if doubt, _ := role.Doubt(true); doubt == "" && !role.Copies() {
		return "", nil
	}
	stampedBy, err := t.StampedBy(ctx, conn)
	switch doubt, remedy := role.Doubt(stampedBy != ""); {
	case err != nil, stampedBy == serverID:
	case role.Copies() && stampedBy != "":
		return "", sqlkv.Refuse(a, checkup.Failover, errWritableReplica)
	case role.Copies() && role.Applying:
		a.Risk(checkup.Failover, mysqlrole.WritableReplica, "connect to the primary; "+mysqlrole.Promote)
	case doubt != "":
		a.Risk(checkup.Failover, doubt, remedy)
		return serverID, nil
	}
	return "", err
}

const errWritableReplica = remote.Refusal(mysqlrole.WritableReplica + ": connect to the primary; " + mysqlrole.Promote)

// mayInherit is asked between two checks too, since a pool can move to a replica at any time.
func mayInherit(ctx context.Context, conn *sql.Conn, proof bool) error {
	role, err := mysqlrole.Through(ctx, conn).Role()
	switch doubt, remedy := role.Doubt(true); {
	case err != nil:
	case role.Copies():
		return errWritableReplica
	case proof && doubt != "":
		return remote.Refusal(doubt + ": " + remedy)
	}
	return err
}

func requireDurability(query mysqlrole.Query, table string, a *remote.Audit) error {
	findings, err := query.Durability(table)
	for _, f := range findings {
		switch f.Verdict {
		case checkup.OK:
			a.OK(f.Topic, f.Text)
		case checkup.Unknown:
			a.Unknown(f.Topic, f.Text, f.Remedy)
		case checkup.Unsafe:
			a.Risk(f.Topic, f.Text, f.Remedy)
		}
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
