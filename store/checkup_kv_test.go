package store_test

import (
	"context"
	"errors"
	"io"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/internal/trial"
)

// A kvReport is what a thorough check of Redis, etcd or ZooKeeper finds.
type kvReport []checkup.Finding

// kvCheck opens url for a report, and wants a finding on each of a store's topics.
func kvCheck(t *testing.T, url string) (kvReport, error) {
	t.Helper()
	var report checkup.Report
	s, err := store.Open(checkup.Into(t.Context(), &report), url)
	if err == nil {
		s.Close()
	}
	found := report.Findings()
	for _, topic := range []checkup.Topic{checkup.Durability, checkup.Failover, checkup.Privileges} {
		if !slices.ContainsFunc(found, func(f checkup.Finding) bool { return f.Topic == topic }) {
			t.Errorf("no finding on %s among %q, with error %v", topic, found, err)
		}
	}
	return found, err
}

func kvFindings(t *testing.T, url string) kvReport {
	t.Helper()
	found, err := kvCheck(t, url)
	trial.Must(t, err)
	return found
}

func (r kvReport) has(t *testing.T, verdict checkup.Verdict, topic checkup.Topic, text string) kvReport {
	t.Helper()
	if !slices.ContainsFunc(r, func(f checkup.Finding) bool {
		return f.Verdict == verdict && f.Topic == topic && strings.Contains(f.Text+": "+f.Remedy, text)
	}) {
		t.Errorf("no %s finding on %s with %q among %q", verdict, topic, text, r)
	}
	return r
}

func (r kvReport) unsafe(t *testing.T, want int) {
	t.Helper()
	if got := len(slices.DeleteFunc(slices.Clone(r), func(f checkup.Finding) bool { return f.Verdict != checkup.Unsafe })); got != want {
		t.Errorf("%d findings are unsafe, want %d: %q", got, want, r)
	}
}

// kvReadsAsEmpty reads a store that was never used, without a report, and returns Now's error.
func kvReadsAsEmpty(t *testing.T, url string) (clockErr error) {
	t.Helper()
	ctx := checkup.ReadOnly(t.Context())
	s, err := store.Open(ctx, url)
	trial.Must(t, err)
	defer s.Close()
	if value, err := s.Load(ctx, "k"); value != nil || err != nil {
		t.Errorf("Load = %q, %v", value, err)
	}
	if found, err := s.List(ctx, ""); len(found) != 0 || err != nil {
		t.Errorf("List = %q, %v", found, err)
	}
	if clock, ok := s.(firn.StoreClock); ok {
		_, clockErr = clock.Now(ctx)
	}
	return clockErr
}

func askRedis(t *testing.T, server *testserver.Server, commands ...string) string {
	t.Helper()
	answer, err := server.Ask(commands...)
	trial.Must(t, err)
	return answer
}

// The user has the rights that docs/stores.md asks for.
const redisUser = "ACL SETUSER app reset on >sesame ~firn +eval +evalsha +hget +hset +hscan +time +info +config|get +select +wait"

func asRedisUser(server *testserver.Server) string { return "redis://app:sesame@" + server.Addr() }

func TestRedisCheckupOfSettings(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.Redis)
	askRedis(t, server, redisUser)
	url := asRedisUser(server)
	kvFindings(t, url).has(t, checkup.OK, checkup.Durability, "appendfsync always").has(t, checkup.OK, checkup.Failover, "no replica").
		has(t, checkup.OK, checkup.Privileges, "write the hash").unsafe(t, 0)
	trial.Must(t, kvReadsAsEmpty(t, url))

	for change, remedy := range map[string]string{
		"-hset": "+hset", "resetkeys %R~firn": "~firn", "-hscan": "+hscan", "-time": "+time", "-info": "+info",
		"-hget": "+hget", "-evalsha": "+evalsha", "-eval": "+eval", "resetkeys": "~firn",
	} {
		askRedis(t, server, redisUser+" "+change)
		found, _ := kvCheck(t, url)
		found.has(t, checkup.Unsafe, checkup.Privileges, remedy)
	}
	askRedis(t, server, redisUser+" -wait")
	kvFindings(t, url).has(t, checkup.Unsafe, checkup.Failover, "+wait").unsafe(t, 1)
	askRedis(t, server, redisUser+" -config|get")
	kvFindings(t, url).has(t, checkup.Unsafe, checkup.Durability, "CONFIG GET").unsafe(t, 1)

	askRedis(t, server, redisUser, "CONFIG SET maxmemory-policy allkeys-lru")
	for _, c := range []struct{ setting, finding string }{ // the user may not call WAITAOF
		{"no-appendfsync-on-rewrite yes", "no-appendfsync-on-rewrite yes: set it to no"},
		{"appendfsync everysec", "everysec: set appendfsync always"},
		{"appendfsync no", "appendfsync no: set appendfsync always"},
		{"appendonly no", "set appendonly yes"},
	} {
		askRedis(t, server, "CONFIG SET "+c.setting)
		for _, url := range []string{url, url + "?unsafe=true"} {
			kvFindings(t, url).has(t, checkup.Unsafe, checkup.Durability, c.finding).has(t, checkup.Unsafe, checkup.Durability, "noeviction").unsafe(t, 2)
		}
	}
	if keys := askRedis(t, server, "DBSIZE"); keys != "(integer) 0" {
		t.Errorf("the checks left keys: %s", keys)
	}
}

