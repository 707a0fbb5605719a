package mysqlstore

import (
	"context"
	"database/sql"
	"errors"
	"strconv"

	"github.com/go-sql-driver/mysql"

	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

// The session's time zone, and so its ambiguous hours, play no part.
const clockQuery = `SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6))`

var dialect = sqlkv.Dialect{
	// A plain BLOB is one byte too small.
	Schema:        "CREATE TABLE IF NOT EXISTS `{table}` (k VARBINARY(200) PRIMARY KEY, v MEDIUMBLOB NOT NULL) ENGINE=InnoDB",
	Load:          "SELECT v FROM `{table}` WHERE k = ?",
	List:          "SELECT k, v FROM `{table}` WHERE k >= ? AND k < ?",
	Insert:        "INSERT INTO `{table}` (k, v) VALUES (?, ?)",
	Update:        "UPDATE `{table}` SET v = ? WHERE k = ? AND v = ?",
	CountsChanges: true,
	Classify:      classify,
	Inspect:       inspect,
	BeforeWrite:   requireAutocommit,
}

func classify(err error) sqlkv.Class {
	var coded *mysql.MySQLError
	if !errors.As(err, &coded) {
		return sqlkv.Unknown
	}
	switch coded.Number {
	case 1146:
		return sqlkv.NoTable
	case 1062:
		return sqlkv.Duplicate
	case 1213, 1020: // deadlock, row changed since the snapshot
		return sqlkv.Again
	case 1142:
		return sqlkv.Denied
	}
	return sqlkv.Unknown
}

const errNoAutocommit = remote.Refusal("the session has autocommit off, so its writes would be rolled back: add autocommit=1 to the DSN")

// requireAutocommit asks before every write, since any one session of the
// caller's pool may have been changed.
func requireAutocommit(ctx context.Context, conn *sql.Conn) (func(), error) {
	var on bool
	err := conn.QueryRowContext(ctx, "SELECT @@autocommit").Scan(&on)
	if err == nil && !on {
		err = errNoAutocommit
	}
	return nil, err
}

func inspect(ctx context.Context, t *sqlkv.Table) error {
	// SHOW, unlike SELECT, passes over the variables that a server lacks.
	rows, err := t.DB.QueryContext(ctx, `SHOW VARIABLES WHERE Variable_name IN ('autocommit', 'read_only',
		'innodb_flush_log_at_trx_commit', 'log_bin', 'sync_binlog', 'wsrep_on', 'wsrep_sync_wait')`)
	if err != nil {
		return err
	}
	defer rows.Close()
	settings := map[string]string{}
	for rows.Next() {
		var name, value string
		if err := rows.Scan(&name, &value); err != nil {
			return err
		}
		settings[name] = value
	}
	if err := rows.Err(); err != nil {
		return err
	}
	if err := judge(settings, t.Unsafe); err != nil || t.Unsafe {
		return err
	}

	var engine string
	err = t.DB.QueryRowContext(ctx, `SELECT COALESCE(MAX(engine), 'InnoDB') FROM information_schema.tables
		WHERE table_schema = DATABASE() AND table_name = ?`, t.Name).Scan(&engine)
	if err == nil && engine != "InnoDB" {
		return remote.Unsafe("the table's engine is "+engine, "run ALTER TABLE "+t.Name+" ENGINE=InnoDB")
	}
	return err
}

func judge(settings map[string]string, unsafe bool) error {
	const waitBeforeReadsAndUpdates = 3
	syncWait, _ := strconv.Atoi(settings["wsrep_sync_wait"])
	flush := settings["innodb_flush_log_at_trx_commit"]
	switch {
	case settings["autocommit"] == "OFF":
		return errNoAutocommit
	case settings["read_only"] != "OFF" && settings["read_only"] != "":
		return remote.Refusal("the server has read_only on, as a replica does: connect to the primary")
	case settings["wsrep_on"] == "ON" && syncWait&waitBeforeReadsAndUpdates != waitBeforeReadsAndUpdates:
		return remote.Refusal("this Galera node may read stale rows: add wsrep_sync_wait=3 to the URL or DSN")
	case unsafe:
		return nil
	case flush != "1" && flush != "3":
		return remote.Unsafe("the server has innodb_flush_log_at_trx_commit="+flush, "set it to 1")
	case settings["log_bin"] == "ON" && settings["sync_binlog"] != "1":
		return remote.Unsafe("the server has a binary log and sync_binlog="+settings["sync_binlog"], "set it to 1")
	}
	return nil
}
