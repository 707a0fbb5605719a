package store_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
)

func TestMySQLReplicas(t *testing.T) {
	t.Parallel()
	g := testserver.StartGroupWith(t, testserver.MySQL, testserver.GroupOptions{})
	primary, replica := g.Primary(), g.Replicas()[0]
	ask(t, primary, "REVOKE "+testserver.SourcesPrivilege()+" ON *.* FROM limited@'127.0.0.1'")
	trial.Must(t, g.Sync())
	alone, both := primary.LimitedURLAt(primary.Addr()), primary.LimitedURLAt(primary.Addr(), replica.Addr())
	s := open(t, both)
	reserves(t, s)
	if got := standing(t, open(t, both)); got.Unseen != "" {
		t.Errorf("with the replica in the URL: %+v", got)
	}
	if got := standing(t, open(t, alone)); got.Unseen == "" {
		t.Errorf("without the replica in the URL: %+v", got)
	}
	g.Link(replica).Cut()
	trial.Fails(t, reserve(t.Context(), s), replica.Addr())
	checkFinds(t, both, "unsafe failover "+replica.Addr())
	g.Link(replica).Mend()
	reserves(t, s)

	ask(t, replica, "STOP REPLICA", "SET GLOBAL read_only = OFF") // to this user it looks promoted, and is not
	trial.Eventually(t, func(ctx context.Context) error {
		err := reserve(ctx, s)
		if got := standing(t, s); err == nil || got.Doubt != "" || !strings.HasPrefix(got.History, "1/") {
			t.Fatalf("beside a stopped replica that takes writes: %v, %+v", err, got)
		} else if !strings.Contains(err.Error(), "takes writes too") {
			return err
		}
		return nil
	})
	ask(t, replica, "SET GLOBAL read_only = ON", "START REPLICA")
	reserves(t, s)

	if testserver.MySQLProper() {
		alone = primary.URL() // only this user can see that the replica is the only one
		ask(t, primary, "INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'", "SET GLOBAL rpl_semi_sync_source_enabled = ON",
			"SET GLOBAL rpl_semi_sync_source_timeout = 3000")
		ask(t, replica, "INSTALL PLUGIN rpl_semi_sync_replica SONAME 'semisync_replica.so'", "SET GLOBAL rpl_semi_sync_replica_enabled = ON")
	} else {
		ask(t, primary, "SET GLOBAL rpl_semi_sync_master_enabled = ON", "SET GLOBAL rpl_semi_sync_master_timeout = 3000")
		ask(t, replica, "SET GLOBAL rpl_semi_sync_slave_enabled = ON")
	}
	ask(t, replica, "STOP REPLICA", "START REPLICA")
	confirms := func() {
		trial.Eventually(t, func(ctx context.Context) error {
			s.Close()
			s = open(t, alone)
			if err := reserve(ctx, s); err != nil || standing(t, s).Unseen == "" {
				return err
			}
			return errors.New("a lone semi-synchronous replica confirms nothing")
		})
	}
	confirms()
	g.Link(replica).Cut()
	if err := reserve(t.Context(), s); err == nil && standing(t, s).Unseen == "" {
		t.Error("a write that has timed out counts as confirmed")
	}

	g.Link(replica).Mend()
	confirms()
	g.Link(replica).Cut()
	reserved := make(chan error, 1)
	go func() { reserved <- reserve(t.Context(), s) }()
	for len(reserved) == 0 {
		if id := ask(t, primary, "SELECT id FROM information_schema.processlist WHERE state LIKE '%semi-sync ACK%' AND info LIKE 'UPDATE%'"); id != "" {
			_, _ = primary.Ask("KILL QUERY " + id) // it may have ended
			break
		}
	}
	if err := <-reserved; err == nil && standing(t, s).Unseen == "" {
		t.Error("a write whose wait was killed counts as confirmed")
	}
}

func TestMySQLReplicasThatAProcessHasNotSeen(t *testing.T) {
	t.Parallel()
	g := testserver.StartGroupWith(t, testserver.MySQL, testserver.GroupOptions{Replicas: 2})
	primary, first := g.Primary(), g.Replicas()[0]
	twice := open(t, primary.URLAt(primary.Addr(), first.Addr(), testserver.NewRelay(t, first.Addr()).Addr()))
	reserves(t, twice)
	if got := standing(t, twice); got.Unseen == "" {
		t.Errorf("one replica at two addresses stands for two: %+v", got)
	}

	// A table of its own has no roll yet.
	url := testserver.WithParam(primary.URL(), "table=other")
	leave := func() {
		trial.Must(t, g.Cut())
		trial.Eventually(t, func(context.Context) error {
			ask(t, primary, "FLUSH BINARY LOGS") // a primary misses a replica only when it sends
			if threads := ask(t, primary, "SHOW PROCESSLIST"); strings.Contains(threads, "Binlog Dump") {
				return errors.New(threads)
			}
			return nil
		})
	}
	leave()
	idle := open(t, url)
	reserves(t, idle)
	trial.Must(t, g.Mend())
	trial.Must(t, g.Sync())
	standing(t, open(t, url))
	leave()
	trial.Fails(t, reserve(t.Context(), idle), "more for a replica")
}
