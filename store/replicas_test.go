package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/pgstore"
)

var discard = slog.New(slog.DiscardHandler)

// reserve makes a counter's claim.
func reserve(ctx context.Context, s firn.Store) error {
	old, err := s.Load(ctx, "range")
	if err != nil {
		return err
	}
	swapped, err := s.CompareAndSwap(s.(firn.StoreClaimer).WithClaim(ctx, 0), "range", old, append(old, '+'))
	if !swapped && err == nil {
		return errors.New("a claim from the right value was reported as a mismatch")
	}
	return err
}

func reserves(t *testing.T, s firn.Store) {
	t.Helper()
	trial.Eventually(t, func(ctx context.Context) error { return reserve(ctx, s) })
}

func standing(t *testing.T, s firn.Store) kv.Standing {
	t.Helper()
	got, err := kv.NewClient(s).Standing(t.Context(), discard)
	trial.Must(t, err)
	return got
}

const postgresRoll = "SELECT convert_from(v, 'UTF8') FROM firn_records WHERE k = '.replicas'"

// agePostgresRoll waits for a miss, and makes it as old as firn's patience.
func agePostgresRoll(t *testing.T, s firn.Store, primary *testserver.Server) {
	t.Helper()
	trial.Eventually(t, func(ctx context.Context) error {
		standing(t, s)
		roll := ask(t, primary, postgresRoll)
		if !strings.Contains(roll, "missing_ms") {
			return fmt.Errorf("the roll has no miss: %s", roll)
		}
		aged := regexp.MustCompile(`"missing_ms":\d+`).ReplaceAllString(roll, fmt.Sprint(`"missing_ms":`, time.Now().Add(-kv.ReplicaPatience).UnixMilli()))
		ask(t, primary, "UPDATE firn_records SET v = '"+aged+"' WHERE k = '.replicas'")
		return nil
	})
}

func TestPostgresStandbyWithASlot(t *testing.T) {
	t.Parallel()
	g := testserver.StartGroupWith(t, testserver.Postgres, testserver.GroupOptions{Slots: true})
	primary, standby := g.Primary(), g.Replicas()[0]
	url, slot := primary.LimitedURLAt(primary.Addr()), "slot "+standby.Name()
	s := open(t, url)
	reserves(t, s)
	checkFinds(t, url, "ok failover every replica ("+slot+")")

	t.Run("ArchiversDoNotCount", func(t *testing.T) {
		for _, name := range []string{"barman", "wal_g", "pg_receivewal_1"} {
			ask(t, primary, "SELECT pg_create_physical_replication_slot('"+name+"', true)")
		}
		archiver := exec.CommandContext(t.Context(), "pg_receivewal", "-D", t.TempDir(), "-d", primary.URL())
		trial.Must(t, archiver.Start())
		t.Cleanup(func() { _ = archiver.Wait() })
		eventuallyAnswers(t, primary, "SELECT count(*) FROM pg_stat_replication", "2")
		reserves(t, s)
		checkFinds(t, url, "ok failover every replica ("+slot+")")
	})

	// As a standby's, before it has taken its slot.
	t.Run("APassingConnectionIsNotMissed", func(t *testing.T) {
		for _, s := range []firn.Store{open(t, url), open(t, primary.URL())} {
			eventuallyAnswers(t, primary, "SELECT count(*) FROM pg_stat_replication", "1")
			conn, err := pgconn.Connect(t.Context(), testserver.WithParam(primary.URL(), "replication=true"))
			trial.Must(t, err)
			standing(t, s)
			trial.Must(t, conn.Close(t.Context()))
			eventuallyAnswers(t, primary, "SELECT count(*) FROM pg_stat_replication", "1")
			standing(t, s)
			if roll := ask(t, primary, postgresRoll); strings.Contains(roll, `"standby `) {
				t.Fatalf("the roll is %s", roll)
			}
		}
	})

	g.Link(standby).Cut() // the primary goes on seeing it connected, with a lag that stands still
	trial.Fails(t, reserve(t.Context(), s), slot)
	checkFinds(t, url, "unsafe failover away or behind", "unsafe failover "+slot)
	agePostgresRoll(t, s, primary)
	reserves(t, s)
	checkFinds(t, url, "unsafe failover written off")
	if got := standing(t, s); len(got.WrittenOff) != 1 || got.Kept >= got.Position {
		t.Errorf("got %+v; want the standby written off, and behind", got)
	}

	g.Link(standby).Mend()
	trial.Must(t, g.Sync())
	reserves(t, s)
	trial.Must(t, g.Cut())
	trial.Fails(t, reserve(t.Context(), open(t, url)), slot)
}

