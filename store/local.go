package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/store/internal/files"
	"github.com/firn-id/firn/store/internal/storeurl"
	"github.com/firn-id/firn/store/internal/volume"
	"github.com/firn-id/firn/store/memstore"
	"github.com/firn-id/firn/store/sqlitestore"
)

var parameter = regexp.MustCompile(`\?\w+=`)

// localPath returns the path of a file: or sqlite: URL, which is taken as it is
// written. It refuses the slips that would quietly name another place, and so
// start a second ID space.
func localPath(scheme, path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "///"); ok {
		if path = "/" + rest; filepath.VolumeName(rest) != "" {
			path = rest
		}
	}
	switch {
	case path == "" || path == ":memory:":
		return "", storeurl.Bad("%s: needs a path on a local disk", scheme)
	case strings.HasPrefix(path, "//"):
		return "", storeurl.Bad("%s: takes no host: write %[1]s:/absolute/path or %[1]s:relative/path", scheme)
	case strings.HasPrefix(path, "~"):
		return "", storeurl.Bad("%s: does not expand ~: write the whole path", scheme)
	case parameter.MatchString(path):
		return "", storeurl.Bad("%s: takes no parameters", scheme)
	}
	return filepath.Abs(path)
}

// openLocal opens a file: or sqlite: store. One that is read-only and does not exist is empty.
func openLocal(scheme, path string, readOnly bool) (Store, error) {
	path, err := localPath(scheme, path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); readOnly && errors.Is(err, fs.ErrNotExist) {
		return absent{place(path), memstore.New()}, nil
	}
	if scheme == "sqlite" {
		return openSQLite(path, readOnly)
	}
	open := files.Open
	if readOnly {
		open = files.Peek
	}
	s, err := open(path)
	if err != nil {
		return nil, err
	}
	return fileStore{place(path), s}, nil
}

// A place is the path of a store that has no settings and no connection.
type place string

func (place) Close() error { return nil }

func (p place) Check(ctx context.Context) error {
	if report, _ := checkup.Of(ctx); report != nil {
		volume.Survey(report, string(p))
	}
	return nil
}

type fileStore struct {
	place
	*files.Store
}

type absent struct {
	place
	firn.Store
}

func (a absent) CompareAndSwap(context.Context, string, []byte, []byte) (bool, error) {
	return false, fmt.Errorf("%s was opened for reading", a.place)
}

func openSQLite(file string, readOnly bool) (Store, error) {
	// The journal mode stays as it is: processes that race to switch a new
	// database to WAL fail in spite of the time-out.
	dsn := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(file), "/"),
		RawQuery: "_pragma=busy_timeout(1000)&_pragma=synchronous(EXTRA)&_pragma=fullfsync(1)",
	}
	if readOnly {
		dsn.RawQuery += "&mode=rw" // creates no database; ro would leave a WAL's files behind
	}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // goroutines queue in the pool, which is cheaper than polling a lock
	s, err := sqlitestore.New(db, sqlitestore.Options{})
	if err != nil {
		db.Close()
		return nil, err
	}
	return owned{s, db}, nil
}
