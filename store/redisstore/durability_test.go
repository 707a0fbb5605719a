package redisstore_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/redisstore"
)

func hasWaitAOF(t *testing.T, client *redis.Client) bool {
	return client.Do(t.Context(), "waitaof", 0, 0, 1).Err() == nil
}

// waitAOFHolds tries the server under appendfsync everysec. It syncs once a second, so
// an honest one cannot confirm four writes in a row sooner than this.
func waitAOFHolds(t *testing.T, client *redis.Client) bool {
	do(t, client, "config set appendfsync everysec")
	start := time.Now()
	for range 4 {
		pipe := client.Pipeline()
		pipe.Incr(t.Context(), "probe")
		pipe.Do(t.Context(), "waitaof", 1, 0, 2000)
		_, err := pipe.Exec(t.Context())
		trial.Must(t, err)
	}
	return time.Since(start) >= 2*time.Second
}

// writesAwaitSync wants WAITAOF after each write.
func writesAwaitSync(t *testing.T, client *redis.Client, s *redisstore.Store) {
	t.Helper()
	trial.Must(t, s.Check(t.Context()))
	trial.Must(t, s.Check(checkup.Into(t.Context(), new(checkup.Report)))) // must leave the store as it was
	do(t, client, "config resetstat")
	trial.Write(t, s)
	if stats := client.Info(t.Context(), "commandstats").Val(); !strings.Contains(stats, "cmdstat_waitaof:calls=1,") {
		t.Errorf("the write did not wait for the sync:\n%s", stats)
	}
}

// Which parts of this test run depends on the server's version.
func TestLaxSyncIsAwaitedOrRefused(t *testing.T) {
	for command, remedy := range map[string]string{
		"config set appendfsync everysec":          "set appendfsync always",
		"config set no-appendfsync-on-rewrite yes": "no-appendfsync-on-rewrite",
		"acl setuser default -config|get":          "CONFIG GET",
	} {
		client, s := connect(t, testserver.Start(t, testserver.Redis).Addr())
		do(t, client, command)
		err := s.Check(t.Context())
		switch {
		case !hasWaitAOF(t, client):
			trial.Fails(t, err, remedy)
		case !strings.Contains(command, "rewrite") && !waitAOFHolds(t, client):
			trial.Fails(t, err, remedy, "answers before the sync")
		default:
			writesAwaitSync(t, client, s)
		}
	}
}

// posing is a server that has WAITAOF, and these lines first in INFO.
type posing struct {
	fakeWaitAOF
	lines string
}

func (p posing) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return p.fakeWaitAOF.ProcessHook(func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		if info, ok := cmd.(*redis.StringCmd); ok && cmd.Name() == "info" {
			info.SetVal("\n" + strings.ReplaceAll(p.lines, ",", "\r\n") + "\r\n" + strings.ReplaceAll(info.Val(), "valkey_version", "other"))
		}
		return err
	})
}

func findings(t *testing.T, s *redisstore.Store) string {
	t.Helper()
	var report checkup.Report
	trial.Must(t, s.Check(checkup.Into(t.Context(), &report)))
	return fmt.Sprint(report.Findings())
}

func TestWaitAOFIsTrustedOnlyWhereItHolds(t *testing.T) {
	server := testserver.StartWith(t, testserver.Redis, testserver.Options{Settings: strings.Fields(
		"--appendfsync everysec --user blind on >sesame ~firn +@all -config")})
	for version, holds := range map[string]bool{
		"7.2.0": true, "7.2.11": true, "7.4.0": false, "7.4.2": false, "7.4.3": true, "7.9.224": false, "8.0.0": true, "10.0.0": true, "": false,
		"7.2.4,valkey_version:7.2.8": true, "7.2.4,valkey_version:8.1.3": false, "7.2.4,valkey_version:9.1.0": false,
	} {
		client, s := connect(t, server.Addr())
		client.AddHook(posing{lines: "redis_version:" + version})
		if err := s.Check(t.Context()); (err == nil) != holds {
			t.Errorf("on %s, Check = %v", version, err)
		}
		if found := findings(t, s); strings.Contains(found, "{unsafe durability") == holds {
			t.Errorf("on %s, the findings are %s", version, found)
		}

		client = redis.NewClient(&redis.Options{Addr: server.Addr(), Username: "blind", Password: "sesame"})
		client.AddHook(posing{lines: "redis_version:" + version})
		s = on(t, client)
		if err := s.Check(t.Context()); holds {
			trial.Must(t, err)
		} else {
			trial.Fails(t, err, "allow this user CONFIG GET")
		}
		if found := findings(t, s); strings.Contains(found, "{unsafe durability") == holds {
			t.Errorf("on %s without CONFIG, the findings are %s", version, found)
		}
	}
}