// The old primary takes writes throughout, and its standby has been missing for long enough.
func TestPostgresGoesOnAloneOnlyWithEvidence(t *testing.T) {
	t.Parallel()
	g := testserver.StartGroupWith(t, testserver.Postgres, testserver.GroupOptions{Slots: true})
	old, next := g.Primary(), g.Replicas()[0]
	name, dying := testserver.NewRelay(t, old.Addr()), testserver.NewRelay(t, old.Addr())
	own := func(relay *testserver.Relay, busy bool) firn.Store {
		db, err := sql.Open("pgx", old.URLAt(relay.Addr()))
		trial.Must(t, err)
		var application sync.WaitGroup
		t.Cleanup(func() { application.Wait(); db.Close() })
		for i := 0; busy && i < 3; i++ {
			db.SetMaxOpenConns(2)
			application.Go(func() {
				for t.Context().Err() == nil {
					_, _ = db.ExecContext(t.Context(), "SELECT pg_sleep(0.02)")
				}
			})
		}
		s, err := pgstore.New(db, pgstore.Options{})
		trial.Must(t, err)
		return s
	}
	pooler := testserver.StartPgBouncer(t, old)
	moving := map[string]firn.Store{
		"hosts": open(t, old.URLAt(old.Addr(), next.Addr())), "a pooler and a host": open(t, old.URLAt(pooler.Addr(), next.Addr())),
		"a name": open(t, old.URLAt(name.Addr())), "a name, on the caller's pool": own(name, false),
		"a name, on a pool that is always full": own(name, true),
	}
	stranded := own(dying, false)
	for _, s := range moving {
		reserves(t, s)
	}
	reserves(t, stranded)

	g.Link(next).Cut()
	trial.Write(t, stranded)
	trial.Must(t, g.PromoteReplica(next))
	agePostgresRoll(t, open(t, old.URL()), old)
	name.Move(next.Addr())
	dying.Move(testserver.DeadAddr(t))
	checkFinds(t, old.URLAt(old.Addr(), next.Addr()), "unsafe failover several hosts of the URL take writes", "unsafe failover replica", "unsafe failover primary")
	moving["a new process"] = open(t, old.URLAt(old.Addr(), next.Addr()))

	if err := reserve(t.Context(), stranded); err == nil {
		t.Error("a process that cannot connect anew has gone on alone")
	}
	for how, s := range moving {
		trial.Eventually(t, func(ctx context.Context) error {
			before := ask(t, next, "SELECT v FROM firn_records WHERE k = 'range'")
			err := reserve(ctx, s)
			if err == nil && ask(t, next, "SELECT v FROM firn_records WHERE k = 'range'") == before {
				t.Fatalf("through %s, a range was confirmed on the old primary", how)
			}
			return err
		})
	}
}

func TestAStartWaitsForSentinelsFailover(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("waits for a real failover")
	}
	g := testserver.StartGroup(t, testserver.Sentinel)
	trial.Must(t, spaces.Init(g.URL(), "twitter", "0", "1"))
	trial.Must(t, g.Sync())
	lazy, err := store.OpenLazy(g.URL())
	trial.Must(t, err)
	defer lazy.Close()
	g.Crash()

	brief, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err = store.Open(brief, g.URL())
	trial.Fails(t, err, "Sentinel's failover")

	started := make(chan error, 2)
	for i := range cap(started) {
		go func() {
			s, err := lazy, error(nil)
			if i == 0 {
				if s, err = store.Open(t.Context(), g.URL()); err != nil {
					started <- err
					return
				}
				defer s.Close()
			}
			gen, err := atomicnode.New(t.Context(), firn.Config{Store: s, Namespace: strconv.Itoa(i), Logger: discard})
			if err == nil {
				err = gen.Close()
			}
			started <- err
		}()
	}
	time.Sleep(3 * time.Second) // longer than a start's few tries
	trial.Must(t, g.Promote())
	trial.Must(t, errors.Join(<-started, <-started))
}
