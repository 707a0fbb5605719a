package upgrade

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/test/servetest"
)

// patience is generous enough for a loaded machine.
const patience = time.Minute

var binaryDir string

func TestMain(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "firn-upgrade"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

// build reads the module's folders first, since "go test" would else keep a cached
// result after a change in the program. That counts only once the tests are running.
var build = sync.OnceValues(func() (servetest.Binary, error) {
	err := filepath.WalkDir("../../..", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		return servetest.Binary{}, err
	}
	return servetest.Build(binaryDir)
})

// newFirn returns the program with a default store of its own.
func newFirn(t *testing.T) servetest.Binary {
	t.Helper()
	b, err := build()
	check(t, err)
	return b.With("XDG_STATE_HOME=" + t.TempDir())
}

func run(t *testing.T, b servetest.Binary, args ...string) string {
	t.Helper()
	out, err := b.Run(args...)
	check(t, err)
	return out
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
