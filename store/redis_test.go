package store_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/internal/trial"
)

func TestRedisSentinelWithAUserName(t *testing.T) {
	t.Parallel()
	master := testserver.Start(t, testserver.Redis)
	sentinel := testserver.StartWith(t, testserver.Sentinel, testserver.Options{Settings: []string{
		"sentinel monitor main " + strings.Replace(master.Addr(), ":", " ", 1) + " 1",
		"user default off",
		"user watcher on >sesame allchannels +@all",
	}})
	url := sentinel.URL() + "?master=main&sentinel_password=sesame"
	trial.Write(t, open(t, url+"&sentinel_username=watcher"))
	failsToOpen(t, t.Context(), url, "sentinel")
	if _, err := store.OpenLazy(sentinel.URL() + "?master=main&sentinel_username=watcher"); !errors.Is(err, store.ErrBadURL) {
		t.Errorf("a user name without a password gave %v", err)
	}
}

// A NAT forgets an idle connection, and tells neither end.
func TestRedisDoesNotReuseAnIdleConnection(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.Redis)
	synctest.Test(t, func(t *testing.T) {
		s := open(t, server.URL())
		connection := func() string {
			trial.Load(t, s, "k")
			for client := range strings.Lines(askRedis(t, server, "CLIENT LIST")) {
				if strings.Contains(client, "cmd=eval") {
					return strings.Fields(client)[0]
				}
			}
			return ""
		}
		first := connection()
		time.Sleep(time.Second)
		if again := connection(); again != first {
			t.Errorf("a connection in use was replaced: %q, then %q", first, again)
		}
		time.Sleep(6 * time.Second)
		if after := connection(); after == first {
			t.Errorf("the idle connection %q was used again", after)
		}
	})
}

func TestRedisIsUnavailableDuringItsFirstRewrite(t *testing.T) {
	t.Parallel()
	server := testserver.StartWith(t, testserver.Redis, testserver.Options{Settings: []string{"--appendonly", "no"}})
	// The delay keeps the rewrite running.
	askRedis(t, server, "SET other 1", "CONFIG SET rdb-key-save-delay 600000000", "CONFIG SET appendonly yes")
	defer server.Kill() // and its child
	_, err := store.Open(t.Context(), server.URL())
	trial.Fails(t, err, "first append-only file")
	if !errors.Is(err, firn.ErrStoreUnavailable) {
		t.Errorf("got %v, want an outage", err)
	}
	kvFindings(t, server.URL()).has(t, checkup.Unsafe, checkup.Durability, "first append-only file").unsafe(t, 1)
	_, err = store.Open(t.Context(), server.URL()+"?unsafe=true") // which turns off no wait
	trial.Fails(t, err, "first append-only file")

	s, err := store.OpenLazy(server.URL())
	trial.Must(t, err)
	defer s.Close()
	askRedis(t, server, "CONFIG SET appendonly no", "CONFIG SET rdb-key-save-delay 0", "CONFIG SET appendonly yes")
	trial.Write(t, s)
}

// docs/stores.md gives this as the way to keep a later rewrite from being taken for the first.
func TestRedisGoesOnDuringALaterRewrite(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.Redis)
	defer server.Kill() // and its child
	askRedis(t, server, "BGREWRITEAOF")
	trial.Eventually(t, func(context.Context) error {
		if info := askRedis(t, server, "INFO persistence"); !strings.Contains(info, "aof_rewrite_in_progress:0") {
			return errors.New(info)
		}
		return nil
	})
	askRedis(t, server, "SET other 1", "CONFIG SET rdb-key-save-delay 600000000", "BGREWRITEAOF")
	trial.Write(t, open(t, server.URL()))
	if info := askRedis(t, server, "INFO persistence"); !strings.Contains(info, "aof_rewrite_in_progress:1") {
		t.Errorf("no rewrite was running: %s", info)
	}
}
