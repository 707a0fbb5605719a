package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/firntest"
	"github.com/firn-id/firn/segment"
)

func TestIDsAreTheGeneratorsInBothForms(t *testing.T) {
	f, twin := newFixture(t), new(firntest.Generator)
	expect := func(n int) (want []string) {
		for range n {
			id, _ := twin.Next()
			want = append(want, id.String())
		}
		return want
	}
	for query, n := range map[string]int{"": 1, "?n=1": 1, "?_=123": 1, "?n=2": 2, "?_x=y&n=513": 513, "?n=100000": 100_000} {
		w := f.get("/v1/ids" + query)
		want, _ := json.Marshal(map[string][]string{"ids": expect(n)})
		if w.Code != 200 || w.Body.String() != string(want)+"\n" || w.Header().Get("Content-Type") != "application/json" {
			t.Errorf("%q: %d %.100s", query, w.Code, w.Body)
		}
		w = f.get("/v1/ids"+query, "Accept: text/plain")
		if w.Body.String() != strings.Join(expect(n), "\n")+"\n" {
			t.Errorf("%q as text: %d %.100s", query, w.Code, w.Body)
		}
		if length := w.Header().Get("Content-Length"); n > 1 && length != strconv.Itoa(w.Body.Len()) {
			t.Errorf("%q: Content-Length %s for %d bytes", query, length, w.Body.Len())
		}
	}
}

func TestAccept(t *testing.T) {
	f := newFixture(t)
	for accept, wantText := range map[string]bool{
		"text/plain": true, "text/plain; charset=utf-8": true, "text/plain, */*; q=0.01": true,
		"application/json;q=0.5, text/plain": true,
		"*/*":                                false, "application/json, text/plain, */*": false, "text/plain;q=0": false,
		"text/html,application/xhtml+xml,*/*;q=0.8": false, ";;/plain": false,
	} {
		if got := f.get("/v1/ids", "Accept: "+accept).Header().Get("Content-Type"); strings.HasPrefix(got, "text/plain") != wantText {
			t.Errorf("Accept: %s gave %s", accept, got)
		}
	}
}

func TestBadSizes(t *testing.T) {
	f := newFixture(t)
	for _, n := range []string{"0", "-1", "100001", "", "x", "1.5", "1e3", "99999999999999999999", "1&n=2", "%zz", "5;x"} {
		for _, path := range []string{"/v1/ids", "/v1/shards/7/ids", "/v1/tags/order/ids"} {
			if message := wantError(t, f.get(path+"?n="+n), 400, "bad_request"); !strings.Contains(message, "1 to 100000") {
				t.Errorf("n=%s: %s", n, message)
			}
		}
	}
}

func TestUnknownParameters(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{"/v1/ids", "/v1/shards/7/ids", "/v1/tags/order/ids", "/v1/tags/order/range", "/v1/tags/order/dated", "/v1/decode/1541815603606036480"} {
		for query, name := range map[string]string{"shard=1001": "shard", "count=5": "count", "_=1&N=2": "N", "5": "5", "x_": "x_"} {
			if message := wantError(t, f.get(path+"?"+query), 400, "bad_request"); !strings.Contains(message, strconv.Quote(name)) {
				t.Errorf("%s?%s: %s", path, query, message)
			}
		}
	}
	wantError(t, f.get("/v1/ids?n=2&shard=1001"), 400, "bad_request")
	if got := f.get("/api/segment/get/order?t=1").Body.String(); got != "1" {
		t.Errorf("the first number is %s", got)
	}
	for _, target := range []string{
		"/v1/decode/1541815603606036480?_t=1", "/api/snowflake/get/any?t=1", "/decodeSnowflakeId?snowflakeId=1&t=1",
		"/healthz?probe=1", "/readyz?verbose", "/metrics?format=prometheus",
	} {
		if w := f.get(target); w.Code != 200 {
			t.Errorf("%s: %d %s", target, w.Code, w.Body)
		}
	}
}

