package store_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/mysqlstore"
)

func TestMySQLReplicaThatTakesWrites(t *testing.T) {
	t.Parallel()
	group := testserver.StartGroup(t, testserver.MySQL)
	primary, replica := group.Primary(), group.Replicas()[0]
	trial.Write(t, open(t, primary.URL()))
	ask(t, primary, "CREATE USER app@'127.0.0.1'", "GRANT SELECT, INSERT, UPDATE ON firn.* TO app@'127.0.0.1'")
	trial.Must(t, group.Sync())
	checkFinds(t, group.URL(), "ok failover every replica ("+replica.Addr()+")")
	checkFinds(t, primary.URL(), "unknown failover list every replica")

	ask(t, replica, "SET GLOBAL read_only = OFF")
	openRefuses(t, replica.URL()+"?unsafe=true", "is a replica", "RESET REPLICA ALL")
	checkFinds(t, replica.URL(), "unsafe failover is a replica")
	checkFinds(t, group.URL(), "unsafe failover several hosts")
	trial.Write(t, open(t, group.URL())) // which names the replica first
	if !testserver.MySQLProper() {       // which hides its sources from this user
		openRefuses(t, asApp(replica.URL()), "is a replica")
	}

	filter := func(databases string) {
		change := "SET GLOBAL replicate_do_db = '" + databases + "'"
		if testserver.MySQLProper() {
			change = "CHANGE REPLICATION FILTER REPLICATE_DO_DB = (" + databases + ")"
		}
		ask(t, replica, "STOP REPLICA", change, "START REPLICA")
	}
	filter("orders")
	trial.Write(t, open(t, replica.URL()+"?table=its_own")) // it is this database's primary
	filter("orders,firn")
	openRefuses(t, replica.URL(), "is a replica")

	proxy := testserver.NewProxy(t, primary)
	both := primary.URLAt(proxy.Addr(), replica.Addr())
	seeing, blind := open(t, both), open(t, asApp(both))
	proxy.Set(testserver.Fault{Silent: true})
	t.Run("ThePrimaryStalls", func(t *testing.T) {
		neverAnswers(t, seeing)
		neverAnswers(t, blind)
	})

	group.Crash()
	trial.Must(t, group.Promote())
	trial.Write(t, seeing)
}

// Not parallel, since it takes the default logger.
func TestMySQLUserWhoCannotSeeSources(t *testing.T) {
	group := testserver.StartGroup(t, testserver.MySQL)
	primary, replica := group.Primary(), group.Replicas()[0]
	ask(t, primary, "CREATE USER app@'127.0.0.1'", "GRANT SELECT, INSERT, UPDATE, CREATE ON firn.* TO app@'127.0.0.1'")
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	for _, table := range []string{"granted", "accepted", "stamped"} {
		trial.Write(t, open(t, asApp(primary.URL())+"?table="+table))
	}
	if !strings.Contains(logged.String(), "REPLICA MONITOR") {
		t.Errorf("a start on a primary with a replica names no grant: %q", &logged)
	}
	checkFinds(t, asApp(primary.URL()), "unknown privileges firn would refuse it: grant")

	pool := &steered{kind: testserver.MySQL, user: "app", route: []*testserver.Server{primary}}
	db := sql.OpenDB(pool)
	defer db.Close()
	db.SetMaxIdleConns(0)
	running, err := mysqlstore.New(db, mysqlstore.Options{})
	trial.Must(t, err)
	old := trial.Write(t, running)
	trial.Must(t, group.Sync())

	// Nor does a write of its own make it a primary.
	ask(t, replica, "STOP REPLICA", "SET GLOBAL read_only = OFF", "CREATE TABLE stray (n INT)")
	openRefuses(t, asApp(replica.URL()), "still a replica", "REPLICA MONITOR")
	checkFinds(t, asApp(replica.URL()), "unsafe failover REPLICA MONITOR")
	pool.steer(replica) // between two checks
	_, _ = running.Load(t.Context(), "k")
	_, err = running.Load(t.Context(), names.AboutKey)
	trial.Fails(t, err, "still a replica")
	_, err = running.CompareAndSwap(t.Context(), "k", old, []byte("doomed"))
	trial.Fails(t, err, "still a replica")

	group.Crash()
	trial.Must(t, group.Promote())
	inGrace := func(params string) {
		t.Helper()
		s := open(t, asApp(replica.URL())+params)
		_, err := s.CompareAndSwap(s.(firn.StoreClaimer).WithClaim(t.Context(), 0), "claim", nil, []byte("v"))
		trial.Fails(t, err, "has failed over")
	}
	open(t, replica.URL()+"?table=stamped") // by a user who sees that it is promoted
	inGrace("?table=stamped")
	inGrace("?table=accepted&unsafe=true")
	openRefuses(t, asApp(replica.URL())+"?table=granted", "REPLICA MONITOR")
	ask(t, replica, "GRANT "+testserver.SourcesPrivilege()+" ON *.* TO app@'127.0.0.1'")
	inGrace("?table=granted")
}

