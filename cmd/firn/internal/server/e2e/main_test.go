// Package e2e tests the real firn binary with real clients.
package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn"
	_ "github.com/firn-id/firn/cmd/firn/internal/cli" // so that a change in the binary voids a cached result
	"github.com/firn-id/firn/internal/test/servetest"
)

const secret = "a-token-of-the-tests"

var built servetest.Binary

func TestMain(m *testing.M) {
	if runtime.GOOS == "windows" {
		fmt.Println("skipped: these tests send SIGTERM")
		return
	}
	dir, err := os.MkdirTemp("", "firn-e2e")
	if err == nil {
		defer os.RemoveAll(dir)
		built, err = servetest.Build(dir)
	}
	if err != nil {
		panic(err)
	}
	redis.SetLogger(silence{}) // go-redis logs every dial of a server that was killed
	m.Run()
}

// newFirn returns the binary with a default store of its own, which has the tag
// "order". It waits longer than usual, for the sake of a loaded machine.
func newFirn(t *testing.T, env ...string) servetest.Binary {
	t.Helper()
	b := built.With("XDG_STATE_HOME="+t.TempDir(), "FIRN_MAX_WAIT=20s").With(env...)
	run(t, b, "init")
	run(t, b, "tags", "create", "order")
	return b
}

func run(t *testing.T, b servetest.Binary, args ...string) string {
	t.Helper()
	out, err := b.Run(args...)
	check(t, err)
	return out
}

func serve(t *testing.T, b servetest.Binary, args ...string) *servetest.Server {
	t.Helper()
	s, err := b.Serve(args...)
	check(t, err)
	t.Cleanup(func() {
		if s.Kill(); t.Failed() || strings.Contains(s.Log(), secret) || strings.Contains(s.Log(), "panic") {
			t.Errorf("the log, which must have no token and no panic:\n%s", s.Log())
		}
	})
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var web = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 16}}

// get sends the token, and fails unless the answer is a whole 200.
func get(client *http.Client, url string) (string, error) {
	r, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	r.Header.Set("Authorization", "Bearer "+secret)
	res, err := client.Do(r)
	if err != nil {
		return "", err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err == nil && res.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", res.Status, body)
	}
	return string(body), err
}

func mustGet(t *testing.T, s *servetest.Server, path string) string {
	t.Helper()
	body, err := get(web, "http://"+s.HTTP+path)
	check(t, err)
	return body
}

func getIDs(s *servetest.Server, path string) ([]firn.ID, error) {
	body, err := get(web, "http://"+s.HTTP+path)
	if err != nil {
		return nil, err
	}
	var answer struct{ IDs []string }
	if err := json.Unmarshal([]byte(body), &answer); err != nil {
		return nil, err
	}
	return parseIDs(answer.IDs)
}

func parseIDs(texts []string) (ids []firn.ID, err error) {
	ids = make([]firn.ID, len(texts))
	for i, text := range texts {
		if ids[i], err = firn.ParseID(text); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// wantDistinct checks that there are n IDs, all positive and all different.
func wantDistinct(t *testing.T, ids []firn.ID, n int) {
	t.Helper()
	distinct := slices.Compact(slices.Sorted(slices.Values(ids)))
	if len(ids) != n || len(distinct) != n || n == 0 || distinct[0] <= 0 {
		t.Errorf("%d IDs, %d of them distinct; want %d positive ones", len(ids), len(distinct), n)
	}
}

// eventually waits for something that another process does.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

type silence struct{}

func (silence) Printf(context.Context, string, ...any) {}