func TestTags(t *testing.T) {
	f := newFixture(t)
	for _, tag := range []string{"a/b", "../x", "a b?c#d%", "订单", "<b>", "'; DROP TABLE x", "a\nb", "/a/"} {
		check(t, f.Counters.Create(t.Context(), segment.Tag{Name: tag, Next: 7}))
		escaped := url.PathEscape(tag)
		got := f.get("/v1/tags/"+escaped+"/ids").Body.String() +
			f.get("/v1/tags/"+escaped+"/ids?n=3", "Accept: text/plain").Body.String() +
			f.get("/api/segment/get/"+escaped).Body.String()
		if want := "{\"ids\":[\"7\"]}\n8\n9\n10\n11"; got != want {
			t.Errorf("tag %q: got %q, want %q", tag, got, want)
		}
	}
	wantError(t, f.get("/v1/tags/odrer/ids"), 404, "unknown_tag")
	wantError(t, f.get("/v1/tags/odrer/ids?n=5"), 404, "unknown_tag")
	wantError(t, f.get("/v1/tags/"+strings.Repeat("x", 129)+"/ids"), 400, "bad_request")
	wantError(t, f.get("/v1/tags/%ff/ids"), 400, "bad_request")

	check(t, f.Counters.Create(t.Context(), segment.Tag{Name: "last", Next: math.MaxInt64 - 2}))
	wantError(t, f.get("/v1/tags/last/ids?n=5"), 503, "exhausted")
}

func TestRange(t *testing.T) {
	f := newFixture(t)
	for _, n := range []string{"0", "-1", "1000001", "4294967297", "x", "1&n=2"} {
		if message := wantError(t, f.get("/v1/tags/order/range?n="+n), 400, "bad_request"); !strings.HasSuffix(message, "1 to 1000000") {
			t.Errorf("n=%s: %s", n, message)
		}
	}
	got := f.get("/v1/tags/order/range?n=1000000").Body.String() + f.get("/v1/tags/order/range").Body.String() +
		f.get("/v1/tags/order/range?n=3", "Accept: text/plain").Body.String()
	if want := `{"first":"1","last":"1000000"}` + "\n" + `{"first":"1000001","last":"1000001"}` + "\n1000002\n1000004\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	check(t, f.Counters.Create(t.Context(), segment.Tag{Name: "odd", Increment: 2}))
	wantError(t, f.get("/v1/tags/odd/range?n=2"), 400, "bad_request")
	check(t, f.Counters.Create(t.Context(), segment.Tag{Name: "last", Next: math.MaxInt64 - 2}))
	wantError(t, f.get("/v1/tags/last/range?n=3"), 503, "exhausted")
}

func TestTagsThatLookLikePathsStayTags(t *testing.T) {
	f := newFixture(t)
	for _, tag := range []string{"..", ".", "%2F", "%2E%2E"} {
		wantError(t, f.get("/v1/tags/"+tag+"/ids"), 404, "unknown_tag")
		wantError(t, f.get("/v1/tags/"+tag+"/range"), 404, "unknown_tag")
	}
}

func TestAFailureNeverAnswers200(t *testing.T) {
	for cause, code := range map[error]string{
		firn.ErrBusy: "busy", firn.ErrStoreUnavailable: "store_unavailable", firn.ErrNoWorker: "no_worker",
		firn.ErrClockRollback: "clock", firn.ErrClockSkew: "clock", firn.ErrTimeOutOfRange: "exhausted",
		firn.ErrClosed: "unavailable", errors.New("a damaged record"): "unavailable",
	} {
		f := newFixture(t)
		f.gen.Fail(fmt.Errorf("%w: the remedy", cause))
		w := f.get("/v1/ids")
		if message := wantError(t, w, 503, code); !strings.HasSuffix(message, "the remedy") || w.Header().Get("Retry-After") != "1" {
			t.Errorf("%v: %s, %v", cause, message, w.Header())
		}
		wantError(t, f.get("/api/snowflake/get/x"), 500, code)

		f.gen.FailAfter(99_999, cause)
		wantError(t, f.get("/v1/ids?n=100000", "Accept: text/plain"), 503, code)
	}
}

