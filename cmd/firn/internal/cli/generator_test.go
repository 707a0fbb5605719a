package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firn-id/firn"
)

// wantRun runs a command line, checks its status and that its messages say
// message, and returns its output.
func wantRun(t *testing.T, line string, status int, message string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if got := Main(strings.Fields(line), strings.NewReader(""), &stdout, &stderr); got != status || !strings.Contains(stderr.String(), message) {
		t.Fatalf("firn %s: status %d, want %d with %q:\n%s", line, got, status, message, &stderr)
	}
	return stdout.String()
}

func parseLines(t *testing.T, out string) (ids []firn.ID) {
	for line := range strings.Lines(out) {
		id, err := firn.ParseID(strings.TrimSuffix(line, "\n"))
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, id)
	}
	return ids
}

func TestNextNeedsNoSetUp(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_STATE_HOME", dir)
	out := wantRun(t, "next", 0, "created a namespace") + wantRun(t, "next -n 5000", 0, "") + wantRun(t, "next -n 10 --gen atomic", 0, "")
	if ids := parseLines(t, out); !slices.IsSorted(ids) || len(slices.Compact(ids)) != 5011 {
		t.Errorf("got %d distinct IDs, or not in order", len(ids))
	}
	if _, err := os.Stat(filepath.Join(dir, "firn")); err != nil {
		t.Error(err)
	}
}

func TestWrongCallsAndFailures(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for line, message := range map[string]string{
		"nxt":                           "unknown command",
		"next 5":                        "5",
		"next -n 0":                     "at least 1",
		"next --layout time=41":         "seq",
		"next --layout epoch=1,time=70": "seconds",
		"next --workers 1024":           "0 to 1023",
		"next --max-lead 5":             "unit",
		"next --reserve -1s":            "Reserve",
		"next --on-rollback panic":      "continue, wait",
		"next --gen fast":               "cached or atomic",
		"next --namespace Orders":       "a-z",
		"next --store=":                 "empty",
		"next --namespace=":             "--namespace is empty",
		"next --store ftp://x":          "URL",
		"init --workers rack=1":         "no worker field",
		"init --above 1e18":             "--above",
	} {
		if out := wantRun(t, line, 2, message); out != "" {
			t.Errorf("firn %s printed %q", line, out)
		}
	}
	wantRun(t, "next --must-exist", 1, "firn init")
	wantRun(t, "workers", 1, "no such namespace")
	wantRun(t, "next --layout baidu", 1, "ran out")
	wantRun(t, "next --store file:"+os.DevNull, 1, os.DevNull)
	t.Setenv("FIRN_MAX_WAIT", "soon")
	wantRun(t, "next", 2, "FIRN_MAX_WAIT")
}

func TestInitAndWorkers(t *testing.T) {
	t.Setenv("FIRN_STORE", "file:"+t.TempDir())
	t.Setenv("FIRN_NAMESPACE", "orders")
	wantRun(t, "init --layout js --workers 5", 0, "")
	wantRun(t, "next", 1, "layout mismatch")
	js, _ := firn.ParseLayout("js")
	if id := parseLines(t, wantRun(t, "next --layout js --must-exist", 0, ""))[0]; js.Decode(id).Worker != 5 {
		t.Errorf("got %+v", js.Decode(id))
	}
	wantRun(t, "init --workers 6", 1, "only widen")
	wantRun(t, "init --workers 4-7 --above 9000000000000000", 2, "over a day ahead")
	soon, err := js.Compose(firn.Parts{Time: time.Now().Add(time.Hour)})
	if err != nil {
		t.Fatal(err)
	}
	wantRun(t, "init --workers 4-7 --above "+soon.String(), 0, "no ID before")
	wantRun(t, "next --layout js", 1, "can start at")
	if out := wantRun(t, "workers", 0, ""); !strings.Contains(out, "0 of 4") || !strings.Contains(out, "\n5       free") {
		t.Errorf("workers printed:\n%s", out)
	}
}

// A shortReader is a pipe whose reader leaves after the first write.
type shortReader struct{ writes int }

func (w *shortReader) Write(p []byte) (int, error) {
	if w.writes++; w.writes > 1 {
		return 0, syscall.EPIPE
	}
	return len(p), nil
}

func TestAClosedPipeEndsQuietlyAndGivesTheWorkerBack(t *testing.T) {
	t.Setenv("FIRN_STORE", "file:"+t.TempDir())
	wantRun(t, "init", 0, "")
	var stderr bytes.Buffer
	if status := Main([]string{"next", "-n", "9000000000"}, io.MultiReader(), &shortReader{}, &stderr); status != 0 || stderr.Len() > 0 {
		t.Errorf("status %d: %s", status, &stderr)
	}
	var report struct{ Workers []struct{ Released bool } }
	if err := json.Unmarshal([]byte(wantRun(t, "workers --json", 0, "")), &report); err != nil || len(report.Workers) != 1 || !report.Workers[0].Released {
		t.Errorf("%+v, %v", report, err)
	}
}
