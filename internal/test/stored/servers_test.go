package stored

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

func openURL(t *testing.T, url string) store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func nextInvoice(t *testing.T, s firn.Store, patience time.Duration) (int64, error) {
	set, err := segment.New(t.Context(), segment.Config{Store: s, Namespace: "orders", MaxWait: patience, Logger: quiet})
	check(t, err)
	defer set.Close()
	counter, err := set.Counter(t.Context(), "invoice")
	check(t, err)
	return counter.Next()
}

// goesOn wants the worker and the tag that TestRecord has used to go on where they stopped.
func goesOn(t *testing.T, s firn.Store) {
	r := readWorker(t, s, "orders", releasedWorker)
	cfg := configAt(t, s, releasedWorker, r.Until.Add(-time.Minute))
	cfg.MaxLead, cfg.MaxWait = 2*time.Minute, time.Minute
	if id, want := next(t, start(t, cfg)), idAt(r.Mark, releasedWorker); id != want {
		t.Errorf("the first ID is %d; want %d, at the mark", id, want)
	}
	if n, err := nextInvoice(t, s, time.Minute); n != 1004 || err != nil {
		t.Errorf("the tag gives %d, %v; want 1004", n, err)
	}
}

func TestASQLiteFileGoesOn(t *testing.T) {
	eachRelease(t, releases, func(t *testing.T, commit string) {
		goesOn(t, openURL(t, "sqlite:"+filepath.Join(copyOf(t, commit, "."), sqliteFile)))
	})
}

func TestAServersTablesAndKeysGoOn(t *testing.T) {
	for kind, d := range dumps {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			eachRelease(t, releases, func(t *testing.T, commit string) {
				server := testserver.Start(t, kind)
				d.restore(t, server, readFile(t, commit, d.file))
				switch {
				case commit == releases[0]:
				case kind == testserver.Redis:
					wantTheRollHeeded(t, server)
				case kind == testserver.Postgres, kind == testserver.MySQL:
					defer wantTheStampKept(t, server)()
				}
				goesOn(t, openURL(t, server.URL()))
			})
		})
	}
}

// The roll lists a replica that this server lacks. It is removed afterwards, to save the wait.
func wantTheRollHeeded(t *testing.T, server *testserver.Server) {
	n, err := nextInvoice(t, openURL(t, server.URL()), 2*time.Second)
	if !errors.Is(err, firn.ErrStoreUnavailable) || !strings.Contains(err.Error(), "replica") {
		t.Fatalf("the tag gives %d, %v; want a wait for the replica", n, err)
	}
	check(t, dialRedis(t, server).HDel(t.Context(), "firn", "firn:replicas").Err())
}

// The server's history has the name that the stamp holds, so one that is read right is not replaced.
func wantTheStampKept(t *testing.T, server *testserver.Server) (after func()) {
	stamp := func() string {
		row, err := server.Ask("SELECT * FROM firn_records WHERE k = '.history'")
		check(t, err)
		return row
	}
	before := stamp()
	return func() {
		if now := stamp(); before == "" || now != before {
			t.Errorf("the row .history was %q, and is now %q", before, now)
		}
	}
}
