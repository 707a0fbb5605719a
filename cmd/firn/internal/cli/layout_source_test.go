package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var readersOfIDs = []string{
	"decode 800000000000000", "decode --scan id=800000000000000", "range 2026-01-01 2026-02-01",
}

func TestIDsAreReadByTheNamespacesLayout(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_STATE_HOME", dir)
	const spec = " --layout js,epoch=2020-02-02"
	wantRun(t, "init --namespace orders"+spec, 0, "")
	wantRun(t, "init"+spec, 0, "")
	for _, line := range readersOfIDs {
		t.Run(line, func(t *testing.T) {
			usual, want := wantRun(t, line, 0, ""), wantRun(t, line+spec, 0, "")
			if got := wantRun(t, line+" --store file:"+filepath.Join(dir, "firn"), 0, ""); got != want || got == usual {
				t.Errorf("with --store: %q, want %q and not %q", got, want, usual)
			}
			t.Setenv("FIRN_NAMESPACE", "orders")
			if got := wantRun(t, line, 0, ""); got != want {
				t.Errorf("with FIRN_NAMESPACE: %q, want %q", got, want)
			}
			t.Setenv("FIRN_STORE", "mongo://x")
			if got := wantRun(t, line+" --layout twitter", 0, ""); got != usual {
				t.Errorf("with --layout: %q, want %q", got, usual)
			}
		})
	}
}

func TestPublicIDsDoNotDependOnTheNamespace(t *testing.T) {
	t.Setenv("FIRN_KEY", strings.Repeat("0f", 16))
	want := wantRun(t, "veil 5", 0, "")
	t.Setenv("FIRN_STORE", "file:"+t.TempDir())
	wantRun(t, "init --layout js", 0, "")
	if got := wantRun(t, "veil 5", 0, ""); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReadingIDsCreatesNothing(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_STATE_HOME", dir)
	for _, line := range readersOfIDs {
		wantRun(t, line, 0, "")
		for _, flag := range []string{" --namespace odrers", " --store file:" + dir, " --store sqlite:" + filepath.Join(dir, "firn.db")} {
			if out := wantRun(t, line+flag, 1, "give --layout"); out != "" {
				t.Errorf("firn %s printed %q", line+flag, out)
			}
		}
	}
	if files, err := os.ReadDir(dir); err != nil || len(files) > 0 {
		t.Errorf("created: %v, %v", files, err)
	}
}

// A lateReader gets its text at the first read.
type lateReader struct {
	io.Reader
	text func() string
}

func (r *lateReader) Read(b []byte) (int, error) {
	if r.Reader == nil {
		r.Reader = strings.NewReader(r.text())
	}
	return r.Reader.Read(b)
}

func TestDecodeMayStartBeforeTheWriterOfItsPipe(t *testing.T) {
	t.Setenv("FIRN_STORE", "file:"+t.TempDir())
	pipe := &lateReader{text: func() string { return wantRun(t, "next --layout js --workers 5", 0, "") }}
	var out strings.Builder
	if status := Main([]string{"decode"}, pipe, &out, &out); status != 0 || !strings.Contains(out.String(), "Z\t5\t") {
		t.Errorf("status %d: %s", status, &out)
	}
}