func TestDecode(t *testing.T) {
	f := newFixture(t, withLayout("discord"))
	const want = `{"id":"175928847299117063","time":"2016-04-30T11:18:25.796Z","worker":32,"seq":7,"fields":{"worker":1,"process":0}}` + "\n"
	if got := f.get("/v1/decode/175928847299117063").Body.String(); got != want {
		t.Errorf("got %s", got)
	}
	f = newFixture(t, withLayout("js"))
	for _, id := range []string{"0", "-1", "1e5", "x", "9223372036854775808", "175928847299117063"} {
		own := wantError(t, f.get("/v1/decode/"+id), 400, "bad_request")
		w := f.get("/decodeSnowflakeId?snowflakeId=" + id)
		var leafs map[string]string
		check(t, json.Unmarshal(w.Body.Bytes(), &leafs))
		if !strings.HasPrefix(strings.TrimLeft(own, `"`), id) || w.Code != 200 || len(leafs) != 1 || leafs["errorMsg"] != "snowflakeId: "+own {
			t.Errorf("%s: the message is %q, and Leaf's answer %d %s", id, own, w.Code, w.Body)
		}
	}
	wantError(t, f.get("/decodeSnowflakeId"), 400, "bad_request")
}

func TestLeaf(t *testing.T) {
	f := newFixture(t)
	id, _ := new(firntest.Generator).Next()
	local := time.UnixMilli(1656432460105).Format("2006-01-02 15:04:05.000")
	for path, want := range map[string]string{
		"/api/snowflake/get/anything":                        id.String(),
		"/api/segment/get/order":                             "1",
		"/decodeSnowflakeId?snowflakeId=1541815603606036480": `{"timestamp":"1656432460105(` + local + `)","workerId":"378","sequenceId":"0"}` + "\n",
	} {
		if w := f.get(path); w.Code != 200 || w.Body.String() != want || w.Header().Get("Cache-Control") != "no-store" {
			t.Errorf("%s: %d %q %v, want %q", path, w.Code, w.Body, w.Header(), want)
		}
	}
	wantError(t, f.get("/api/segment/get/odrer"), 500, "unknown_tag")
}

func TestLeafClientsOnSpring(t *testing.T) {
	f := newFixture(t)
	const text, json = "text/plain; charset=utf-8", "application/json"
	ids, number := new(firntest.Generator), 0
	for accept, contentType := range map[string]string{
		"application/json":                     json,
		"application/json, application/*+json": json, // RestTemplate, for a Long
		"application/xml, text/xml, application/json, application/*+xml, application/*+json": json,
		"text/plain, application/json, application/*+json, */*":                              text, // for a String
		"application/json, text/plain, */*":                                                  text,
		"application/json;q=0":                                                               text,
		"*/*":                                                                                text,
	} {
		for _, target := range []string{"GET %s", "GET %s/", "POST %s", "POST %s/"} {
			id, _ := ids.Next()
			number++
			for path, want := range map[string]string{"/api/snowflake/get/any": id.String(), "/api/segment/get/order": fmt.Sprint(number)} {
				w := f.get(fmt.Sprintf(target, path), "Accept: "+accept)
				if w.Code != 200 || w.Body.String() != want || w.Header().Get("Content-Type") != contentType {
					t.Errorf(target+", %s: %d %q %v, want %s as %s", path, accept, w.Code, w.Body, w.Header(), want, contentType)
				}
			}
		}
	}
	if w := f.get("POST /decodeSnowflakeId/?snowflakeId=1541815603606036480"); !strings.Contains(w.Body.String(), `"workerId":"378"`) {
		t.Errorf("decoding: %d %s", w.Code, w.Body)
	}
	// An encoded slash is part of the tag, and a form on another site gets nothing.
	wantError(t, f.get("/api/segment/get/order%2F"), 500, "unknown_tag")
	wantError(t, f.get("/api/segment/get/order/more"), 404, "not_found")
	wantError(t, f.get("POST /api/segment/get/order", "Origin: https://other.example"), 403, "forbidden")
}

func TestWrongRoutesAndMethodsUseNoNumber(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{"/v1", "/v1/ids/", "/v2/ids", "/debug/pprof/"} {
		wantError(t, f.get(path), 404, "not_found")
	}
	for _, target := range []string{"POST /v1/ids", "HEAD /v1/ids", "HEAD /v1/tags/order/ids", "HEAD /v1/tags/order/range", "HEAD /api/segment/get/order", "HEAD /api/segment/get/order/", "DELETE /"} {
		wantError(t, f.get(target), 405, "method_not_allowed")
	}
	if got := f.get("/api/segment/get/order").Body.String(); got != "1" {
		t.Errorf("the first number is %s", got)
	}
	if w := f.get("HEAD /readyz"); w.Code != 200 {
		t.Errorf("HEAD /readyz: %d", w.Code)
	}
}