func TestRedisCheckupOfReplicas(t *testing.T) {
	t.Parallel()
	g := testserver.StartGroup(t, testserver.Redis)
	trial.Eventually(t, func(context.Context) error { // a busy machine can keep a replica silent
		if found := kvFindings(t, g.URL()); found[1].Verdict != checkup.OK || !strings.Contains(found[1].Text, "ranges are confirmed") {
			return errors.New(found[1].Text)
		}
		return nil
	})
	trial.Must(t, kvReadsAsEmpty(t, g.URL()))
	kvFindings(t, g.URL()+"?unsafe=true").has(t, checkup.OK, checkup.Failover, "ranges are confirmed").unsafe(t, 0)
	askRedis(t, g.Primary(), redisUser+" -wait")
	kvFindings(t, asRedisUser(g.Primary())).has(t, checkup.Unsafe, checkup.Failover, "+wait").unsafe(t, 1)

	askRedis(t, g.Primary(), "CONFIG SET repl-diskless-sync-delay 600")
	syncing := testserver.Start(t, testserver.Redis)
	askRedis(t, syncing, "REPLICAOF "+strings.Replace(g.Primary().Addr(), ":", " ", 1))
	trial.Eventually(t, func(context.Context) error {
		if found := kvFindings(t, g.URL()); found[1].Verdict != checkup.Unsafe || !strings.Contains(found[1].Text, syncing.Addr()) {
			return errors.New(found[1].Text)
		}
		return nil
	})
	if keys := askRedis(t, g.Primary(), "DBSIZE"); keys != "(integer) 0" {
		t.Errorf("the checks left keys: %s", keys)
	}
	open(t, g.URL()) // a replica that is syncing is no ground to refuse
}

func TestEtcdCheckup(t *testing.T) {
	t.Parallel()
	server := testserver.StartWith(t, testserver.EtcdCluster, testserver.Options{Password: "sesame"})
	root, err := clientv3.New(clientv3.Config{Endpoints: server.Addrs(), Username: "root", Password: "sesame"})
	trial.Must(t, err)
	defer root.Close()
	must := func(_ any, err error) { trial.Must(t, err) }
	must(root.RoleAdd(t.Context(), "app"))
	for prefix, right := range map[string]clientv3.PermissionType{
		"/firn/": clientv3.PermissionType(clientv3.PermReadWrite), "/read/": clientv3.PermissionType(clientv3.PermRead),
	} {
		must(root.RoleGrantPermission(t.Context(), "app", prefix, clientv3.GetPrefixRangeEnd(prefix), right))
	}
	must(root.UserAdd(t.Context(), "app", "sesame"))
	must(root.UserGrantRole(t.Context(), "app", "app"))

	url := strings.Replace(server.URL(), "root", "app", 1)
	kvFindings(t, url).has(t, checkup.OK, checkup.Failover, "3 members").has(t, checkup.OK, checkup.Privileges, "/firn/").unsafe(t, 0)
	trial.Must(t, kvReadsAsEmpty(t, url))
	kvFindings(t, url+"/read").has(t, checkup.Unsafe, checkup.Privileges, "readwrite /read/").unsafe(t, 1)
	found, err := kvCheck(t, url+"/other")
	trial.Fails(t, err, "permission denied")
	found.has(t, checkup.Unsafe, checkup.Privileges, "readwrite /other/")

	all, err := root.Get(t.Context(), "", clientv3.WithPrefix())
	trial.Must(t, err)
	if all.Header.Revision != 1 {
		t.Errorf("the checks made %d writes: %v", all.Header.Revision-1, all.Kvs)
	}
}

func TestZooKeeperCheckup(t *testing.T) {
	t.Parallel()
	server := testserver.Start(t, testserver.ZooKeeper)
	admin, _, err := zk.Connect(server.Addrs(), 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	trial.Must(t, err)
	defer admin.Close()

	url := server.URL() + "/apps/firn"
	kvFindings(t, url).has(t, checkup.Unknown, checkup.Durability, "forceSync").has(t, checkup.OK, checkup.Failover, "one server").
		has(t, checkup.OK, checkup.Privileges, "create nodes below /").unsafe(t, 0)
	if err := kvReadsAsEmpty(t, url); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a read-only Now = %v", err)
	}
	if nodes, _, err := admin.Children("/"); len(nodes) != 1 {
		t.Errorf("the checks left %q, %v, want only ZooKeeper's own node", nodes, err)
	}

	owner := strings.Replace(url, "//", "//app:sesame@", 1)
	open(t, owner)
	kvFindings(t, owner).has(t, checkup.OK, checkup.Privileges, "write /apps/firn/.clock").
		has(t, checkup.OK, checkup.Privileges, "create nodes below /apps/firn").unsafe(t, 0)
	found, err := kvCheck(t, url)
	trial.Fails(t, err, "user and password")
	found.has(t, checkup.Unsafe, checkup.Privileges, "may not read /apps/firn")

	readable := zk.WorldACL(zk.PermRead)
	for node, acl := range map[string][]zk.ACL{"/closed": readable, "/shared": append(zk.DigestACL(zk.PermAll, "app", "sesame"), readable...)} {
		_, err = admin.Create(node, nil, zk.FlagPersistent, acl)
		trial.Must(t, err)
	}
	kvFindings(t, server.URL()+"/closed/firn").has(t, checkup.Unsafe, checkup.Privileges, "setAcl").unsafe(t, 1)
	kvFindings(t, server.URL()+"/shared").has(t, checkup.Unknown, checkup.Privileges, "getAcl").unsafe(t, 0)
}
