package store_test

import (
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/trial"
)

// checkFinds checks the store at url. Each want is "verdict topic part", with a part of
// a finding or its remedy. No other finding may be unsafe.
func checkFinds(t *testing.T, url string, wants ...string) {
	t.Helper()
	var report checkup.Report
	s, err := store.Open(checkup.Into(t.Context(), &report), url)
	if err == nil {
		s.Close()
	} else if !slices.ContainsFunc(wants, func(want string) bool { return strings.HasPrefix(want, "unsafe") }) {
		t.Errorf("the check fails: %v", err)
	}
	is := func(f checkup.Finding, want string) bool {
		part, ok := strings.CutPrefix(want, fmt.Sprint(f.Verdict, " ", f.Topic, " "))
		return ok && strings.Contains(f.Text+": "+f.Remedy, part)
	}
	found := report.Findings()
	for _, want := range wants {
		if !slices.ContainsFunc(found, func(f checkup.Finding) bool { return is(f, want) }) {
			t.Errorf("no finding is %q: %q, %v", want, found, err)
		}
	}
	for _, f := range found {
		if f.Verdict == checkup.Unsafe && !slices.ContainsFunc(wants, func(want string) bool { return is(f, want) }) {
			t.Errorf("a finding too many: %q", f)
		}
		if f.Verdict != checkup.OK && f.Remedy == "" {
			t.Errorf("no remedy: %q", f)
		}
	}
}

// openRefuses wants Open to fail with all the parts.
func openRefuses(t *testing.T, url string, parts ...string) {
	t.Helper()
	s, err := store.Open(t.Context(), url)
	if err == nil {
		s.Close()
	}
	trial.Fails(t, err, parts...)
}

// asApp returns a SQL server's URL for the user app.
func asApp(url string) string { return strings.Replace(url, "firn@", "app@", 1) }

// warnsOnceOf wants a store with unsafe=true to log each setting once, however often it
// checks. It takes over the process's log, so its test must not be parallel.
func warnsOnceOf(t *testing.T, url string, settings ...string) {
	t.Helper()
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged) // where slog's default logger writes
	s := open(t, testserver.WithParam(url, "unsafe=true"))
	trial.Must(t, s.(remote.Checked).Check(t.Context()))
	trial.Write(t, s)
	for _, setting := range settings {
		if strings.Count(logged.String(), setting) != 1 || strings.Count(logged.String(), "WARN") != len(settings) {
			t.Errorf("want one warning of %s, got %q", setting, logged.String())
		}
	}
}

func TestFindingsOnOnePostgres(t *testing.T) {
	server := testserver.Start(t, testserver.Postgres)
	url := server.URL()
	checkFinds(t, url, "ok durability fsync=on", "ok failover no replica", "ok privileges may create", "ok privileges timeline")

	ask(t, server, "CREATE ROLE app LOGIN", "REVOKE CREATE ON SCHEMA public FROM PUBLIC", "CREATE SCHEMA closed")
	checkFinds(t, asApp(url), "unsafe privileges CREATE TABLE")
	checkFinds(t, asApp(url)+"?table=closed.ids", "unsafe privileges USAGE", "ok durability fsync=on", "ok failover no replica")
	open(t, url)
	checkFinds(t, asApp(url), "unsafe privileges SELECT, INSERT, UPDATE", "ok durability fsync=on")
	ask(t, server, "GRANT SELECT, INSERT ON firn_records TO app")
	checkFinds(t, asApp(url), "unsafe privileges lacks UPDATE")
	ask(t, server, "GRANT UPDATE ON firn_records TO app", "REVOKE EXECUTE ON FUNCTION pg_walfile_name FROM PUBLIC")
	checkFinds(t, asApp(url), "ok privileges may select", "unsafe failover EXECUTE")
	checkFinds(t, url+"?search_path=closed", "unsafe privileges table=public.firn_records")
	checkFinds(t, url+"?default_transaction_read_only=on", "unsafe privileges default_transaction_read_only")

	set := func(setting string) {
		ask(t, server, "ALTER SYSTEM SET "+setting)
		server.Kill()
		trial.Must(t, server.Restart())
	}
	ask(t, server, "ALTER TABLE firn_records SET UNLOGGED")
	set("fsync = off")
	warnsOnceOf(t, url, "fsync=off", "SET LOGGED")
	set("synchronous_standby_names = '*'")
	checkFinds(t, url, "unsafe durability fsync=on", "unsafe durability SET LOGGED", "unsafe failover synchronous_standby_names")
}

func TestFindingsOnOneMySQL(t *testing.T) {
	server := testserver.StartWith(t, testserver.MySQL, testserver.Options{Settings: []string{"--log-bin=binlog", "--sync-binlog=1"}})
	url := server.URL()
	checkFinds(t, url, "ok durability innodb_flush_log_at_trx_commit=1", "ok failover no replica", "ok privileges may create")

	ask(t, server, "CREATE USER app@'127.0.0.1'", "GRANT SELECT ON firn.* TO app@'127.0.0.1'")
	checkFinds(t, asApp(url), "unsafe privileges CREATE TABLE")
	if tables := ask(t, server, "SHOW TABLES"); tables != "" {
		t.Errorf("a check has created %s", tables)
	}
	open(t, url)
	checkFinds(t, asApp(url), "unsafe privileges lacks INSERT, UPDATE")
	ask(t, server, "GRANT INSERT, UPDATE ON firn.firn_records TO app@'127.0.0.1'")
	checkFinds(t, asApp(url), "ok privileges may select", "unknown privileges REPLICATION CLIENT")

	ask(t, server, "SET GLOBAL innodb_flush_log_at_trx_commit = 2", "SET GLOBAL sync_binlog = 0", "ALTER TABLE firn_records ENGINE=MyISAM")
	warnsOnceOf(t, url, "innodb_flush_log_at_trx_commit=2", "sync_binlog=0", "ENGINE=InnoDB")
	ask(t, server, "SET GLOBAL read_only = ON")
	checkFinds(t, url, "unsafe durability innodb_flush_log_at_trx_commit=1", "unsafe durability sync_binlog=1",
		"unsafe durability ENGINE=InnoDB", "unsafe failover read_only")
}
