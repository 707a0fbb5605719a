package stored

import (
	"encoding/json"
	"log"
	"maps"
	"net"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/redis/go-redis/v9"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firn-id/firn/internal/test/testserver"
)

const sqliteFile = "sqlite.db"

// A dump copies all that a server holds to a file and back, with none of firn's code.
type dump struct {
	file    string
	take    func(*testing.T, *testserver.Server) []byte
	restore func(*testing.T, *testserver.Server, []byte)
}

var dumps = map[testserver.Kind]dump{
	testserver.Postgres:  {"postgres.sql", takePostgres, restoreSQL},
	testserver.MySQL:     {"mysql.sql", takeMySQL, restoreSQL},
	testserver.Redis:     {"redis.json", takeRedis, restoreRedis},
	testserver.Etcd:      {"etcd.json", takeEtcd, restoreEtcd},
	testserver.ZooKeeper: {"zookeeper.json", takeZooKeeper, restoreZooKeeper},
}

// remark is a line that is empty, a comment, or meant for one version of a client.
var remark = regexp.MustCompile(`(?m)^(--.*|\\.*|/\*.*)?\n`)

func takeSQL(t *testing.T, program string, args ...string) []byte {
	out, err := exec.Command(program, args...).Output()
	check(t, err)
	return remark.ReplaceAll(out, nil)
}

func takePostgres(t *testing.T, s *testserver.Server) []byte {
	return takeSQL(t, "pg_dump", "--inserts", "--no-owner", s.URL())
}

func takeMySQL(t *testing.T, s *testserver.Server) []byte {
	host, port, _ := net.SplitHostPort(s.Addr())
	return takeSQL(t, "mariadb-dump", "--no-defaults", "--compact", "--skip-extended-insert", "-h", host, "-P", port, "-u", "firn", "firn")
}

func restoreSQL(t *testing.T, s *testserver.Server, data []byte) {
	_, err := s.Ask(strings.TrimRight(string(data), ";\n"))
	check(t, err)
}

func toJSON[V any](t *testing.T, values map[string]V) []byte {
	data, err := json.MarshalIndent(values, "", "\t")
	check(t, err)
	return append(data, '\n')
}

func fromJSON[V any](t *testing.T, data []byte) (values map[string]V) {
	check(t, json.Unmarshal(data, &values))
	return values
}

func dialRedis(t *testing.T, s *testserver.Server) *redis.Client {
	c := redis.NewClient(&redis.Options{Addr: s.Addr()})
	t.Cleanup(func() { c.Close() })
	return c
}

func takeRedis(t *testing.T, s *testserver.Server) []byte {
	c, hashes := dialRedis(t, s), map[string]map[string]string{}
	keys, err := c.Keys(t.Context(), "*").Result()
	check(t, err)
	for _, key := range keys {
		hashes[key], err = c.HGetAll(t.Context(), key).Result()
		check(t, err)
	}
	return toJSON(t, hashes)
}

func restoreRedis(t *testing.T, s *testserver.Server, data []byte) {
	for key, fields := range fromJSON[map[string]string](t, data) {
		check(t, dialRedis(t, s).HSet(t.Context(), key, fields).Err())
	}
}

func dialEtcd(t *testing.T, s *testserver.Server) *clientv3.Client {
	c, err := clientv3.NewFromURL(s.Addr())
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func takeEtcd(t *testing.T, s *testserver.Server) []byte {
	found, err := dialEtcd(t, s).Get(t.Context(), "", clientv3.WithPrefix())
	check(t, err)
	values := map[string]string{}
	for _, kv := range found.Kvs {
		values[string(kv.Key)] = string(kv.Value)
	}
	return toJSON(t, values)
}

func restoreEtcd(t *testing.T, s *testserver.Server, data []byte) {
	c := dialEtcd(t, s)
	for key, value := range fromJSON[string](t, data) {
		_, err := c.Put(t.Context(), key, value)
		check(t, err)
	}
}

func dialZooKeeper(t *testing.T, s *testserver.Server) *zk.Conn {
	c, _, err := zk.Connect(s.Addrs(), time.Minute, zk.WithLogger(log.Default()), zk.WithLogInfo(false))
	check(t, err)
	t.Cleanup(c.Close)
	return c
}

func takeZooKeeper(t *testing.T, s *testserver.Server) []byte {
	c, values := dialZooKeeper(t, s), map[string]string{}
	for left := []string{"/"}; len(left) > 0; left = left[1:] {
		children, _, err := c.Children(left[0])
		check(t, err)
		for _, child := range children {
			if node := path.Join(left[0], child); node != "/zookeeper" {
				value, _, err := c.Get(node)
				check(t, err)
				values[node], left = string(value), append(left, node)
			}
		}
	}
	return toJSON(t, values)
}

func restoreZooKeeper(t *testing.T, s *testserver.Server, data []byte) {
	c, values := dialZooKeeper(t, s), fromJSON[string](t, data)
	for _, node := range slices.Sorted(maps.Keys(values)) { // parents first
		_, err := c.Create(node, []byte(values[node]), 0, zk.WorldACL(zk.PermAll))
		check(t, err)
	}
}
