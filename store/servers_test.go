package store_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/goleak"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/internal/trial"
)

// failsToOpen wants Open to report an unavailable store, with one of the causes.
func failsToOpen(t *testing.T, ctx context.Context, url string, causes ...string) {
	t.Helper()
	s, err := store.Open(ctx, url)
	if err == nil {
		s.Close()
	}
	if !errors.Is(err, firn.ErrStoreUnavailable) {
		t.Fatalf("Open = %v, want ErrStoreUnavailable", err)
	}
	t.Log(err)
	if strings.Contains(err.Error(), "sesame") {
		t.Errorf("the error shows the password: %v", err)
	}
	for _, cause := range causes {
		if strings.Contains(err.Error(), cause) {
			return
		}
	}
	t.Errorf("the error names none of %q: %v", causes, err)
}

// TestServers takes each server, behind a password, through all that can go
// wrong between it and one client. It runs alone, since it counts goroutines.
func TestServers(t *testing.T) {
	for _, kind := range testserver.All {
		t.Run(string(kind), func(t *testing.T) {
			server := testserver.StartWith(t, kind, testserver.Options{Password: `sesame @/:?#%&'"\`})
			for _, step := range []struct {
				name string
				run  func(*testing.T, testserver.Kind, *testserver.Server)
			}{
				{"RacingFirstUse", racingFirstUse},
				{"WrongPassword", wrongPassword},
				{"WrongAddress", wrongAddress},
				{"SilentServer", silentServer},
				{"LostReply", lostReply},
				{"Close", closeLeavesNothing},
				{"Restart", restart},
			} {
				t.Run(step.name, func(t *testing.T) { step.run(t, kind, server) })
			}
		})
	}
}

func racingFirstUse(t *testing.T, kind testserver.Kind, server *testserver.Server) {
	for round := range 4 {
		var racers sync.WaitGroup
		for range 8 {
			racers.Go(func() {
				s, err := store.Open(t.Context(), apart(kind, server.URL(), round))
				if err != nil {
					t.Error(err)
					return
				}
				s.Close()
			})
		}
		racers.Wait()
	}
}

func wrongPassword(t *testing.T, kind testserver.Kind, server *testserver.Server) {
	if _, clock := open(t, server.URL()).(firn.StoreClock); clock != (kind != testserver.Etcd) {
		t.Errorf("is a StoreClock: %v", clock)
	}
	failsToOpen(t, t.Context(), strings.Replace(server.URL(), "sesame", "sesame2", 1),
		"authentication failed", "Access denied", "WRONGPASS", "not authenticated")
}

func wrongAddress(t *testing.T, kind testserver.Kind, server *testserver.Server) {
	dead := testserver.DeadAddr(t)
	failsToOpen(t, t.Context(), server.URLAt(dead), "connection refused")
	if kind != testserver.Redis { // whose several hosts are Sentinels or a cluster
		trial.Write(t, open(t, server.URLAt(dead, server.Addr())))
	}
}

func silentServer(t *testing.T, _ testserver.Kind, server *testserver.Server) {
	proxy := testserver.NewProxy(t, server)
	s := open(t, proxy.URL())
	proxy.Set(testserver.Fault{Silent: true})

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	failsToOpen(t, ctx, proxy.URL(), "deadline exceeded")

	ctx, cancel = context.WithCancel(t.Context())
	defer time.AfterFunc(100*time.Millisecond, cancel).Stop()
	if ok, err := s.CompareAndSwap(ctx, "silent", nil, []byte("v")); ok || !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled swap = %v, %v", ok, err)
	}
	proxy.Set(testserver.Fault{})
	trial.Load(t, s, "silent")
}

func lostReply(t *testing.T, _ testserver.Kind, server *testserver.Server) {
	proxy := testserver.NewProxy(t, server)
	trial.LostReply(t, open(t, proxy.URL()), proxy)
}

func closeLeavesNothing(t *testing.T, _ testserver.Kind, server *testserver.Server) {
	before := goleak.IgnoreCurrent()
	s := open(t, server.URL())
	trial.Write(t, s)
	trial.Must(t, s.Close())
	_, err := s.Load(t.Context(), "k")
	trial.Fails(t, err, "clos") // "closed" or "closing"
	trial.Eventually(t, func(context.Context) error { return goleak.Find(before) })
}

func restart(t *testing.T, kind testserver.Kind, server *testserver.Server) {
	if testing.Short() {
		t.Skip("restarts the server three times")
	}
	server.Kill()
	s, err := store.OpenLazy(apart(kind, server.URL(), 99))
	trial.Must(t, err)
	defer s.Close()
	_, err = s.Load(t.Context(), "k")
	trial.Fails(t, err, "connection refused")
	trial.Must(t, server.Restart())
	trial.SurvivesKill(t, s, server)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	stranger, _ := testserver.StartWith(t, testserver.Redis, testserver.Options{TLS: true}).Certificate()
	for _, kind := range testserver.All {
		t.Run(string(kind), func(t *testing.T) {
			settings := map[testserver.Kind][]string{
				testserver.Redis:     {"--tls-auth-clients", "yes"},
				testserver.ZooKeeper: {"ssl.clientAuth=need"},
			}[kind]
			server := testserver.StartWith(t, kind, testserver.Options{TLS: true, Password: "sesame", Settings: settings})
			cert, key := server.Certificate()
			good := server.URL()
			if settings != nil {
				failsToOpen(t, t.Context(), good, "certificate", "closed", "reset", "broken pipe", "EOF", "could not connect")
				good += fmt.Sprintf("&tls_cert=%s&tls_key=%s", url.QueryEscape(cert), url.QueryEscape(key))
			}
			trial.Write(t, open(t, good))
			failsToOpen(t, t.Context(), strings.Replace(good, url.QueryEscape(cert), url.QueryEscape(stranger), 1), "unknown authority")
			if kind != testserver.Postgres {
				failsToOpen(t, t.Context(), good+"&tls_server_name=other.invalid", "other.invalid")
				const chainAlone = "&tls_server_name=other.invalid&tls_verify=chain"
				trial.Write(t, open(t, good+chainAlone))
				failsToOpen(t, t.Context(), strings.Replace(good, url.QueryEscape(cert), url.QueryEscape(stranger), 1)+chainAlone, "unknown authority")
			}
		})
	}
}

func TestUnsafeIsOptIn(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		kind     testserver.Kind
		settings []string
		remedy   string
	}{
		{testserver.Postgres, []string{"--fsync=off"}, "set fsync=on"},
		{testserver.MySQL, []string{"--innodb-flush-log-at-trx-commit=2"}, "innodb_flush_log_at_trx_commit=2"},
		{testserver.Redis, []string{"--appendonly", "no"}, "set appendonly yes"},
	} {
		t.Run(string(c.kind), func(t *testing.T) {
			url := testserver.StartWith(t, c.kind, testserver.Options{Settings: c.settings}).URL()
			_, err := store.Open(t.Context(), url)
			trial.Fails(t, err, c.remedy, "unsafe=true")
			if errors.Is(err, firn.ErrStoreUnavailable) || errors.Is(err, store.ErrBadURL) {
				t.Errorf("a refusal is neither an outage nor a bad URL: %v", err)
			}

			lazy, err := store.OpenLazy(url)
			trial.Must(t, err)
			defer lazy.Close()
			_, err = lazy.CompareAndSwap(t.Context(), "k", nil, []byte("v"))
			trial.Fails(t, err, c.remedy)

			trial.Write(t, open(t, testserver.WithParam(url, "unsafe=true")))
		})
	}
}

func TestMySQLURLForcesAutocommitAndFindsThePrimary(t *testing.T) {
	t.Parallel()
	replica := testserver.StartWith(t, testserver.MySQL, testserver.Options{Settings: []string{"--read-only"}})
	primary := testserver.StartWith(t, testserver.MySQL, testserver.Options{Settings: []string{"--autocommit=0"}})
	want := trial.Write(t, open(t, primary.URLAt(replica.Addr(), primary.Addr())))
	if got := trial.Load(t, open(t, primary.URL()), "k"); string(got) != string(want) {
		t.Errorf("the primary has %q, want %q", got, want)
	}
}

func TestRedisSentinel(t *testing.T) {
	t.Parallel()
	master := testserver.StartWith(t, testserver.Redis, testserver.Options{Password: "sesame"})
	sentinel := testserver.StartWith(t, testserver.Sentinel, testserver.Options{Settings: []string{
		"sentinel monitor main " + strings.Replace(master.Addr(), ":", " ", 1) + " 1",
		"sentinel auth-pass main sesame",
		"requirepass other",
	}})
	url := master.URLAt(testserver.DeadAddr(t), sentinel.Addr()) + "/2?master=main&sentinel_password=other"
	want := trial.Write(t, open(t, url))
	if got := trial.Load(t, open(t, master.URL()+"/2"), "k"); string(got) != string(want) {
		t.Errorf("the master has %q, want %q", got, want)
	}
}

func TestRedisSentinelThatHangsIsPassedOver(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("waits for a time-out")
	}
	master := testserver.Start(t, testserver.Redis)
	sentinel := testserver.StartWith(t, testserver.Sentinel, testserver.Options{Settings: []string{
		"sentinel monitor main " + strings.Replace(master.Addr(), ":", " ", 1) + " 1",
	}})
	hanging := testserver.NewProxy(t, sentinel)
	hanging.Set(testserver.Fault{Silent: true})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var clients sync.WaitGroup
	for range 12 { // each asks in an order of its own
		clients.Go(func() {
			s, err := store.Open(ctx, master.URLAt(hanging.Addr(), sentinel.Addr())+"?master=main")
			if err != nil {
				t.Error(err)
				return
			}
			s.Close()
		})
	}
	clients.Wait()
}

// The user has the rights that docs/stores.md asks for.
func TestRedisCluster(t *testing.T) {
	t.Parallel()
	_, busPort, _ := strings.Cut(testserver.DeadAddr(t), ":")
	server := testserver.StartWith(t, testserver.Redis, testserver.Options{Settings: strings.Fields(
		"--cluster-enabled yes --cluster-announce-ip 127.0.0.1 --cluster-port " + busPort +
			" --user app on >sesame ~firn +eval +evalsha +hget +hset +hscan +time +info +wait +config|get +cluster|slots +command")})
	admin := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer admin.Close()
	trial.Must(t, admin.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	trial.Eventually(t, func(ctx context.Context) error { return admin.Del(ctx, "firn").Err() })
	trial.Write(t, open(t, "redis://app:sesame@"+testserver.DeadAddr(t)+","+server.Addr()+"?cluster=true"))
}

// The user has the rights that docs/stores.md asks for.
func TestEtcdLeastPrivileges(t *testing.T) {
	t.Parallel()
	server := testserver.StartWith(t, testserver.Etcd, testserver.Options{Password: "sesame"})
	root, err := clientv3.New(clientv3.Config{Endpoints: server.Addrs(), Username: "root", Password: "sesame"})
	trial.Must(t, err)
	defer root.Close()
	must := func(_ any, err error) { trial.Must(t, err) }
	must(root.RoleAdd(t.Context(), "app"))
	must(root.RoleGrantPermission(t.Context(), "app", "/firn/", clientv3.GetPrefixRangeEnd("/firn/"), clientv3.PermissionType(clientv3.PermReadWrite)))
	must(root.UserAdd(t.Context(), "app", "sesame"))
	must(root.UserGrantRole(t.Context(), "app", "app"))

	url := strings.Replace(server.URL(), "root", "app", 1)
	s := open(t, url)
	trial.Write(t, s)
	must(s.List(t.Context(), ""))
	failsToOpen(t, t.Context(), url+"/other", "permission denied")
}

func TestEtcdTokenExpires(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("waits for a token to expire")
	}
	server := testserver.StartWith(t, testserver.Etcd, testserver.Options{Password: "sesame", Settings: []string{"--auth-token-ttl=1"}})
	s := open(t, server.URL())
	old := trial.Write(t, s)
	time.Sleep(2500 * time.Millisecond) // the server sweeps once a second
	if ok, err := s.CompareAndSwap(t.Context(), "k", old, []byte("later")); !ok {
		t.Errorf("CompareAndSwap = false, %v", err)
	}
}

// A server that has less history than its client has seen turns the client away.
func TestZooKeeperRestoredFromBackup(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.ZooKeeper)
	s := open(t, server.URL())
	for range 10 {
		trial.Write(t, s)
	}
	server.Kill()
	trial.Must(t, server.Wipe())
	trial.Must(t, server.Restart())
	if got := trial.Load(t, s, "k"); got != nil {
		t.Errorf("the emptied server has %q", got)
	}
}
