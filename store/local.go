package store

import (
	"database/sql"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/firn-id/firn/internal/storeurl"
	"github.com/firn-id/firn/store/filestore"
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

type fileStore struct{ *filestore.Store }

func (fileStore) Close() error { return nil }

func openFile(path string) (Store, error) {
	dir, err := localPath("file", path)
	if err != nil {
		return nil, err
	}
	s, err := filestore.Open(dir)
	if err != nil {
		return nil, err
	}
	return fileStore{s}, nil
}

func openSQLite(path string) (Store, error) {
	file, err := localPath("sqlite", path)
	if err != nil {
		return nil, err
	}
	// The journal mode stays as it is: processes that race to switch a new
	// database to WAL fail in spite of the time-out.
	dsn := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(file), "/"),
		RawQuery: "_pragma=busy_timeout(1000)&_pragma=synchronous(EXTRA)&_pragma=fullfsync(1)",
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
