package mysqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"

	"github.com/go-sql-driver/mysql"

	"github.com/firn-id/firn/store/internal/sqlkv"
)

const (
	// The session's time zone, and so its ambiguous hours, play no part.
	micros     = `TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6))`
	clockQuery = `SELECT ` + micros

	// fitness is a sqlkv.Fitness. read_only does not stop an administrator's writes.
	fitness = `CASE WHEN CONCAT(@@read_only) NOT IN ('0', 'OFF') OR @@innodb_read_only THEN 1 WHEN NOT @@autocommit THEN 2 ELSE 0 END`

	// A plain BLOB is one byte too small.
	schema    = "CREATE TABLE IF NOT EXISTS `{table}` (k VARBINARY(200) PRIMARY KEY, v MEDIUMBLOB NOT NULL) ENGINE=InnoDB"
	listRange = "SELECT k, v FROM `{table}` WHERE k >= ? AND k < ?"
	insert    = "INSERT INTO `{table}` (k, v) VALUES (?, ?)"
)

var dialect = sqlkv.Dialect{
	Schema: schema,
	Load:   "SELECT " + fitness + ", (SELECT v FROM `{table}` WHERE k = ?)",
	List:   listRange,
	Insert: insert,
	Update: "UPDATE `{table}` SET v = ? WHERE k = ? AND v = ?",
	// Servers that replicate from one another must differ in server_id. It is not
	// tested within the write: a replica of statements would then skip that write.
	History: &sqlkv.History{
		Fitness: fitness, Name: "@@server_id", Micros: micros, Progress: progress,
		Row: "(SELECT v FROM `{table}` WHERE k = {key})", Param: "?",
		MayInherit: mayInherit,
		Replicas:   replicas,
		Role:       roleOfWriter,
		Reveal: "firn cannot see how far a replica has come; list every replica in the store's URL (on MySQL, with gtid_mode=ON), " +
			"or make a lone one semi-synchronous. That MySQL has one or none, firn sees only with REPLICATION SLAVE",
	},
	CountsChanges: true,
	Classify:      classify,
	Inspect:       inspect,
	BeforeWrite:   requireFitness,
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
	case 1142, 1143: // on the table, on a column
		return sqlkv.Denied
	case 1290, 1836: // read_only, innodb_read_only
		return sqlkv.ReadOnly
	}
	return sqlkv.Unknown
}

// requireFitness asks before every write, since any one session of the caller's
// pool may have been changed, or lead to another server.
func requireFitness(ctx context.Context, conn *sql.Conn) (func(), error) {
	var answer sqlkv.Fitness
	err := conn.QueryRowContext(ctx, "SELECT "+fitness).Scan(&answer)
	return nil, cmp.Or(err, answer.Err())
}
