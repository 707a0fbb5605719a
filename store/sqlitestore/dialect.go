package sqlitestore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
	"github.com/firn-id/firn/store/internal/volume"
)

var dialect = sqlkv.Dialect{
	// Text never equals a blob, so a row repaired with a text key would read as
	// absent. STRICT refuses such a row.
	Schema:      `CREATE TABLE IF NOT EXISTS "{table}" (k BLOB PRIMARY KEY, v BLOB NOT NULL) STRICT, WITHOUT ROWID`,
	Load:        `SELECT 0, (SELECT v FROM "{table}" WHERE k = ?)`,
	List:        `SELECT k, v FROM "{table}" WHERE k >= ? AND k < ?`,
	Insert:      `INSERT INTO "{table}" (k, v) VALUES (?, ?) ON CONFLICT (k) DO NOTHING`,
	Update:      `UPDATE "{table}" SET v = ? WHERE k = ? AND v = ?`,
	Classify:    classify,
	Inspect:     inspect,
	BeforeWrite: syncFully,
}

func classify(err error) sqlkv.Class {
	const busy, locked = 5, 6
	var coded interface{ Code() int }
	switch {
	case strings.Contains(err.Error(), "no such table"): // has no code of its own
		return sqlkv.NoTable
	case errors.As(err, &coded) && (coded.Code()&0xff == busy || coded.Code()&0xff == locked):
		return sqlkv.Again
	}
	return sqlkv.Unknown
}

func inspect(ctx context.Context, conn *sql.Conn, t *sqlkv.Table, a *remote.Audit) (none sqlkv.Findings, err error) {
	var file, journal string
	err = conn.QueryRowContext(ctx, `SELECT file, journal_mode FROM pragma_database_list, pragma_journal_mode WHERE name = 'main'`).
		Scan(&file, &journal)
	switch {
	case err != nil:
		return none, err
	case file == "":
		a.Risk(checkup.Durability, "the database is temporary or in memory", "name a file")
		return none, nil
	case journal == "off" || journal == "memory":
		a.Risk(checkup.Durability, "the database has journal_mode="+journal, "use delete or wal")
		return none, nil
	}
	if report, _ := checkup.Of(ctx); report != nil {
		volume.Survey(report, file)
	} else {
		volume.Warn(file)
	}
	return none, nil
}

// syncFully makes one write survive a power cut, in either journal mode and on
// macOS, and then gives the connection its own pragmas back.
func syncFully(ctx context.Context, conn *sql.Conn) (restore func(), err error) {
	const extra = 3
	set := func(ctx context.Context, synchronous, fullfsync int) error {
		_, err := conn.ExecContext(ctx, fmt.Sprintf("PRAGMA synchronous = %d; PRAGMA fullfsync = %d", synchronous, fullfsync))
		return err
	}
	var synchronous, fullfsync int
	if err := conn.QueryRowContext(ctx, "PRAGMA synchronous").Scan(&synchronous); err != nil {
		return nil, err
	}
	if err := conn.QueryRowContext(ctx, "PRAGMA fullfsync").Scan(&fullfsync); err != nil {
		return nil, err
	}
	if synchronous == extra && fullfsync == 1 {
		return nil, nil
	}
	// If restoring fails, the connection is merely slower than it was.
	return func() { _ = set(context.WithoutCancel(ctx), synchronous, fullfsync) }, set(ctx, extra, 1)
}
