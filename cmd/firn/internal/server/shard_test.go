package server

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/firntest"
)

const shardedLayout = "time=41,worker=7,seq=8,shard=7,caller=shard,epoch=1990-01-01"

func TestShardIDsAreTheGeneratorsInTheKeysShard(t *testing.T) {
	f := newFixture(t, withLayout(shardedLayout))
	twin := &firntest.Generator{Layout: f.Settings.Layout}
	for _, c := range []struct {
		key      string
		n, shard int
	}{{"1001", 1, 105}, {"0", 2, 0}, {"010", 513, 10}, {"18446744073709551615", 100_000, 127}} {
		var want []string
		for range c.n {
			id, _ := twin.Next()
			want = append(want, (id + firn.ID(c.shard)).String())
		}
		w := f.get(fmt.Sprintf("/v1/shards/%s/ids?n=%d", c.key, c.n))
		if w.Code != 200 || w.Body.String() != `{"ids":["`+strings.Join(want, `","`)+"\"]}\n" {
			t.Errorf("%+v: %d %.100s", c, w.Code, w.Body)
		}
	}

	f.gen.Fail(firn.ErrStoreUnavailable)
	wantError(t, f.get("/v1/shards/1/ids"), 503, "store_unavailable")
	wantError(t, f.get("/v1/shards/1/ids?n=5"), 503, "store_unavailable")
}

func TestBadShardKeysUseUpNoID(t *testing.T) {
	f := newFixture(t, withLayout(shardedLayout))
	for _, key := range []string{"-1", "18446744073709551616", "alice", "1.5", "0x10", "", ".", "..", "%2E%2E", "1/2", "%ff"} {
		if message := wantError(t, f.get("/v1/shards/"+key+"/ids"), 400, "bad_request"); !strings.Contains(message, "from 0 to 18446744073709551615") {
			t.Errorf("key %q: %s", key, message)
		}
	}
	wantError(t, f.get("/v1/shards/ids"), 404, "not_found")

	plain := newFixture(t)
	if message := wantError(t, plain.get("/v1/shards/7/ids"), 400, "bad_request"); !strings.Contains(message, "caller=shard") {
		t.Errorf("without shards: %s", message)
	}
	for _, f := range []*fixture{f, plain} {
		first, _ := (&firntest.Generator{Layout: f.Settings.Layout}).Next()
		if id, _ := f.gen.Next(); id != first {
			t.Errorf("the next ID is %d, not the first, %d", id, first)
		}
	}
}

func TestALayoutWithShardsGivesNoIDWithoutAKey(t *testing.T) {
	const route = "/v1/shards/{key}/ids"
	f := newFixture(t, withLayout(shardedLayout))
	for path, status := range map[string]int{"/v1/ids": 400, "/v1/ids?n=5": 400, "/api/snowflake/get/1001": 500} {
		if message := wantError(t, f.get(path), status, "bad_request"); !strings.Contains(message, route) {
			t.Errorf("%s: %s", path, message)
		}
	}
	r := f.run()
	for _, command := range []string{"NEXTID", "NEXTID 5"} {
		if reply := r.talk(commands(command)); !strings.HasPrefix(reply, "-ERR ") || !strings.Contains(reply, route) {
			t.Errorf("%s: %q", command, reply)
		}
	}
	for _, path := range []string{"/v1/tags/order/ids", "/api/segment/get/order", "/readyz"} {
		if w := f.get(path); w.Code != 200 {
			t.Errorf("%s: %d %s", path, w.Code, w.Body)
		}
	}
}

func TestDecodingShowsTheShard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _ := newRealFixture(t, withLayout(shardedLayout), func(cfg *setup) { cfg.firn.Workers = "7" })
		id := strings.TrimSpace(f.get("/v1/shards/1001/ids", "Accept: text/plain").Body.String())
		wantText(t, f.get("/?id="+id).Body, "Worker 7", "Field shard 105", "Made by pid")
		if got := f.get("/v1/decode/" + id).Body.String(); !strings.Contains(got, `"worker":7,`) || !strings.Contains(got, `"fields":{"shard":105}}`) {
			t.Errorf("decoded as %s", got)
		}
	})
}
