package mysqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"strings"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/mysqlrole"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/storetest"
)

func connect(t *testing.T, user, addr, params string) (*sql.DB, *Store) {
	t.Helper()
	db, err := sql.Open("mysql", user+"@tcp("+addr+")/firn?"+params)
	trial.Must(t, err)
	t.Cleanup(func() { db.Close() })
	s, err := New(db, Options{})
	trial.Must(t, err)
	return db, s
}

func TestCallersPool(t *testing.T) {
	server := testserver.Start(t, testserver.MySQL)
	admin, _ := connect(t, "firn", server.Addr(), "multiStatements=true")
	run := func(t *testing.T, statements string) {
		t.Helper()
		_, err := admin.ExecContext(t.Context(), statements)
		trial.Must(t, err)
	}

	t.Run("OddSessions", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) firn.Store {
			run(t, "DROP TABLE IF EXISTS firn_records")
			_, s := connect(t, "firn", server.Addr(), "clientFoundRows=true&sql_mode=''&time_zone='%2B08:00'")
			return s
		})
	})
	t.Run("AutocommitTurnedOffLater", func(t *testing.T) {
		db, s := connect(t, "firn", server.Addr(), "")
		db.SetMaxOpenConns(1)
		old := trial.Write(t, s)
		_, err := db.Exec("SET autocommit = 0")
		trial.Must(t, err)
		_, err = s.CompareAndSwap(t.Context(), "k", old, []byte("doomed"))
		trial.Fails(t, err, "autocommit=1")
		trial.Fails(t, s.Check(t.Context()), "autocommit=1")
	})
	t.Run("SetUpByAnAdministrator", func(t *testing.T) {
		run(t, "DROP TABLE firn_records; CREATE USER app@'127.0.0.1'; GRANT SELECT, INSERT, UPDATE ON firn.* TO app@'127.0.0.1'")
		proxy := testserver.NewProxy(t, server)
		_, s := connect(t, "app", proxy.Addr(), "")
		err := s.Check(t.Context())
		trial.Fails(t, err, "denied", "run CREATE TABLE")
		_, advice, _ := strings.Cut(err.Error(), "run ")
		statement, _, _ := strings.Cut(advice, ";")
		run(t, statement)
		trial.LostReply(t, s, proxy)

		run(t, "ALTER TABLE firn_records ENGINE=MyISAM")
		trial.Fails(t, s.Check(t.Context()), "ENGINE=InnoDB")
	})
	t.Run("DemotedBetweenTwoChecks", func(t *testing.T) {
		run(t, "DROP TABLE firn_records")
		_, reader := connect(t, "firn", server.Addr(), "")
		_, writer := connect(t, "firn", server.Addr(), "") // whom read_only does not stop
		trial.Write(t, reader)
		old := trial.Write(t, writer)
		run(t, "SET GLOBAL read_only = 1")
		_, err := reader.Load(t.Context(), "k")
		trial.Fails(t, err, "connect to the primary")
		_, err = writer.CompareAndSwap(t.Context(), "k", old, []byte("doomed"))
		trial.Fails(t, err, "connect to the primary")
		trial.Fails(t, writer.Check(t.Context()), "connect to the primary")
	})
}

// judged is a backend that has only a check.
type judged struct {
	firn.Store
	check func(*remote.Audit) error
}

func (j judged) Check(_ context.Context, a *remote.Audit) error { return j.check(a) }

func TestJudge(t *testing.T) {
	for changes, want := range map[string]string{
		"innodb_flush_log_at_trx_commit=3": "",
		"innodb_flush_log_at_trx_commit=0": "innodb_flush_log_at_trx_commit=0",
		"sync_binlog=0":                    "",
		"log_bin=ON sync_binlog=1":         "",
		"log_bin=ON sync_binlog=100":       "sync_binlog=100",
		"wsrep_on=ON wsrep_sync_wait=1":    "wsrep_sync_wait=3",
		"wsrep_on=ON wsrep_sync_wait=7":    "",
	} {
		settings := map[string]string{"innodb_flush_log_at_trx_commit": "1"}
		for _, change := range strings.Fields(changes) {
			name, value, _ := strings.Cut(change, "=")
			settings[name] = value
		}
		var rows []map[string]string
		for name, value := range settings {
			rows = append(rows, map[string]string{"variable_name": name, "value": value})
		}
		query := func(string) ([]map[string]string, error) { return rows, nil }
		s := remote.New("", judged{check: func(a *remote.Audit) error { return cmp.Or(judge(settings, a), requireDurability(query, "t", a)) }}, false)
		if err := s.Check(t.Context()); want != "" {
			trial.Fails(t, err, want)
		} else if err != nil {
			t.Errorf("%s: %v", changes, err)
		}
	}
}

func TestSeveralPrimaries(t *testing.T) {
	for setting, want := range map[string]bool{
		"wsrep_on=ON": true, "group_replication_single_primary_mode=OFF": true,
		"wsrep_on=OFF": false, "group_replication_single_primary_mode=ON": false,
	} {
		name, value, _ := strings.Cut(setting, "=")
		if got := mysqlrole.SeveralPrimaries(map[string]string{name: value}); got != want {
			t.Errorf("%s: got %v", setting, got)
		}
	}
}
