package mysqlstore

import (
	"errors"

	"github.com/go-sql-driver/mysql"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/mysqlrole"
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
	if _, answered := errors.AsType[*mysql.MySQLError](err); answered {
		return nil
	}
	return err
}
