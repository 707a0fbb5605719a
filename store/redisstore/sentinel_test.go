package redisstore_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
)

// missReplica gives a master a replica that is due to be written off.
func missReplica(t *testing.T, master *redis.Client) {
	_, history, _ := strings.Cut(master.Info(t.Context(), "replication").Val(), "master_replid:")
	do(t, master, fmt.Sprintf(`hset firn %s {"v":1,"replid":%q,"replicas":[{"addr":"gone:1","missing_ms":%d,"missed":1,"gone":true,"again":true}]}`,
		rollField, history[:40], time.Now().Add(-kv.ReplicaPatience).UnixMilli()))
}

// A user's own client names no Sentinel to firn. Here one that is short of its quorum
// stands for a minority.
func TestAnOwnClientNeedsTheSentinelsMajority(t *testing.T) {
	if testing.Short() {
		t.Skip("a Sentinel announces itself every 2 s")
	}
	t.Parallel()
	const minority, unheard = "no majority of the Sentinels", "no Sentinel announces itself"
	var cases sync.WaitGroup // they mostly wait, so t.Parallel's limit does not suit them
	for name, c := range map[string]struct {
		quorum            int
		cluster, cut      bool
		user, ofSentinels string // the client's user, and the Sentinels' password
		want              string
	}{
		"a majority":                   {quorum: 1},
		"a minority":                   {quorum: 2, want: minority},
		"a cluster client's majority":  {quorum: 1, cluster: true},
		"a cluster client's minority":  {quorum: 2, cluster: true, want: minority},
		"the master's password":        {quorum: 2, ofSentinels: "sesame", want: minority},
		"none reaches the master":      {quorum: 1, cut: true, want: unheard},
		"a password of their own":      {quorum: 2, ofSentinels: "other"},
		"the same on a cluster client": {quorum: 2, ofSentinels: "other", cluster: true},
		"a user who may not listen":    {quorum: 2, user: "deaf"},
	} {
		test := func(t *testing.T) {
			master := testserver.StartWith(t, testserver.Redis, testserver.Options{Password: "sesame", Settings: strings.Fields(
				"--user deaf on >sesame ~firn +@all -subscribe --user watcher on >sesame allchannels +@all")})
			sentinel := testserver.StartWith(t, testserver.Sentinel, testserver.Options{Settings: []string{
				fmt.Sprint("sentinel monitor main ", strings.Replace(master.Addr(), ":", " ", 1), " ", c.quorum),
				"sentinel auth-user main watcher", "sentinel auth-pass main sesame", fmt.Sprintf("requirepass %q", c.ofSentinels),
			}})
			opts := &redis.FailoverOptions{
				MasterName: "main", SentinelAddrs: []string{sentinel.Addr()}, SentinelPassword: c.ofSentinels, Username: c.user, Password: "sesame",
			}
			var client redis.UniversalClient
			if c.cluster {
				client = redis.NewFailoverClusterClient(opts)
			} else {
				client = redis.NewFailoverClient(opts)
			}
			s := on(t, client)

			direct := redis.NewClient(&redis.Options{Addr: master.Addr(), Password: "sesame"})
			defer direct.Close()
			if c.cut {
				do(t, direct, "acl deluser watcher")
			}
			missReplica(t, direct)

			trial.Eventually(t, func(ctx context.Context) error {
				switch err := claim(ctx, s, 0); {
				case c.want == "":
					return err
				case err == nil:
					t.Fatal("the replica was written off")
				case !strings.Contains(err.Error(), c.want):
					return err
				}
				return nil
			})
		}
		cases.Go(func() { t.Run(name, test) })
	}
	cases.Wait()
}

// A machine that hangs takes a replica and a Sentinel with it. The client needs longer to
// pass that Sentinel than firn waits for evidence.
func TestAnOwnClientGoesOnWhenItsSentinelHangs(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for time-outs")
	}
	t.Parallel()
	master := testserver.Start(t, testserver.Redis)
	opts := &redis.FailoverOptions{MasterName: "main", ReadTimeout: 6 * time.Second, MaxRetries: -1}
	links := map[*testserver.Server]*testserver.Relay{}
	for range 2 {
		sentinel := testserver.StartWith(t, testserver.Sentinel, testserver.Options{Settings: []string{
			"sentinel monitor main " + strings.Replace(master.Addr(), ":", " ", 1) + " 1",
		}})
		links[sentinel] = testserver.NewRelay(t, sentinel.Addr())
		opts.SentinelAddrs = append(opts.SentinelAddrs, links[sentinel].Addr())
	}
	s := on(t, redis.NewFailoverClient(opts))
	trial.Must(t, claim(t.Context(), s, 0))
	trial.Eventually(t, func(context.Context) error {
		for sentinel, link := range links {
			if clients, _ := sentinel.Ask("CLIENT LIST"); strings.Contains(clients, "cmd=subscribe") {
				link.Cut()
				return nil
			}
		}
		return errors.New("the client follows no Sentinel")
	})
	missReplica(t, admin(t, master))
	trial.Eventually(t, func(ctx context.Context) error { return claim(ctx, s, 0) })
}
