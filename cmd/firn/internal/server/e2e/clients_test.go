package e2e

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/leafdb"
	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/testserver"
)

func TestHTTPClient(t *testing.T) {
	for _, gen := range []string{"cached", "atomic"} {
		t.Run(gen, func(t *testing.T) {
			b := newFirn(t)
			s, start := serve(t, b, "--gen", gen, "--pprof", "127.0.0.1:0"), time.Now()

			ids, err := getIDs(s, "/v1/ids?n=100000")
			if check(t, err); !slices.IsSorted(ids) {
				t.Error("a batch does not ascend")
			}
			others, err := parseIDs(append(strings.Fields(run(t, b, "next", "-n", "10")), mustGet(t, s, "/api/snowflake/get/x")))
			check(t, err)
			wantDistinct(t, append(ids, others...), 100_011)
			if at := (firn.Layout{}).Decode(ids[0]).Time; at.Before(start.Add(-time.Second)) || time.Until(at) > time.Second {
				t.Errorf("an ID asked for at %v has the time %v", start, at)
			}
			if got, want := mustGet(t, s, "/v1/decode/"+ids[0].String()), run(t, b, "decode", "--json", ids[0].String()); got != want {
				t.Errorf("the server decodes %s and the command %s", got, want)
			}

			if _, err := getIDs(s, "/v1/tags/late/ids"); err == nil || !strings.HasPrefix(err.Error(), "404") {
				t.Errorf("an unknown tag: %v", err)
			}
			run(t, b, "tags", "create", "late", "--start", "41")
			if got := mustGet(t, s, "/v1/tags/late/ids?n=2"); got != `{"ids":["41","42"]}`+"\n" {
				t.Errorf("a tag created while the server runs: %s", got)
			}

			if got := mustGet(t, s, "/healthz") + mustGet(t, s, "/readyz"); got != "ok\nok\n" {
				t.Errorf("health: %q", got)
			}
			if got := mustGet(t, s, "/metrics"); !strings.Contains(got, "\nfirn_store_up 1\n") {
				t.Errorf("metrics: %s", got)
			}
			if got, err := get(web, "http://"+s.Pprof+"/debug/pprof/goroutine?debug=1"); err != nil || !strings.Contains(got, "server.(*Server).Serve") {
				t.Errorf("pprof: %v, %.200s", err, got)
			}
		})
	}
}

func TestRedisCLI(t *testing.T) {
	program := servetest.Need(t, "redis-cli")
	s := serve(t, newFirn(t, "FIRN_TOKEN="+secret))
	host, port, _ := net.SplitHostPort(s.RESP)
	cli := func(password, input string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"-h", host, "-p", port}, args...)...)
		cmd.Env, cmd.Stdin = []string{"REDISCLI_AUTH=" + password}, strings.NewReader(input)
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	for _, c := range []struct{ got, want string }{
		{cli(secret, "", "INCR", "order"), "1\n"},
		{cli(secret, "", "-3", "INCR", "order"), "2\n"},
		{cli(secret, "incr order\nincr order\n"), "3\n4\n"},
		{cli(secret, strings.Repeat("INCR order\r\n", 5000), "--pipe"), "errors: 0, replies: 5000\n"},
		{cli("wrong", "", "INCR", "order"), "NOAUTH"},
		{cli(secret, "", "INCR", "order"), "5005\n"},
		{cli(secret, "", "INCR", "odrer"), `ERR unknown tag "odrer"`},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
	ids, err := parseIDs(strings.Fields(cli(secret, "NEXTID\nNEXTID 1000\n")))
	check(t, err)
	wantDistinct(t, ids, 1001)
}

func TestGoRedis(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			s, ctx := serve(t, newFirn(t, "FIRN_TOKEN="+secret)), t.Context()
			client := redis.NewClient(&redis.Options{Addr: s.RESP, Password: secret, Protocol: protocol, ClientName: "test", ReadTimeout: time.Minute})
			defer client.Close()

			pipe := client.Pipeline()
			for range 10_000 {
				pipe.Incr(ctx, "order")
			}
			replies, err := pipe.Exec(ctx)
			check(t, err)
			for i, reply := range replies {
				if got := reply.(*redis.IntCmd).Val(); got != int64(i+1) {
					t.Fatalf("INCR number %d gave %d", i+1, got)
				}
			}

			one, err := client.Do(ctx, "NEXTID").Int64()
			check(t, err)
			texts, err := client.Do(ctx, "NEXTID", 100_000).StringSlice()
			check(t, err)
			ids, err := parseIDs(texts)
			check(t, err)
			wantDistinct(t, append(ids, firn.ID(one)), 100_001)

			stranger := redis.NewClient(&redis.Options{Addr: s.RESP, Password: "wrong", Protocol: protocol, ReadTimeout: time.Minute})
			defer stranger.Close()
			if err := stranger.Incr(ctx, "order").Err(); !redis.HasErrorPrefix(err, "WRONGPASS") {
				t.Errorf("with a wrong password: %v", err)
			}
		})
	}
}

func TestLeafsClientsOnLeafsTable(t *testing.T) {
	url := testserver.StartWith(t, testserver.MySQL, testserver.Options{Password: secret}).URL()
	db, _, err := leafdb.Open(url)
	check(t, err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE leaf_alloc (biz_tag VARCHAR(128) PRIMARY KEY, max_id BIGINT, step INT,
		description VARCHAR(256), update_time TIMESTAMP) SELECT 'pay' biz_tag, 4001 max_id, 2000 step, 'payments' description`)
	check(t, err)

	s := serve(t, built.With("FIRN_STORE="+url, "FIRN_MAX_WAIT=20s"), "--leaf-table", "leaf_alloc")
	if got := mustGet(t, s, "/api/segment/get/pay") + " " + mustGet(t, s, "/api/segment/get/pay"); got != "4001 4002" {
		t.Errorf("got %s", got)
	}
	if page := mustGet(t, s, "/db"); !strings.Contains(page, "payments") || strings.Contains(page, secret) {
		t.Errorf("the page must have the row and not the password: %s", page)
	}
	mustGet(t, s, "/readyz")
	if ids, err := getIDs(s, "/v1/ids"); err == nil || !strings.Contains(err.Error(), "firn init") {
		t.Errorf("without a namespace: %v, %v", ids, err)
	}
}
