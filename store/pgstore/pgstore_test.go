package pgstore_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/pgstore"
	"github.com/firn-id/firn/store/storetest"
)

func connect(t *testing.T, url string) (*sql.DB, *pgstore.Store) {
	t.Helper()
	db, err := sql.Open("pgx", url)
	trial.Must(t, err)
	t.Cleanup(func() { db.Close() })
	s, err := pgstore.New(db, pgstore.Options{})
	trial.Must(t, err)
	return db, s
}

func run(t *testing.T, db *sql.DB, statement string) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement)
	trial.Must(t, err)
}

func TestSerializableSessions(t *testing.T) {
	server := testserver.Start(t, testserver.Postgres)
	storetest.Run(t, func(t *testing.T) firn.Store {
		db, s := connect(t, server.URL()+"?default_transaction_isolation=serializable")
		db.SetMaxIdleConns(8)
		run(t, db, "DROP TABLE IF EXISTS firn_records")
		return s
	})
}

// With these settings an ordinary commit stays in memory for seconds.
func TestWritesAreSynchronousWhereOthersAreNot(t *testing.T) {
	server := testserver.StartWith(t, testserver.Postgres, testserver.Options{
		Settings: []string{"--synchronous_commit=off", "--wal_writer_delay=10s", "--bgwriter_delay=10s"},
	})
	db, s := connect(t, server.URL())
	db.SetMaxOpenConns(1)
	trial.SurvivesKill(t, s, server)

	trial.Write(t, s)
	var setting string
	if err := db.QueryRow("SHOW synchronous_commit").Scan(&setting); setting != "off" {
		t.Errorf("the caller's session now has synchronous_commit=%s, %v", setting, err)
	}
}

// The settings are those of docs/stores.md.
func TestAStandbyIsSynchronousForFirnAlone(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("waits for time-outs")
	}
	group := testserver.StartGroup(t, testserver.Postgres)
	_, err := group.Primary().Ask("ALTER SYSTEM SET synchronous_commit = local",
		"ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (*)'", "SELECT pg_reload_conf()")
	trial.Must(t, err)
	db, s := connect(t, group.Primary().URL())
	trial.Eventually(t, func(ctx context.Context) error {
		return db.QueryRowContext(ctx, "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'quorum'").Scan(new(int))
	})
	old := trial.Write(t, s)

	trial.Must(t, group.Cut())
	run(t, db, "CREATE TABLE orders (id bigint); INSERT INTO orders VALUES (1); DELETE FROM firn_records WHERE k = '.history'")
	trial.Must(t, s.Check(t.Context())) // whose stamp waits for the standby
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if ok, err := s.CompareAndSwap(ctx, "k", old, []byte("alone")); ok || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("without the standby, a swap = %v, %v", ok, err)
	}
}

func TestSetUpByAnAdministrator(t *testing.T) {
	server := testserver.Start(t, testserver.Postgres)
	admin, _ := connect(t, server.URL())
	run(t, admin, "CREATE ROLE app LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	proxy := testserver.NewProxy(t, server)
	_, s := connect(t, strings.Replace(proxy.URL(), "firn@", "app@", 1))

	err := s.Check(t.Context())
	trial.Fails(t, err, "permission denied", "run CREATE TABLE")
	_, advice, _ := strings.Cut(err.Error(), "run ")
	statement, _, _ := strings.Cut(advice, ";")
	run(t, admin, statement+"; GRANT SELECT, INSERT, UPDATE ON firn_records TO app")
	trial.LostReply(t, s, proxy)

	run(t, admin, `INSERT INTO firn_records VALUES ('empty', '')`)
	_, err = s.Load(t.Context(), "empty")
	trial.Fails(t, err, "empty is empty")

	run(t, admin, "ALTER TABLE firn_records SET UNLOGGED")
	trial.Fails(t, s.Check(t.Context()), "SET LOGGED")
}

func TestRolesWithTheirOwnSchemasGetNoTableEach(t *testing.T) {
	server := testserver.Start(t, testserver.Postgres)
	admin, _ := connect(t, server.URL())
	run(t, admin, "CREATE ROLE a LOGIN; CREATE SCHEMA AUTHORIZATION a; CREATE ROLE b LOGIN; CREATE SCHEMA AUTHORIZATION b")
	as := func(role string) string { return strings.Replace(server.URL(), "firn@", role+"@", 1) }
	_, a := connect(t, as("a"))
	trial.Write(t, a)
	_, b := connect(t, as("b"))
	trial.Fails(t, b.Check(t.Context()), "search_path=a")

	run(t, admin, "GRANT USAGE ON SCHEMA a TO b; GRANT SELECT, INSERT, UPDATE ON a.firn_records TO b")
	_, b = connect(t, as("b")+"?search_path=a")
	if found, err := b.List(t.Context(), ""); len(found) == 0 {
		t.Errorf("b does not see a's records: %v", err)
	}
}

func TestStandbyIsRefused(t *testing.T) {
	server := testserver.Start(t, testserver.Postgres)
	db, s := connect(t, server.URL())
	var data string
	trial.Must(t, db.QueryRow("SHOW data_directory").Scan(&data))
	run(t, db, "COPY (SELECT) TO '"+data+"/standby.signal'")
	db.SetMaxIdleConns(0)
	server.Kill()
	trial.Must(t, server.Restart())
	trial.Fails(t, s.Check(t.Context()), "connect to the primary")
}

func TestHiddenTimelineIsRefused(t *testing.T) {
	server := testserver.Start(t, testserver.Postgres)
	admin, owner := connect(t, server.URL())
	trial.Must(t, owner.Check(t.Context()))
	run(t, admin, `CREATE ROLE app LOGIN; GRANT SELECT, INSERT, UPDATE ON firn_records TO app;
		REVOKE EXECUTE ON FUNCTION pg_walfile_name FROM PUBLIC`)
	db, s := connect(t, strings.Replace(server.URL(), "firn@", "app@", 1))
	claim := func(s *pgstore.Store, key string) error {
		_, err := s.CompareAndSwap(s.WithClaim(t.Context(), 0), key, nil, []byte("v"))
		return err
	}
	trial.Fails(t, claim(s, "denied"), "grant it EXECUTE", "unsafe=true")
	unsafe, err := pgstore.New(db, pgstore.Options{Unsafe: true})
	trial.Must(t, err)
	trial.Must(t, claim(unsafe, "accepted"))
	run(t, admin, "CREATE FUNCTION aurora_version() RETURNS text AS 'SELECT 1::text' LANGUAGE sql")
	trial.Must(t, claim(s, "aurora"))
}

// A claim's statement returns its row before it commits.
func TestAClaimWhoseCommitFailsIsAnError(t *testing.T) {
	db, s := connect(t, testserver.Start(t, testserver.Postgres).URL())
	old := trial.Write(t, s)
	run(t, db, `CREATE FUNCTION refuse() RETURNS trigger AS $$ BEGIN RAISE 'no commit'; END $$ LANGUAGE plpgsql;
		CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON firn_records INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION refuse()`)
	_, err := s.CompareAndSwap(s.WithClaim(t.Context(), 0), "k", old, []byte("doomed"))
	trial.Fails(t, err, "no commit")
}
