// Package store opens any of firn's stores from a URL.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store/filestore"
)

// ErrBadURL is wrapped by the error for a URL that is malformed, whatever the
// state of the server.
var ErrBadURL = errors.New("firn: bad store URL")

// A Store is a firn.Store that owns its connections. It is also a
// [firn.StoreClock] if its server can tell the time.
type Store interface {
	firn.Store
	io.Closer
}

// Open connects to the store at url and checks it.
func Open(_ context.Context, url string) (Store, error) { return OpenLazy(url) }

// OpenLazy is like [Open], but touches no server.
func OpenLazy(url string) (Store, error) {
	dir, ok := strings.CutPrefix(url, "file:")
	if !ok || dir == "" {
		return nil, fmt.Errorf("%w: use file:DIR", ErrBadURL)
	}
	s, err := filestore.Open(dir)
	if err != nil {
		return nil, err
	}
	return fileStore{s}, nil
}

type fileStore struct{ *filestore.Store }

func (fileStore) Close() error { return nil }

// Redact returns url without its secrets, for logs.
func Redact(url string) string {
	if strings.HasPrefix(url, "file:") {
		return url
	}
	return "xxxxx"
}
