package test

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/firn-id/firn/internal/test/servetest"
)

func TestOpenAPIFitsALender(t *testing.T) {
	lender, plain := serve(t, newFirn(t, "FIRN_STORE_TOKEN="+secret), "--lend-store"), serve(t, newFirn(t))
	doc, err := openapi3.NewLoader().LoadFromData(get(t, plain, "/openapi.yaml").body)
	check(t, err)
	item := doc.Paths.Value("/v1/store")
	route := &routers.Route{Spec: doc, Path: "/v1/store", PathItem: item, Method: http.MethodPost, Operation: item.Post}

	seen := map[string]bool{}
	try := func(s *servetest.Server, fields string, headers ...string) {
		body := []byte(`{"v":1,` + fields + `}`)
		r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.HTTP+route.Path, bytes.NewReader(body))
		check(t, err)
		for _, h := range append([]string{"Content-Type: application/json", "Authorization: Bearer " + secret}, headers...) {
			name, value, _ := strings.Cut(h, ": ")
			r.Header.Set(name, value)
		}
		check(t, openapi3filter.ValidateRequest(t.Context(), &openapi3filter.RequestValidationInput{
			Request: r, Route: route, Options: &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
		}))
		res, err := web.Do(r)
		check(t, err)
		defer res.Body.Close()
		body, err = io.ReadAll(res.Body)
		check(t, err)
		seen[strconv.Itoa(res.StatusCode)] = true
		wantFit(t, route, answer{r, res.StatusCode, res.Header, body})
	}
	for _, fields := range []string{
		`"op":"greet"`, `"op":"check","read_only":true`, `"op":"now","timeout_ns":5000000000`, `"op":"standing","lender":"x","failovers":0`,
		`"op":"swap","key":"default/k","new":"AA==","claim":{"term_ns":1,"starts":true}`, `"op":"swap","key":"default/k","old":"AA==","new":"AQ=="`,
		`"op":"load","key":"default/k"`, `"op":"list"`, `"op":"greet","store":"another"`, `"op":"load"`,
	} {
		try(lender, fields)
	}
	try(lender, `"op":"greet"`, "Authorization: Bearer wrong")
	try(lender, `"op":"greet"`, "Sec-Fetch-Site: cross-site")
	try(plain, `"op":"greet"`)
	for status := range item.Post.Responses.Map() {
		if !seen[status] {
			t.Errorf("it never answered %s", status)
		}
	}
}
