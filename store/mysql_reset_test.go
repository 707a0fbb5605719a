package store_test

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
)

func TestMySQLReplicaPromotedWithoutForgettingItsSource(t *testing.T) {
	t.Parallel()
	start := func(id string) *testserver.Server {
		return testserver.StartWith(t, testserver.MySQL, testserver.Options{Settings: []string{
			"--log-bin=binlog", "--relay-log=relay", "--sync-binlog=1", "--skip-slave-start", "--relay-log-recovery", "--server-id=" + id}})
	}
	primary, replica := start("1"), start("2")
	trial.Must(t, replica.Follow(primary))
	source, _ := url.Parse(primary.URL())
	pointAt := "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = "
	if testserver.MySQLProper() {
		pointAt = "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = "
	}
	running := open(t, primary.URLAt(primary.Addr(), replica.Addr()))
	catchUp := func() {
		want := string(trial.Write(t, running))
		ask(t, replica, "STOP REPLICA", pointAt+source.Port(), "START REPLICA")
		trial.Eventually(t, func(context.Context) error {
			if got, err := replica.Ask("SELECT v FROM firn_records WHERE k = 'k'"); got != want {
				return cmp.Or(err, errors.New("the replica lags"))
			}
			return nil
		})
	}

	for name, commands := range map[string][]string{
		"Stopped":                {"STOP REPLICA"},
		"PointedAtTheSameSource": {"STOP REPLICA", pointAt + source.Port()},
		"PointedAtAnotherSource": {"STOP REPLICA", pointAt + "1"},
	} {
		t.Run(name, func(t *testing.T) {
			catchUp()
			ask(t, replica, commands...)
			openRefuses(t, replica.URL()+"?unsafe=true", "is a replica", "RESET REPLICA,")
			replica.Kill()
			trial.Must(t, replica.Restart())
			openRefuses(t, replica.URL()+"?unsafe=true", "is a replica")
		})
	}

	catchUp()
	primary.Kill()
	ask(t, replica, "STOP REPLICA", "RESET REPLICA", "START REPLICA") // which finds no source, and so no position
	openRefuses(t, replica.URL()+"?unsafe=true", "is a replica")
	ask(t, replica, "STOP REPLICA", "RESET REPLICA")
	trial.Write(t, running)
	s := open(t, replica.URL())
	_, err := s.CompareAndSwap(s.(firn.StoreClaimer).WithClaim(t.Context(), 0), "claim", nil, []byte("v"))
	trial.Fails(t, err, "has failed over")
	replica.Kill()
	trial.Must(t, replica.Restart())
	trial.Write(t, open(t, replica.URL()))
}