// unsynced is a posing server whose WAITAOF reports no sync.
type unsynced struct{ posing }

func (u unsynced) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return u.posing.ProcessPipelineHook(func(ctx context.Context, cmds []redis.Cmder) error {
		if args := cmds[len(cmds)-1].Args(); len(args) > 1 && args[1] == "return {1, 0}" {
			args[1] = "return {0, 0}"
		}
		return next(ctx, cmds)
	})
}

func TestUnsafeTurnsOffNoWaitForTheDisk(t *testing.T) {
	server := testserver.StartWith(t, testserver.Redis, testserver.Options{Settings: []string{"--appendfsync", "everysec"}})
	for lines, want := range map[string]string{
		"redis_version:8.0.0":                       "did not sync",
		"redis_version:7.4.0":                       "did not sync",
		"aof_rewrite_in_progress:1,aof_base_size:0": "first append-only file",
	} {
		client, _ := connect(t, server.Addr())
		client.AddHook(unsynced{posing{lines: lines}})
		s, err := redisstore.New(client, redisstore.Options{Key: lines, Unsafe: true})
		trial.Must(t, err)
		_, err = s.CompareAndSwap(t.Context(), "k", nil, []byte("v"))
		trial.Fails(t, err, want)
	}
}

func TestFileThatWasTurnedOffAndOnIsAwaited(t *testing.T) {
	t.Parallel()
	server := testserver.StartWith(t, testserver.Redis, testserver.Options{Settings: []string{"--appendonly", "no"}})
	defer server.Kill() // and its child
	client, s := connect(t, server.Addr())
	if !hasWaitAOF(t, client) {
		t.Skip("the server has no WAITAOF")
	}
	do(t, client, "config set appendonly yes")
	old := trial.Write(t, s)
	do(t, client, "config set appendonly no rdb-key-save-delay 600000000")
	do(t, client, "config set appendonly yes")
	trial.Must(t, s.Check(t.Context()))
	if swapped, err := s.CompareAndSwap(t.Context(), "k", old, []byte("lost")); swapped || err == nil {
		t.Errorf("a write that no restart would find = %v, %v", swapped, err)
	}
}

func TestAmazonsServicesAreToldWhatToDo(t *testing.T) {
	server := testserver.StartWith(t, testserver.Redis, testserver.Options{
		Settings: []string{"--appendonly", "no", "--maxmemory-policy", "allkeys-lru", "--rename-command", "CONFIG", ""},
	})
	for service, condition := range map[string]string{"ElastiCache": "synchronous writes", "MemoryDB": "Multi-Region"} {
		client, s := connect(t, server.Addr())
		client.AddHook(posing{lines: "os:Amazon " + service})
		err := s.Check(t.Context())
		trial.Fails(t, err, service, condition, "only needs unsafe=true", "use another store")
		found := findings(t, s)
		if said := fmt.Sprint(err, found); regexp.MustCompile("appendonly|appendfsync|CONFIG").MatchString(said) {
			t.Errorf("a setting that cannot be changed is named in %s", said)
		}
		if !strings.Contains(found, "allkeys-lru") {
			t.Errorf("%s may evict the records, but the findings are %s", service, found)
		}
		s, err = redisstore.New(client, redisstore.Options{Unsafe: true})
		trial.Must(t, err)
		trial.Write(t, s)
	}
}

// Not parallel, since it takes the default logger.
func TestUnsafeWarnsOnceOfTheSetting(t *testing.T) {
	var logged bytes.Buffer
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)
	for _, setting := range []string{"", "appendonly no", "appendfsync everysec", "maxmemory-policy allkeys-lru"} {
		client, _ := connect(t, testserver.Start(t, testserver.Redis).Addr())
		client.AddHook(posing{lines: "redis_version:7.4.0"}) // on which WAITAOF does not make up for everysec
		if setting != "" {
			do(t, client, "config set "+setting)
		}
		s, err := redisstore.New(client, redisstore.Options{Unsafe: true})
		trial.Must(t, err)
		logged.Reset()
		for range 2 {
			trial.Must(t, s.Check(t.Context()))
			trial.Write(t, s)
		}
		if got := logged.String(); strings.Count(got, "WARN") != min(len(setting), 1) || !strings.Contains(got, setting) {
			t.Errorf("with %q the log has %q", setting, got)
		}
	}
}