// neverAnswers makes three calls: the first may wait on a connection that was open, and
// the others have the time to try a second host.
func neverAnswers(t *testing.T, s firn.Store) {
	t.Helper()
	for _, limit := range []time.Duration{100, 1500, 500} {
		ctx, cancel := context.WithTimeout(t.Context(), limit*time.Millisecond)
		if _, err := s.Load(ctx, "k"); err == nil {
			t.Error("the store has fallen over to a second host that takes writes")
		}
		cancel()
	}
}

func TestMySQLSecondHost(t *testing.T) {
	t.Parallel()
	writer, other := testserver.Start(t, testserver.MySQL), testserver.Start(t, testserver.MySQL)
	trial.Write(t, open(t, other.URL()))

	t.Run("ThatTakesWritesToo", func(t *testing.T) {
		proxy := testserver.NewProxy(t, writer)
		s := open(t, writer.URLAt(proxy.Addr(), other.Addr())+"?unsafe=true")
		proxy.Set(testserver.Fault{Silent: true})
		neverAnswers(t, s)
		proxy.Set(testserver.Fault{})
		trial.Write(t, s)
	})
	t.Run("ThatFirnUsesToo", func(t *testing.T) {
		trial.Write(t, open(t, writer.URL()))
		s, err := store.OpenLazy(writer.URLAt(writer.Addr(), other.Addr()))
		trial.Must(t, err)
		defer s.Close()
		trial.Eventually(t, func(ctx context.Context) error { // a check hardly waits for another host
			if err := s.(remote.Checked).Check(ctx); !strings.Contains(fmt.Sprint(err), "list only one primary") {
				return fmt.Errorf("the check gives %v", err) //nolint:errorlint // it may be nil
			}
			return nil
		})
	})
	t.Run("ThatIsTheSameServer", func(t *testing.T) {
		proxy := testserver.NewProxy(t, writer)
		s := open(t, writer.URLAt(proxy.Addr(), writer.Addr()))
		proxy.Set(testserver.Fault{Silent: true})
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, _ = s.Load(ctx, "k") // which ends the open connection
		trial.Write(t, s)
	})
	t.Run("WithInnoDBReadOnly", func(t *testing.T) {
		trial.Must(t, other.RestartAsReader())
		openRefuses(t, other.URL(), "innodb_read_only")
		checkFinds(t, other.URL(), "unsafe failover innodb_read_only")
		trial.Write(t, open(t, writer.URLAt(other.Addr(), writer.Addr())))
	})
	t.Run("OwnCertificates", func(t *testing.T) {
		if !testserver.MySQLProper() {
			t.Skip("MariaDB makes none")
		}
		trusting := writer.URL() + "?tls_ca=" + url.QueryEscape(writer.OwnAuthority())
		openRefuses(t, trusting, "certificate")
		trial.Write(t, open(t, trusting+"&tls_verify=chain"))
		openRefuses(t, writer.URL()+"?tls_verify=chain&tls_ca="+url.QueryEscape(other.OwnAuthority()), "unknown authority")
	})
}

func TestMySQLServersThatCopyEachOther(t *testing.T) {
	if t.Parallel(); testserver.MySQLProper() {
		t.Skip("written in MariaDB's dialect")
	}
	group := testserver.StartGroup(t, testserver.MySQL)
	active, passive := group.Primary(), group.Replicas()[0]
	trial.Write(t, open(t, active.URL()))
	ask(t, active, "CREATE USER app@'127.0.0.1'", "GRANT SELECT, INSERT, UPDATE ON firn.* TO app@'127.0.0.1'")
	trial.Must(t, group.Sync())
	source, _ := url.Parse(passive.URL())
	ask(t, active, "SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos", "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = "+source.Port()+
		", MASTER_USER = '"+source.User.Username()+"', MASTER_USE_GTID = slave_pos", "START REPLICA")
	for tries := 0; ask(t, passive, "SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'Slaves_connected'") != "1"; tries++ {
		if tries == 500 {
			t.Fatal("the active server does not copy the passive one")
		}
	}

	ask(t, passive, "SET GLOBAL read_only = OFF") // to this user it looks like the middle of a chain
	checkFinds(t, asApp(passive.URL()), "unsafe failover whether the two copy each other")
	openRefuses(t, asApp(passive.URL()), "REPLICATION MASTER ADMIN")
	ask(t, passive, "SET sql_log_bin = 0", "GRANT REPLICA MONITOR, REPLICATION MASTER ADMIN ON *.* TO app@'127.0.0.1'")
	checkFinds(t, asApp(passive.URL()), "unknown failover set up to copy another")
	passive.Kill()
	trial.Write(t, open(t, asApp(active.URLAt(passive.Addr(), active.Addr()))))
}
