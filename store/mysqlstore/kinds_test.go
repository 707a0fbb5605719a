package mysqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
)

// A standIn is a connector to a real server, whose queries go through a function first.
type standIn struct {
	driver.Connector
	query func(statement string, on queryFunc) (driver.Rows, error)
}

type queryFunc func(statement string) (driver.Rows, error)

type standInConn struct {
	driver.Conn
	of standIn
}

func (s standIn) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := s.Connector.Connect(ctx)
	return standInConn{conn, s}, err
}

func (c standInConn) QueryContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Rows, error) {
	return c.of.query(statement, func(statement string) (driver.Rows, error) {
		return c.Conn.(driver.QueryerContext).QueryContext(ctx, statement, args)
	})
}

func connector(t *testing.T, server *testserver.Server) driver.Connector {
	t.Helper()
	c, err := mysql.MySQLDriver{}.OpenConnector("firn@tcp(" + server.Addr() + ")/firn")
	trial.Must(t, err)
	return c
}

func storeOn(t *testing.T, c driver.Connector, opts Options) *Store {
	t.Helper()
	db := sql.OpenDB(c)
	t.Cleanup(func() { db.Close() })
	s, err := New(db, opts)
	trial.Must(t, err)
	return s
}

func finds(t *testing.T, s *Store, want string) bool {
	var report checkup.Report
	_ = s.Check(checkup.Into(t.Context(), &report))
	return strings.Contains(fmt.Sprint(report.Findings()), want)
}

func TestMySQLProxyThatReadsFromAReplica(t *testing.T) {
	t.Parallel()
	group := testserver.StartGroup(t, testserver.MySQL)
	replica := group.Replicas()[0]
	reader, err := connector(t, replica).Connect(t.Context())
	trial.Must(t, err)
	defer reader.Close()
	split := standIn{connector(t, group.Primary()), func(statement string, onPrimary queryFunc) (driver.Rows, error) {
		if strings.Contains(statement, "LAST_INSERT_ID()") || strings.Contains(statement, "?") {
			return onPrimary(statement)
		}
		return reader.(driver.QueryerContext).QueryContext(t.Context(), statement, nil)
	}}

	for readOnly, direct := range map[string]string{"ON": "read_only or innodb_read_only", "OFF": "is a replica"} {
		_, err := replica.Ask("SET GLOBAL read_only = " + readOnly)
		trial.Must(t, err)
		s := storeOn(t, split, Options{Unsafe: true})
		trial.Fails(t, s.Check(t.Context()), "MaxScale", "router_options=master")
		if !finds(t, s, "{unsafe failover a proxy") {
			t.Error("a check does not name the proxy")
		}
		trial.Fails(t, storeOn(t, connector(t, replica), Options{}).Check(t.Context()), direct)
	}
}

// withAuroraVersion has one more row than the server's list of variables.
type withAuroraVersion struct {
	driver.Rows
	told bool
}

func (r *withAuroraVersion) Next(row []driver.Value) error {
	if r.told {
		return r.Rows.Next(row)
	}
	r.told, row[0], row[1] = true, "aurora_version", "3.08.0"
	return nil
}

func TestAuroraMySQL(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.MySQL)
	const table = "information_schema.aurora_global_db_status"
	aurora := func(regions string, opts Options) *Store {
		return storeOn(t, standIn{connector(t, server), func(statement string, on queryFunc) (driver.Rows, error) {
			rows, err := on(strings.Replace(statement, table, regions, 1))
			if err == nil && strings.Contains(statement, "'aurora_version'") {
				rows = &withAuroraVersion{Rows: rows}
			}
			return rows, err
		}}, opts)
	}

	plain := aurora("(SELECT 'a' AS aws_region) r", Options{})
	if trial.Write(t, plain); finds(t, plain, "Global") {
		t.Error("a cluster in one region is taken for a global database")
	}
	unseen := aurora(table, Options{})
	if trial.Write(t, unseen); !finds(t, unseen, "{unknown failover this user cannot see whether the cluster") {
		t.Error("a check does not say that the regions are hidden")
	}
	const two = "(SELECT 'a' AS aws_region UNION SELECT 'b') r"
	trial.Fails(t, aurora(two, Options{}).Check(t.Context()), "Aurora Global Database", "unsafe=true")
	trial.Write(t, aurora(two, Options{Unsafe: true}))
}
