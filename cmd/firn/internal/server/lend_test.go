package server

import (
	"io"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/firn-id/firn/cmd/firn/internal/server/token"
	"github.com/firn-id/firn/internal/lend"
)

const (
	storeSecret = "the-token-of-the-store"
	storeBearer = "Authorization: Bearer " + storeSecret
	greeting    = `{"v":1,"op":"greet"}`
)

func withLending(cfg *setup) {
	cfg.Lender = lend.New(cfg.firn.Store, "default")
	cfg.StoreTokens, _ = token.Parse(storeSecret)
}

func (f *fixture) borrow(body string, headers ...string) *httptest.ResponseRecorder {
	r, w := request("POST "+lend.Path, headers...), httptest.NewRecorder()
	r.Body = io.NopCloser(strings.NewReader(body))
	f.ServeHTTP(w, r)
	return w
}

func TestTheStoreHasATokenOfItsOwn(t *testing.T) {
	wantError(t, newFixture(t).borrow(greeting, storeBearer), 404, "not_found")
	wantError(t, newFixture(t, withToken).borrow(greeting, bearer), 404, "not_found")
	wantError(t, newFixture(t, withLending, func(cfg *setup) { cfg.AnyHost = true }).borrow(greeting), 401, "unauthorized")

	f := newFixture(t, withToken, withLending)
	wantError(t, f.borrow(greeting, bearer), 401, "unauthorized")
	wantError(t, f.get("/v1/ids", storeBearer), 401, "unauthorized")
	wantError(t, f.borrow(greeting, storeBearer, "Sec-Fetch-Site: cross-site"), 403, "forbidden")
	if message := wantError(t, f.get(lend.Path, storeBearer), 405, "method_not_allowed"); message != "use POST" {
		t.Errorf("a GET is told to %s", message)
	}
	if w := f.borrow(greeting, storeBearer); w.Code != 200 || !strings.Contains(w.Body.String(), "namespace default of store") {
		t.Errorf("%d: %s", w.Code, w.Body)
	}
	// The clients' token opens no other spelling of the path.
	for _, path := range []string{"/v1/%73tore", "/v1/store/", "/v1//store", "/v1/ids/../store", "/v1%2Fstore"} {
		if w := f.get("POST "+path, bearer); w.Code == 200 || w.Code == 400 {
			t.Errorf("%s: %d", path, w.Code)
		}
	}
}

func TestBadStoreCallsAreRefusedAndCounted(t *testing.T) {
	f := newFixture(t, withLending)
	for body, want := range map[string]string{
		``:                                       "no version",
		`{"v":2,"op":7}`:                         "borrower speaks version 2",
		`{"v":1,"op":"delete"}`:                  `unknown op "delete"`,
		`{"v":1,"op":"swap","old":7}`:            "cannot unmarshal",
		`{"v":1,"op":"swap","key":"default/k"}`:  "value of 0 bytes",
		`{"v":1,"op":"load","key":"default/.."}`: "store key",
		`{"v":1,"op":"now","timeout_ns":-1}`:     "negative",
		strings.Repeat(" ", lend.MaxRequest+1):   "over 262144 bytes",
	} {
		if message := wantError(t, f.borrow(body, storeBearer), 400, "bad_request"); !strings.Contains(message, want) {
			t.Errorf("%.50s: %s", body, message)
		}
	}
	f.borrow(`{"v":1,"op":"load","key":"other/k"}`, storeBearer)
	metrics := f.get("/metrics").Body.String()
	for _, want := range []string{`{code="bad_request",protocol="http"} 8`, `{code="forbidden",protocol="http"} 1`} {
		if !strings.Contains(metrics, "firn_server_errors_total"+want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
