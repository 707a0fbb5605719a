package test

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/firn-id/firn/internal/test/servetest"
)

const shardedLayout = "time=41,site=3,host=3,seq=12,shard=4,caller=shard"

// serveWithoutStore returns a server whose store is gone and whose reservation
// has run out, by drawing IDs from path.
func serveWithoutStore(t *testing.T, layout, path string) *servetest.Server {
	dir := filepath.Join(t.TempDir(), "store")
	s := serve(t, newFirn(t, "FIRN_STORE=file:"+dir), "--layout", layout,
		"--reserve", "500ms", "--max-lead", "10ms", "--max-wait", "2s")
	check(t, os.Rename(dir, dir+".gone"))
	for start := time.Now(); get(t, s, path+"?n=1000").status == http.StatusOK; {
		if time.Since(start) > time.Minute {
			t.Fatal("the server still gives IDs")
		}
	}
	return s
}

// Every answer must fit the file, and every answer in the file must occur.
func TestOpenAPIFitsTheAnswers(t *testing.T) {
	good := serve(t, newFirn(t), "--layout", shardedLayout)
	plain := serve(t, newFirn(t))
	locked := serve(t, newFirn(t, "FIRN_TOKEN="+secret))
	broken := serveWithoutStore(t, shardedLayout, "/v1/shards/1/ids")
	brokenPlain := serveWithoutStore(t, "twitter", "/v1/ids")

	doc, err := openapi3.NewLoader().LoadFromData(get(t, good, "/openapi.yaml").body)
	check(t, err)
	check(t, doc.Validate(t.Context()))

	for pattern, item := range doc.Paths.Map() {
		if item.Get == nil { // see TestOpenAPIFitsALender
			continue
		}
		route := &routers.Route{Spec: doc, Path: pattern, PathItem: item, Method: http.MethodGet, Operation: item.Get}
		seen := map[string]bool{}
		try := func(s *servetest.Server, value, query string, headers ...string) {
			a := get(t, s, strings.NewReplacer("{tag}", value, "{key}", value, "{id}", value).Replace(pattern)+query, headers...)
			seen[strconv.Itoa(a.status)] = true
			wantFit(t, route, a)
		}
		const id = "1541815603606036480"
		for _, value := range []string{"order", id} {
			for _, s := range []*servetest.Server{good, plain} {
				try(s, value, "")
				try(s, value, "?n=3")
				try(s, value, "?snowflakeId="+id)
				try(s, value, "?snowflakeId=x")
				try(s, value, "?n=3", "Accept: text/plain")
				try(s, value, "", "Accept: application/json")
			}
			try(good, value, "?n=0&id=x")
			try(good, value, "", "Host: other.example")
			try(locked, value, "")
			try(broken, value, "")
			try(brokenPlain, value, "")
		}
		for status := range item.Get.Responses.Map() {
			if !seen[status] {
				t.Errorf("%s never answered %s", pattern, status)
			}
		}
	}
}

func wantFit(t *testing.T, route *routers.Route, a answer) {
	t.Helper()
	if a.header.Get("Cache-Control") != "no-store" {
		t.Errorf("%s can be cached", a.request.URL)
	}
	input := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: a.request, Route: route},
		Status:                 a.status,
		Header:                 a.header,
		Options:                &openapi3filter.Options{IncludeResponseStatus: true},
	}
	if err := openapi3filter.ValidateResponse(t.Context(), input.SetBodyBytes(a.body)); err != nil {
		t.Errorf("%s answered %d: %v", a.request.URL, a.status, err)
	}
}
