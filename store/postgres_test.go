package store_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/storetest"
)

// eventuallyAnswers waits until a query gives want.
func eventuallyAnswers(t *testing.T, server *testserver.Server, query, want string) {
	t.Helper()
	trial.Eventually(t, func(context.Context) error {
		if got, err := server.Ask(query); got != want {
			return errors.Join(fmt.Errorf("%s gives %q, want %q", query, got, want), err)
		}
		return nil
	})
}

func TestPostgresLogicalSubscriber(t *testing.T) {
	t.Parallel()
	publisher := testserver.StartWith(t, testserver.Postgres, testserver.Options{Settings: []string{"--wal_level=logical"}})
	subscriber := testserver.Start(t, testserver.Postgres)
	old := trial.Write(t, open(t, publisher.URL()))
	early := open(t, subscriber.URL()) // whose check has passed
	ask(t, publisher, "CREATE PUBLICATION everything FOR ALL TABLES")
	ask(t, subscriber, "TRUNCATE firn_records", "CREATE ROLE app LOGIN", "GRANT SELECT, INSERT, UPDATE ON firn_records TO app",
		"CREATE SUBSCRIPTION moving CONNECTION '"+publisher.URL()+"' PUBLICATION everything")
	eventuallyAnswers(t, subscriber, "SELECT srsubstate IN ('s', 'r') FROM pg_subscription_rel", "t")

	_, err := claim(t.Context(), early, "k", old)
	trial.Fails(t, err, "logical subscriber")
	openRefuses(t, asApp(subscriber.URL())+"?unsafe=true", "logical subscriber", "DROP SUBSCRIPTION")
	checkFinds(t, subscriber.URL(), "unsafe failover logical subscriber")
	checkFinds(t, publisher.URL(), "unknown failover publication")
	trial.Write(t, open(t, subscriber.URL()+"?table=its_own"))

	ask(t, subscriber, "DROP SUBSCRIPTION moving")
	trial.Write(t, open(t, subscriber.URL()))
}

func TestPostgresWithAStandby(t *testing.T) {
	t.Parallel()
	group := testserver.StartGroup(t, testserver.Postgres)
	primary, standby := group.Primary(), group.Replicas()[0]

	_, first, _ := net.SplitHostPort(standby.Addr())
	_, second, _ := net.SplitHostPort(primary.Addr())
	trial.Write(t, open(t, "postgres://firn@/postgres?host=127.0.0.1,127.0.0.1&port="+first+","+second))

	ask(t, primary, "CREATE ROLE app LOGIN", "GRANT SELECT, INSERT, UPDATE ON firn_records TO app")
	trial.Must(t, group.Sync())
	checkFinds(t, standby.URL(), "unsafe failover standby", "ok durability fsync=on")
	checkFinds(t, asApp(primary.URL()), "unknown failover ranges are not confirmed", "unknown failover replication slot")
	ask(t, primary, "REVOKE EXECUTE ON FUNCTION pg_walfile_name FROM PUBLIC")
	checkFinds(t, asApp(primary.URL()), "unsafe failover EXECUTE")
	ask(t, primary, "ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()")
	eventuallyAnswers(t, primary, "SELECT sync_state FROM pg_stat_replication", "sync")
	checkFinds(t, primary.URL(), "ok failover ranges are confirmed")
}

func TestPostgresParameters(t *testing.T) {
	t.Parallel()
	url := testserver.Start(t, testserver.Postgres).URL()
	for _, param := range []string{"keepalives", "keepalives_idle", "hostaddr", "gssencmode", "load_balance_hosts"} {
		_, err := store.OpenLazy(url + "?" + param + "=1")
		trial.Fails(t, err, param, "connect_timeout")
		if !errors.Is(err, store.ErrBadURL) {
			t.Errorf("%s: %v is no bad URL", param, err)
		}
	}
	openRefuses(t, url+"?tabel=ids", "tabel", "takes table")
	openRefuses(t, url+"?table=nowhere.ids", "create the schema")
	trial.Write(t, open(t, url+"?application_name=app&tcp_user_timeout=5000&client_encoding=UTF8&search_path=nowhere,public"))
}

func TestBehindPgBouncer(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.Postgres)
	ask(t, server, "CREATE SCHEMA ids")
	strict := testserver.StartPgBouncer(t, server).URL()
	lax := testserver.StartPgBouncer(t, server, "ignore_startup_parameters = search_path,options").URL()

	openRefuses(t, strict+"?search_path=ids", "table=SCHEMA.")
	openRefuses(t, lax+"?search_path=ids", "table=SCHEMA.")
	openRefuses(t, lax+"?options=-csearch_path%3Dids", "table=SCHEMA.")
	want := trial.Write(t, open(t, server.URL()+"?search_path=ids"))
	pooled := open(t, strict+"?table=ids.firn_records")
	if got := trial.Load(t, pooled, "k"); string(got) != string(want) {
		t.Errorf("table=ids.firn_records has %q, want %q", got, want)
	}
	if ok, err := claim(t.Context(), pooled, "k", want); !ok {
		t.Errorf("a claim = false, %v", err)
	}
	checkFinds(t, strict+"?table=ids.firn_records", "ok privileges ids.firn_records", "ok durability fsync=on")
	if schemas := ask(t, server, "SELECT schemaname FROM pg_tables WHERE tablename = 'firn_records'"); schemas != "ids" {
		t.Errorf("the table is in %q", schemas)
	}
	trial.Write(t, open(t, lax+"?search_path=public&table=same_either_way"))

	// An earlier release has made its table where the pooler led it.
	want = trial.Write(t, open(t, lax+"?table=earlier"))
	if got := trial.Load(t, open(t, lax+"?search_path=ids&table=earlier"), "k"); string(got) != string(want) {
		t.Errorf("the table in use has %q, want %q", got, want)
	}
	open(t, server.URL()+"?table=ids.earlier")
	openRefuses(t, lax+"?search_path=ids&table=earlier", "two schemas")

	n := 0
	storetest.Run(t, func(t *testing.T) firn.Store {
		n++
		return open(t, fmt.Sprint(strict, "?table=ids.t", n))
	})
}
