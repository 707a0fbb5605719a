package mysqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"strconv"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/mysqlrole"
	"github.com/firn-id/firn/internal/roll"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

// A primary shows no replica's position, but every user may read a server's own GTIDs.
// MariaDB runs the first of each pair of comments, and MySQL the second. The last field
// is the kind of server, or NULL if it has no binary log and so no replicas.
const progress = `CONCAT_WS(' ', @@server_id, @@hostname, @@port, @@datadir /*!50700 , @@server_uuid */),
	/*M! IF(@@log_bin, CONCAT(@@gtid_domain_id, '-', @@server_id, '-'), NULL), @@gtid_binlog_state, @@gtid_slave_pos, IF(@@log_bin, 'MariaDB', NULL) */
	/*!50700 IF(@@log_bin AND @@gtid_mode = 'ON', CONCAT(@@server_uuid, ':'), NULL),
		@@global.gtid_executed, @@global.gtid_executed, IF(@@log_bin, 'MySQL', NULL) */`

// replicas counts them. A lone one has every write while semi-synchronous replication is
// on, since after a time-out that comes on again only when the replica has caught up.
func replicas(ctx context.Context, conn *sql.Conn, kind []byte) (shown sqlkv.Shown, err error) {
	if kind == nil {
		return shown, nil
	}
	query := mysqlrole.Through(ctx, conn)
	status, err := query.Variables("GLOBAL STATUS", "Slaves_connected", "Com_kill",
		"Rpl_semi_sync_master_status", "Rpl_semi_sync_master_clients", "Rpl_semi_sync_source_status", "Rpl_semi_sync_source_clients")
	if err != nil {
		return shown, err
	}
	semiSync := func(name string) string {
		return cmp.Or(status["rpl_semi_sync_source_"+name], status["rpl_semi_sync_master_"+name], "0")
	}
	count, _ := strconv.Atoi(status["slaves_connected"])
	if string(kind) == "MySQL" {
		if count, err = query.CountReplicas(); err != nil {
			return shown, err
		}
	}
	shown.Hidden = count < 0
	for i := range count { // one that reconnects can be counted twice
		shown.Replicas = append(shown.Replicas, roll.Replica{Name: roll.Nameless, Blind: true, Fleeting: i > 0})
	}
	shown.Kills, _ = strconv.ParseInt(status["com_kill"], 10, 64)
	shown.Acknowledged = semiSync("status") == "ON" && semiSync("clients") == "1" && count == 1
	return shown, nil
}

func roleOfWriter(ctx context.Context, conn *sql.Conn) (copies, promoted bool, err error) {
	role, err := mysqlrole.Through(ctx, conn).Role()
	return role.HasSource, role.Promoted, err
}

// describeFailover adds to what the roll of replicas says.
func describeFailover(role mysqlrole.Role, a *remote.Audit) {
	if role.Peer && !role.ReadOnly {
		a.Unknown(checkup.Failover, "the server is one of several primaries, so there is no grace",
			"see that the group keeps its writes, and promote no asynchronous replica of it")
	}
	if role.HasSource && !role.ReadOnly {
		a.Unknown(checkup.Failover, "the server is set up to copy another one", "see that no process writes to firn's table there")
	}
	if role.Hidden {
		a.Unknown(checkup.Privileges, "this user cannot always tell a replica without read_only from a primary", mysqlrole.Reveal)
	} else {
		a.OK(checkup.Privileges, "this user can see whether the server is a replica")
	}
}
