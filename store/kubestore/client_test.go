package kubestore

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn/store/internal/trial"
)

type script func(*http.Request) *http.Response

func (s script) RoundTrip(r *http.Request) (*http.Response, error) { return s(r), nil }

func answer(code int, body string, header ...string) *http.Response {
	r := &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
	for pair := range slices.Chunk(header, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return r
}

// scripted returns a store that passes its checks, and whose other requests go to serve.
func scripted(t *testing.T, serve script) *Store {
	dir := BePod(t, "", map[string]string{"token": "sesame"})
	s, err := New(Options{Server: "127.0.0.1:1", Namespace: "ns", TokenFile: filepath.Join(dir, "token")})
	trial.Must(t, err)
	s.records.transport.RegisterProtocol("https", script(func(r *http.Request) *http.Response {
		if r.URL.Query().Has("dryRun") {
			return answer(200, `{"kind":"ConfigMap"}`)
		}
		return serve(r)
	}))
	return s
}

func holding(value string) string {
	return fmt.Sprintf(`{"kind":"ConfigMap","metadata":{"name":%q},"data":{"format":"1","key":"k"},"binaryData":{"value":%q}}`, nameOf("k"), value)
}

const oldText, newText = "b2xk", "bmV3" // "old" and "new" in base64

func TestAnUnclearAnswerIsAnErrorAndNothingIsResent(t *testing.T) {
	for _, c := range []struct {
		code        int
		body, cause string
	}{
		{500, `{"reason":"ServerTimeout","message":"try again"}`, "try again"},
		{503, "no healthy upstream", "503"},
		{504, `{"reason":"Timeout"}`, "504"},
		{307, "", "307"},
		{404, "404 page not found", "404"},
		{409, `{"reason":"Conflict","message":"cannot be fulfilled on resourcequotas"}`, "resourcequotas"},
		{422, "from a proxy, sesame", "422"},
		{200, "<html>", "is it a Kubernetes API server"},
		{200, "{}", "is it a Kubernetes API server"},
	} {
		requests := 0
		s := scripted(t, func(*http.Request) *http.Response {
			requests++
			return answer(c.code, c.body, "Retry-After", "1", "Location", "https://127.0.0.1:2/")
		})
		_, loadErr := s.Load(t.Context(), "k")
		_, listErr := s.List(t.Context(), "")
		_, createErr := s.CompareAndSwap(t.Context(), "k", nil, []byte("new"))
		_, swapErr := s.CompareAndSwap(t.Context(), "k", []byte("old"), []byte("new"))
		for _, err := range []error{loadErr, listErr, createErr, swapErr} {
			if trial.Fails(t, err, c.cause); strings.Contains(fmt.Sprint(err), "sesame") {
				t.Errorf("the token shows in %v", err)
			}
		}
		if requests != 4 {
			t.Errorf("4 calls that got %d %s made %d requests", c.code, c.body, requests)
		}
	}
}

func TestASwapIsAnsweredOnlyOnEvidence(t *testing.T) {
	for name, c := range map[string]struct{ patch, get *http.Response }{
		"another value is stored":   {patch: answer(200, holding(oldText))},
		"the record cannot be read": {answer(422, `{"reason":"Invalid"}`), answer(500, "")},
		"the record is as expected": {answer(422, `{"reason":"Invalid"}`), answer(200, holding(oldText))},
	} {
		s := scripted(t, func(r *http.Request) *http.Response {
			return map[string]*http.Response{"PATCH": c.patch, "GET": c.get}[r.Method]
		})
		if swapped, err := s.CompareAndSwap(t.Context(), "k", []byte("old"), []byte("new")); err == nil {
			t.Errorf("%s: the swap is %v, with no error", name, swapped)
		}
	}
}

func TestRetryAfterIsHonouredWithJitter(t *testing.T) {
	for header, least := range map[string]time.Duration{"3": 3 * time.Second, "": time.Second, "0": time.Second, "-1": time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var times []time.Time
			s := scripted(t, func(*http.Request) *http.Response {
				if times = append(times, time.Now()); len(times) < 3 {
					return answer(429, "", "Retry-After", header)
				}
				return answer(200, holding(newText))
			})
			if swapped, err := s.CompareAndSwap(t.Context(), "k", []byte("old"), []byte("new")); !swapped {
				t.Fatal(err)
			}
			first, second := times[1].Sub(times[0]), times[2].Sub(times[1])
			if min(first, second) < least || max(first, second) > 2*least || first == second {
				t.Errorf("after Retry-After %q the pauses are %v and %v", header, first, second)
			}
		})
	}
}

func TestAPauseBeyondTheDeadlineEndsWithTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := 0
		s := scripted(t, func(*http.Request) *http.Response {
			requests++
			return answer(429, "", "Retry-After", "99999999999999999999")
		})
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		began := time.Now()
		_, err := s.Load(ctx, "k")
		if trial.Fails(t, err, "429", "flow control"); requests != 1 || time.Since(began) < 8*time.Second {
			t.Errorf("%d requests in %v", requests, time.Since(began))
		}
	})
}

func TestTheClockIsWithinTheServersSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ahead time.Duration
		s := scripted(t, func(*http.Request) *http.Response {
			return answer(200, `{"kind":"ConfigMapList"}`, "Date", time.Now().Add(ahead).UTC().Format(http.TimeFormat))
		})
		for range 10 {
			time.Sleep(110 * time.Millisecond)
			for _, ahead = range []time.Duration{0, 300 * time.Millisecond, 2 * time.Second, -2 * time.Second, -time.Hour} {
				now, err := s.Now(t.Context())
				// No skew is ever made up, so a right clock passes any MaxSkew.
				if told := time.Until(now); err != nil || (told-ahead).Abs() > time.Second || told.Abs() > ahead.Abs() {
					t.Errorf("a server that is %v ahead seems %v ahead: %v", ahead, told, err)
				}
			}
		}
	})
}

func TestListReadsEveryPageOfOneFolder(t *testing.T) {
	s := scripted(t, func(r *http.Request) *http.Response {
		if got := r.URL.Query().Get("labelSelector"); got != "firn/folder0="+nameOf("") {
			t.Errorf("the selector is %q", got)
		}
		if r.URL.Query().Get("continue") != "a&b" {
			return answer(200, `{"kind":"ConfigMapList","metadata":{"continue":"a&b"},"items":[]}`)
		}
		return answer(200, `{"kind":"ConfigMapList","items":[`+holding(oldText)+`]}`)
	})
	if found, err := s.List(t.Context(), "k"); string(found["k"]) != "old" {
		t.Errorf("List = %q, %v", found, err)
	}
}
