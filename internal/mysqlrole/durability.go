package mysqlrole

import (
	"cmp"

	"github.com/firn-id/firn/internal/checkup"
)

// Durability says whether the server can lose a write to a table, whose name must need no
// escaping. The table may be missing.
func (q Query) Durability(table string) ([]checkup.Finding, error) {
	v, err := q.Variables("VARIABLES", "innodb_flush_log_at_trx_commit", "log_bin", "sync_binlog", "aurora_version")
	if err != nil {
		return nil, err
	}
	var found checkup.Report
	unsafe := func(finding, remedy string) { found.Add(checkup.Unsafe, checkup.Durability, finding, remedy) }
	if flush := v["innodb_flush_log_at_trx_commit"]; flush != "1" && flush != "3" {
		unsafe("the server has innodb_flush_log_at_trx_commit="+flush, "set innodb_flush_log_at_trx_commit=1")
	} else {
		found.Add(checkup.OK, checkup.Durability, "InnoDB syncs its log at each commit (innodb_flush_log_at_trx_commit="+flush+")", "")
	}
	if v["log_bin"] == "ON" && v["sync_binlog"] != "1" {
		unsafe("the server has a binary log and sync_binlog="+v["sync_binlog"], "set sync_binlog=1")
	}
	tables, err := q("SELECT engine FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = '" + table + "'")
	for _, row := range tables {
		if engine := cmp.Or(row["engine"], "InnoDB"); engine != "InnoDB" { // a view has none
			unsafe("the table's engine is "+engine, "run ALTER TABLE "+table+" ENGINE=InnoDB")
		}
	}
	if err != nil || v["aurora_version"] == "" {
		return found.Findings(), err
	}

	// Nothing promises that the regions of a global database differ in server_id.
	// The table has a row for each, from Aurora MySQL 3.04 on.
	regions, err := q("SELECT aws_region FROM information_schema.aurora_global_db_status")
	if len(regions) > 1 {
		unsafe("the cluster is part of an Aurora Global Database, whose other regions lag and may take over unseen by firn", "use a cluster in one region")
	} else if errorNumber(err) != "" {
		found.Add(checkup.Unknown, checkup.Failover, "this user cannot see whether the cluster is part of an Aurora Global Database ("+err.Error()+")",
			"make sure that it is not, since a failover to another region can repeat IDs")
		err = nil
	}
	return found.Findings(), err
}
