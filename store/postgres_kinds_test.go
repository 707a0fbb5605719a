package store_test

import (
	"testing"

	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
)

// SQL functions stand in for those of the other databases.
func TestPostgresKinds(t *testing.T) {
	server := testserver.Start(t, testserver.Postgres)
	url := server.URL()
	open(t, url)
	ask(t, server, "CREATE ROLE app LOGIN", "GRANT SELECT, INSERT, UPDATE ON firn_records TO app")

	t.Run("Lookalikes", func(t *testing.T) {
		posing := url + "?search_path=public,pg_catalog"
		for name, version := range map[string]string{
			"CockroachDB": "CockroachDB CCL v24.3.0 (x86_64-pc-linux-gnu)",
			"YugabyteDB":  "PostgreSQL 15.12-YB-2.25.2.0-b0 on x86_64-pc-linux-gnu",
		} {
			ask(t, server, "CREATE OR REPLACE FUNCTION public.version() RETURNS text RETURN '"+version+"'",
				"CREATE OR REPLACE FUNCTION public.current_setting(text) RETURNS text RETURN pg_catalog.current_setting('no_' || $1)")
			openRefuses(t, posing+"&unsafe=true", name, "another store")
			checkFinds(t, posing, "unsafe durability "+name)
		}
		ask(t, server, "REVOKE EXECUTE ON FUNCTION pg_catalog.version FROM PUBLIC")
		trial.Write(t, open(t, asApp(url)))
	})
	t.Run("Aurora", func(t *testing.T) {
		status := func(body string) {
			ask(t, server, "CREATE OR REPLACE FUNCTION aurora_global_db_status() RETURNS SETOF int AS $$ BEGIN "+body+"; END $$ LANGUAGE plpgsql")
		}
		worksUnseen := func(url string) {
			trial.Write(t, open(t, url))
			checkFinds(t, url, "unknown failover Aurora Global Database")
		}
		ask(t, server, "CREATE FUNCTION aurora_version() RETURNS text RETURN '16.4.0'")
		worksUnseen(url)
		status("RAISE feature_not_supported")
		worksUnseen(url)
		status("RAISE query_canceled") // which is no answer
		openRefuses(t, url, "57014")

		status("RETURN NEXT 1")
		trial.Write(t, open(t, url))
		checkFinds(t, url, "ok failover share their storage")

		status("RETURN NEXT 1; RETURN NEXT 2")
		openRefuses(t, url, "Aurora Global Database", "unsafe=true")
		checkFinds(t, url, "unsafe durability Aurora Global Database")
		warnsOnceOf(t, url, "Aurora Global Database")
		ask(t, server, "REVOKE EXECUTE ON FUNCTION aurora_global_db_status FROM PUBLIC")
		worksUnseen(asApp(url))
	})
}
