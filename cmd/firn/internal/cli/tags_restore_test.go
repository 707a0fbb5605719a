package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/test/replicated"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/filestore"
)

// A drawer is a running process with buffers, as 'firn serve' is.
type drawer struct {
	t *testing.T
	*segment.Set
}

func (d drawer) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func startDrawer(t *testing.T, cfg segment.Config) drawer {
	d := drawer{t: t}
	if cfg.Store == nil {
		st, err := store.Open(t.Context(), os.Getenv("FIRN_STORE"))
		d.must(err)
		t.Cleanup(func() { st.Close() })
		cfg.Store = st
	}
	cfg.Logger, cfg.MaxStep, cfg.MaxWait = slog.New(slog.DiscardHandler), 1000, storeTimeout
	cfg.Clock = func() time.Time { return time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC) }
	set, err := segment.New(t.Context(), cfg)
	d.must(err)
	t.Cleanup(func() { set.Close() })
	d.Set = set
	return d
}

// next returns the next number of a tag, or with " dated" after its name the next dated one.
func (d drawer) next(series string) string {
	tag, isDated := strings.CutSuffix(series, " dated")
	if isDated {
		dated, err := d.Dated(d.t.Context(), tag)
		d.must(err)
		text, err := dated.Next()
		d.must(err)
		return text
	}
	c, err := d.Counter(d.t.Context(), tag)
	d.must(err)
	n, err := c.Next()
	d.must(err)
	return strconv.FormatInt(n, 10)
}

// A mortalStore is the connection of a process that can be killed.
type mortalStore struct {
	firn.Store
	killed atomic.Bool
}

func (s *mortalStore) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	if s.killed.Load() {
		return false, errors.New("killed")
	}
	return s.Store.CompareAndSwap(ctx, key, old, new)
}

// listed returns NEXT by tag and period from the output of 'tags list --json'.
func listed(t *testing.T, flags ...string) map[string]int64 {
	var out strings.Builder
	if status := Main(append([]string{"tags", "list", "--json"}, flags...), nil, &out, io.Discard); status != 0 {
		t.Fatalf("tags list: status %d", status)
	}
	next := map[string]int64{}
	for line := range strings.Lines(out.String()) {
		var row struct {
			Tag, Period string
			Next        int64 `json:"next,string"`
		}
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatal(err)
		}
		next[row.Tag+row.Period] = row.Next
	}
	return next
}

// followRunbook takes the steps of "After a restore" in docs/segments.md, but for the
// one to skip, and returns how many numbers came twice.
func followRunbook(t *testing.T, killed bool, skip int) (repeated int) {
	dir, backup := filepath.Join(t.TempDir(), "store"), t.TempDir()
	t.Setenv("FIRN_STORE", "file:"+dir)
	run := func(line string) { runTagsCalls(t, []tagsCall{{line, 0, ""}}) }
	seen, largest := map[string]bool{}, map[string]int64{}
	draw := func(d drawer, all ...string) {
		for _, series := range all {
			for range 100 {
				text := d.next(series)
				if seen[series+text] {
					repeated++
				}
				n, err := strconv.ParseInt(text[strings.LastIndex(text, "-")+1:], 10, 64)
				d.must(err)
				seen[series+text], largest[series] = true, max(largest[series], n)
			}
		}
	}
	above := func(series string) string { return strconv.FormatInt(largest[series]+1, 10) }
	all := []string{"invoice", "later", "invoice dated", "later dated"}

	run("tags create invoice")
	run("tags format invoice I-{yyyyMMdd}-{6}")
	early := startDrawer(t, segment.Config{})
	draw(early, "invoice dated")
	early.must(early.Close())
	early.must(os.CopyFS(backup, os.DirFS(dir)))
	run("tags create later --increment 2 --offset 2")
	run("tags format later L-{yyyyMM}-{6}")
	files, err := filestore.Open(dir)
	early.must(err)
	connection := &mortalStore{Store: files}
	server := startDrawer(t, segment.Config{Store: connection})
	draw(server, all...)
	for slices.ContainsFunc(server.Stats(), func(s segment.Stats) bool { return s.Fetching || s.Dated.Fetching }) {
		runtime.Gosched() // a refill would write into the folder as it is replaced
	}
	server.must(os.RemoveAll(dir))
	server.must(os.CopyFS(dir, os.DirFS(backup)))

	if skip != 1 {
		connection.killed.Store(killed)
		_ = server.Close() // it cannot give back to a tag that is gone
	}
	// Step 2 is to look into largest.
	low := listed(t)["invoice"] <= largest["invoice"]
	if stopped := skip != 1 && !killed; low == stopped {
		t.Errorf("the tag is too low: %v; a process has put its range back: %v", low, stopped)
	}
	if skip != 3 && low {
		run("tags raise invoice " + above("invoice"))
	}
	run("tags create later --increment 2 --offset 2 --start " + above("later"))
	runTagsCalls(t, []tagsCall{
		{"tags format invoice", 0, `"I-{yyyyMMdd}-\{6}" in UTC\n`},
		{"tags format later", 1, "no format"},
	})
	run("tags format later L-{yyyyMM}-{6}")
	for tag, period := range map[string]string{"invoice": "20261225", "later": "202612"} {
		if skip != 6 && listed(t, "--periods")[tag+period] <= largest[tag+" dated"] {
			run("tags raise " + tag + " " + above(tag+" dated") + " --period " + period)
		}
	}
	if skip != 1 {
		server = startDrawer(t, segment.Config{})
	}
	draw(startDrawer(t, segment.Config{}), all...)
	draw(server, all...)
	return repeated
}

func TestTheRunbookForARestore(t *testing.T) {
	for _, killed := range []bool{false, true} {
		if repeated := followRunbook(t, killed, 0); repeated > 0 {
			t.Errorf("killed: %v; %d numbers came twice", killed, repeated)
		}
	}
	for _, step := range []int{1, 3, 6} {
		if followRunbook(t, true, step) == 0 {
			t.Errorf("nothing repeats without step %d, so the test does not need it", step)
		}
	}
}

func TestNextOutwaitsAGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := replicated.New(replicated.Wait)
		d := startDrawer(t, segment.Config{Store: cluster.Connect(replicated.Next, 0), Reserve: -1})
		d.must(d.Create(t.Context(), segment.Tag{Name: "t"}))
		c, err := d.Counter(t.Context(), "t")
		d.must(err)
		cluster.Stop(true)
		dst := make([]int64, 1)
		if err := fillPatiently(t.Context(), c.FillContext, dst, false); !kv.IsNotYet(err) || !strings.Contains(err.Error(), "replica") {
			t.Errorf("with --max-wait: %v; want the cause", err)
		}
		d.must(fillPatiently(t.Context(), c.FillContext, dst, true))
	})
}
