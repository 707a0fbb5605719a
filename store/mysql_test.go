package store_test

import (
	"context"
	"net/url"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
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
		s := open(t, writer.URLAt(proxy.Addr(), other.Addr()))
		proxy.Set(testserver.Fault{Silent: true})
		neverAnswers(t, s)
		proxy.Set(testserver.Fault{})
		trial.Write(t, s)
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
	checkFinds(t, asApp(passive.URL()), "unsafe failover on which firn last ran")
	passive.Kill()
	trial.Write(t, open(t, asApp(active.URLAt(passive.Addr(), active.Addr()))))
}
