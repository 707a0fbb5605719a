package mysqlstore

import (
	"errors"

	"github.com/go-sql-driver/mysql"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/storeurl/mysqlrole"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

const errSplit = remote.Refusal("a proxy such as MaxScale's readwritesplit sends reads to a replica and writes to another server: " +
	"connect to the primary, or through a service that sends it everything (in MaxScale, router=readconnroute with router_options=master)")

// requireOneServer tells a replica from a proxy that only reads from one. MaxScale sends
// a statement with LAST_INSERT_ID to where it sends the writes.
func requireOneServer(query mysqlrole.Query, role mysqlrole.Role, settings map[string]string, a *remote.Audit) error {
	if !role.ReadOnly && !role.HasSource || role.Peer {
		return nil
	}
	writer, err := query("SELECT @@server_id AS id, LAST_INSERT_ID()")
	if len(writer) == 1 && writer[0]["id"] != settings["server_id"] {
		return sqlkv.Refuse(a, checkup.Failover, errSplit)
	}
	return unanswered(err)
}

// requireOneRegion refuses an Aurora cluster that is seen to be part of a global database,
// since nothing promises that its regions differ in server_id. The table has a row for
// each region, from Aurora MySQL 3.04 on.
func requireOneRegion(query mysqlrole.Query, settings map[string]string, a *remote.Audit) error {
	if settings["aurora_version"] == "" {
		return nil
	}
	regions, err := query("SELECT aws_region FROM information_schema.aurora_global_db_status")
	if len(regions) > 1 {
		return a.Unsafe("the cluster is part of an Aurora Global Database, whose other regions lag and may take over unseen by firn",
			"use a cluster in one region")
	}
	if err != nil {
		a.Unknown(checkup.Failover, "this user cannot see whether the cluster is part of an Aurora Global Database ("+err.Error()+")",
			"make sure that it is not, since a failover to another region can repeat IDs")
	}
	return unanswered(err)
}

// unanswered returns err unless it is the server's own answer.
func unanswered(err error) error {
	if _, answered := errors.AsType[*mysql.MySQLError](err); answered {
		return nil
	}
	return err
}
