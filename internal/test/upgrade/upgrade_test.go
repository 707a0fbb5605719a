package upgrade

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/testserver"
)

// releasedSource returns the code of the commit that .ci/compat names.
func releasedSource(t *testing.T) servetest.Source {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds a second program")
	}
	script, err := os.ReadFile("../../../.ci/compat")
	check(t, err)
	return servetest.SourceOf(t, string(regexp.MustCompile(`(?m)^released=(\w+)`).FindSubmatch(script)[1]))
}

// buildRelease builds its program, once.
func buildRelease(t *testing.T) servetest.Binary {
	t.Helper()
	path := filepath.Join(binaryDir, "release.exe")
	if _, err := os.Stat(path); err != nil {
		releasedSource(t).Build(t, "./cmd/firn", path)
	}
	return servetest.Binary{Path: path}.With("XDG_STATE_HOME=" + t.TempDir())
}

// A tally holds what has been issued, by its kind, and fails the test at a repeat.
type tally struct {
	t    *testing.T
	mu   sync.Mutex
	seen map[[2]string]bool
}

func newTally(t *testing.T) *tally { return &tally{t: t, seen: map[[2]string]bool{}} }

const drawn = 300 // at a time

func (y *tally) add(kind string, values []string) {
	y.mu.Lock()
	defer y.mu.Unlock()
	if len(values) != drawn {
		y.t.Errorf("%s: got %d, want %d", kind, len(values), drawn)
	}
	for _, v := range values {
		if y.seen[[2]string{kind, v}] {
			y.t.Errorf("%s: %s was issued twice", kind, v)
			return
		}
		y.seen[[2]string{kind, v}] = true
	}
}

// next runs "firn next". Any goroutine may call it.
func (y *tally) next(b servetest.Binary, kind string, args ...string) {
	out, err := b.Run(append([]string{"next", "-n", strconv.Itoa(drawn), "--max-wait", patience.String()}, args...)...)
	if err != nil {
		y.t.Error(err)
	}
	y.add(kind, strings.Fields(out))
}

func (y *tally) ask(s *servetest.Server, kind, path string) {
	client := http.Client{Timeout: patience}
	reply, err := client.Get("http://" + s.HTTP + path + "?n=" + strconv.Itoa(drawn))
	check(y.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	check(y.t, err)
	var answer struct{ IDs []string }
	if err := json.Unmarshal(body, &answer); err != nil || answer.IDs == nil {
		y.t.Fatalf("GET %s: %s %s", path, reply.Status, body)
	}
	y.add(kind, answer.IDs)
}

// Ticks of a second and few workers make the two versions meet on one worker in one tick.
const crowded = "time=32,worker=3,seq=20,tick=1s"

func TestARollingUpgradeRepeatsNothing(t *testing.T) {
	for _, kind := range []testserver.Kind{testserver.Redis, testserver.Postgres} {
		t.Run(string(kind), func(t *testing.T) {
			release, present := buildRelease(t), newFirn(t)
			env := []string{"FIRN_STORE=" + testserver.StartGroup(t, kind).URL(), "FIRN_LAYOUT=" + crowded}
			release, present = release.With(env...), present.With(env...)
			run(t, release, "init")
			run(t, release, "tags", "create", "order")
			y := newTally(t)

			for _, b := range []servetest.Binary{release, present, release, present} {
				y.next(b, "ID", "--workers", "0")
				y.next(b, "number", "--tag", "order")
			}

			// Two servers are upgraded and rolled back one at a time, beside jobs of both versions.
			var servers [2]*servetest.Server
			for i, b := range []servetest.Binary{release, release, present, present, release, release} {
				if old := servers[i%2]; old != nil && i == 3 {
					old.Kill()
				} else if old != nil {
					check(t, old.Stop())
				}
				s, err := b.Serve("--max-wait", patience.String(), "--max-workers", "1")
				check(t, err)
				t.Cleanup(s.Kill)
				servers[i%2] = s

				var jobs sync.WaitGroup
				t.Cleanup(jobs.Wait)
				for _, job := range []servetest.Binary{release, present} {
					jobs.Go(func() { y.next(job, "ID", "--max-workers", "1") })
					jobs.Go(func() { y.next(job, "number", "--tag", "order") })
				}
				for range 10 {
					for _, s := range servers[:min(i+1, 2)] {
						y.ask(s, "ID", "/v1/ids")
						y.ask(s, "number", "/v1/tags/order/ids")
					}
				}
				jobs.Wait()
			}
		})
	}
}

func TestAStoreThatTheReleaseFilledNeedsNoNewStep(t *testing.T) {
	for name, url := range map[string]func(*testing.T) string{
		"file":     func(t *testing.T) string { return "file:" + t.TempDir() },
		"sqlite":   func(t *testing.T) string { return "sqlite:" + filepath.Join(t.TempDir(), "firn.db") },
		"redis":    func(t *testing.T) string { return testserver.Start(t, testserver.Redis).URL() },
		"postgres": func(t *testing.T) string { return testserver.Start(t, testserver.Postgres).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			release, present := buildRelease(t), newFirn(t)
			env := "FIRN_STORE=" + url(t)
			release, present = release.With(env), present.With(env)
			y := newTally(t)
			draw := func(b servetest.Binary, calls ...string) {
				for _, call := range calls {
					y.next(b, call, strings.Fields(call)...)
				}
			}

			// Nobody runs init: "default" and "sharded" get IDs alone, and "counters" tags alone.
			run(t, release, "tags", "create", "order", "--namespace", "counters")
			run(t, release, "tags", "format", "order", "{yyyy}-{9}", "--namespace", "counters")
			used := []string{
				"--namespace default",
				"--namespace sharded --layout time=41,worker=7,seq=8,shard=7,caller=shard --shard 1 --journal " + filepath.Join(t.TempDir(), "j"),
				"--namespace counters --tag order",
				"--namespace counters --tag order --dated",
			}
			draw(release, used...)
			draw(present, used...)

			s, err := present.Serve("--namespace", "counters", "--max-wait", patience.String())
			check(t, err)
			t.Cleanup(s.Kill)
			y.ask(s, "--namespace counters", "/v1/ids")
			y.ask(s, used[2], "/v1/tags/order/ids")
			check(t, s.Stop())
			run(t, present, "tags", "create", "invoice") // the first tag of a namespace of IDs alone

			draw(release, append(used, "--namespace counters", "--tag invoice")...) // a rollback
		})
	}
}
