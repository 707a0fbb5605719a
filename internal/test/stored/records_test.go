package stored

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/store/filestore"
)

// releases lists the commits that have a folder in testdata, the oldest first.
var releases = []string{"81c8823", "2e407c7"}

func eachRelease(t *testing.T, commits []string, f func(t *testing.T, commit string)) {
	for _, commit := range commits {
		t.Run(commit, func(t *testing.T) { f(t, commit) })
	}
}

func readFile(t *testing.T, commit, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", commit, name))
	check(t, err)
	return data
}

// readLines returns at least one.
func readLines(t *testing.T, commit, name string) []string {
	t.Helper()
	return strings.Split(strings.TrimSpace(string(readFile(t, commit, name))), "\n")
}

// copyOf returns a copy of one of a release's folders.
func copyOf(t *testing.T, commit, name string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", commit, name))))
	return dir
}

func openStore(t *testing.T, dir string) *filestore.Store {
	t.Helper()
	store, err := filestore.Open(dir)
	check(t, err)
	return store
}

// withStores runs f in a synctest bubble, on a copy of each release's file store.
func withStores(t *testing.T, commits []string, f func(t *testing.T, commit string, store *filestore.Store)) {
	eachRelease(t, commits, func(t *testing.T, commit string) {
		synctest.Test(t, func(t *testing.T) { f(t, commit, openStore(t, copyOf(t, commit, "store"))) })
	})
}

// clockFrom returns a clock that shows at now, and runs on.
func clockFrom(at time.Time) func() time.Time {
	ahead := time.Until(at)
	return func() time.Time { return time.Now().Add(ahead) }
}

// startError returns why a generator does not start, or nil.
func startError(t *testing.T, cfg firn.Config) error {
	node, err := atomicnode.New(t.Context(), cfg)
	if err == nil {
		_ = node.Close() // the caller reports the start
	}
	return err
}

func next(t *testing.T, node *atomicnode.Node) firn.ID {
	t.Helper()
	id, err := node.Next()
	check(t, err)
	return id
}

// A workerRecord is the release's format, apart from the code that is under test.
type workerRecord struct {
	Mark     uint64            `json:"mark,string"`
	Until    time.Time         `json:"until"`
	From     uint64            `json:"from,string"`
	Tenures  []json.RawMessage `json:"tenures"`
	Released bool              `json:"released"`
	Holder   struct {
		Host string `json:"host"`
		PID  int    `json:"pid"`
	} `json:"holder"`
	Written time.Time `json:"written"`
	Wall    int64     `json:"wall_ms"`
	System  int64     `json:"system_ms"`
	Renew   int64     `json:"renew_ms"`
	Backing struct {
		Mark uint64 `json:"mark,string"`
	} `json:"backing"`
}

// readWorker reads the record of a worker whose key starts with prefix.
func readWorker(t *testing.T, store firn.Store, prefix string, worker int) (r workerRecord) {
	t.Helper()
	data, err := store.Load(t.Context(), prefix+"/workers/"+strconv.Itoa(worker))
	check(t, err)
	check(t, json.Unmarshal(data, &r))
	return r
}

// idAt returns a worker's ID at a position, in the layout of the records.
func idAt(position uint64, worker int) firn.ID {
	tick, sequence := position>>12, position&0xfff
	return firn.ID(tick<<22 | uint64(worker)<<12 | sequence)
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

func thisHost(t *testing.T) string {
	t.Helper()
	host, err := os.Hostname()
	check(t, err)
	return host
}

// renameHost changes the holder's host in a record's file.
func renameHost(t *testing.T, path, from, to string) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	data = bytes.ReplaceAll(data, []byte(`"host":`+strconv.Quote(from)), []byte(`"host":`+strconv.Quote(to)))
	check(t, os.WriteFile(path, data, 0o666))
}
