package pgstore

import (
	"context"
	"database/sql"
	"strings"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

// requirePostgres refuses databases that speak PostgreSQL's protocol but keep their data
// in another way, so that its settings and its timeline say nothing about them. It has a
// statement of its own, since they may fail any other.
func requirePostgres(ctx context.Context, conn *sql.Conn, a *remote.Audit) error {
	var version, name string
	switch err := conn.QueryRowContext(ctx, `SELECT version()`).Scan(&version); {
	case err != nil && classify(err) != sqlkv.Denied:
		return err
	case strings.HasPrefix(version, "CockroachDB"):
		name = "CockroachDB"
	case strings.Contains(version, "-YB-"):
		name = "YugabyteDB"
	default:
		return nil
	}
	return sqlkv.Refuse(a, checkup.Durability,
		remote.Refusal("the server is "+name+", of which firn cannot tell whether it keeps every write: use PostgreSQL itself, or another store"))
}

// requireOneRegion refuses an Aurora cluster that is seen to be part of a global database.
// The function has a row for each region; a plain cluster may lack it or reject the call.
func requireOneRegion(ctx context.Context, conn *sql.Conn, a *remote.Audit) error {
	var regions int
	err := conn.QueryRowContext(ctx, `SELECT count(*) FROM aurora_global_db_status()`).Scan(&regions)
	switch code := sqlState(err); {
	case regions > 1:
		a.Risk(checkup.Durability, "the cluster is part of an Aurora Global Database, whose other regions lag and take over unseen by firn",
			"use a cluster in one region")
		return nil
	case code == "", strings.HasPrefix(code, "53"), strings.HasPrefix(code, "57"): // short of resources, or interrupted
		return err
	}
	a.Unknown(checkup.Failover, "this role cannot see whether the cluster is part of an Aurora Global Database ("+err.Error()+")",
		"make sure that it is not, since a failover to another region can repeat IDs")
	return nil
}
