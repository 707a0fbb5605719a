// Package store opens any of firn's stores from a URL:
//
//	file:DIR
//	sqlite:FILE
//	postgres://user:password@host:5432/database
//	mysql://user:password@host:3306/database
//	redis://user:password@host:6379/0
//	etcd://user:password@host1:2379,host2:2379/prefix
//	zk://user:password@host1:2181,host2:2181/root
//	kubernetes:
//	kubernetes://host:6443/namespace?token_file=FILE&ca_file=FILE
//	http://host1:8080,host2:8080
//
// The parameters, for TLS and more, are listed in docs/stores.md.
//
// This package links every driver: those of SQLite, PostgreSQL, MySQL, Redis and
// ZooKeeper, and etcd's with gRPC. A small program takes 41 to 50 MB with [Open],
// depending on their versions, 15 MB with pgstore alone and 5 MB with filestore.
// To link one driver, or to use a client that you already have, import that
// store's own package instead.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/storeurl"
)

// ErrBadURL is wrapped by the error for a URL that is malformed, whatever the
// state of the server.
var ErrBadURL = storeurl.ErrBad

// A Store is a firn.Store that owns its connections. It is also a
// [firn.StoreClock] if its server can tell the time, and a [firn.StoreClaimer]
// on PostgreSQL, MySQL and Redis.
type Store interface {
	firn.Store
	io.Closer
}

// Open connects to the store at url, checks its settings and creates what it
// needs there. The error wraps [firn.ErrStoreUnavailable] if the server could
// not be reached or did not let the user in, and never shows a password.
// It waits up to a minute for a failover by Sentinel; ctx bounds only this call.
func Open(ctx context.Context, url string) (Store, error) {
	_, readOnly := checkup.Of(ctx)
	s, err := openLazy(url, readOnly)
	if err != nil {
		return nil, err
	}
	b, ok := s.(remote.Checked)
	if !ok {
		return s, nil
	}
	err = b.Check(ctx)
	for began := time.Now(); kv.IsFailingOver(err) && !readOnly && time.Since(began) < failoverLimit && kv.Sleep(ctx, kv.Jitter(kv.AfterFailure/2)) == nil; {
		err = b.Check(ctx)
	}
	if err == nil {
		return s, nil
	}
	s.Close()
	if _, refused := errors.AsType[remote.Refusal](err); refused && !kv.IsFailingOver(err) {
		return nil, fmt.Errorf("firn: cannot use %s: %w", Redact(url), err)
	}
	return nil, fmt.Errorf("%w: %s: %w", firn.ErrStoreUnavailable, Redact(url), err)
}

// OpenLazy is like [Open], but touches no server. Each call on the store does
// what Open would have done, until that has succeeded. A generator with a
// journal needs this to start while its store is down.
func OpenLazy(url string) (Store, error) { return openLazy(url, false) }

func openLazy(url string, readOnly bool) (Store, error) {
	scheme, rest, _ := strings.Cut(url, ":")
	var open func(*storeurl.URL, bool) (Store, error)
	switch scheme = strings.ToLower(scheme); scheme {
	case "file", "sqlite":
		return openLocal(scheme, rest, readOnly)
	case "postgres", "postgresql":
		open = openPostgres
	case "mysql":
		open = openMySQL
	case "redis", "rediss":
		open = openRedis
	case "etcd":
		open = openEtcd
	case "zk":
		open = openZooKeeper
	case "kubernetes":
		return openKubernetes(url)
	case "http", "https":
		open = openLender
	default:
		return nil, storeurl.Bad("start it with file:, sqlite:, kubernetes:, postgres://, mysql://, redis://, etcd://, zk:// or https://")
	}
	u, err := storeurl.Parse(url)
	if err != nil {
		return nil, err
	}
	unsafe, err := u.TakeBool("unsafe")
	if err != nil {
		return nil, err
	}
	return open(u, unsafe)
}

// Redact returns url without its secrets, for logs. Of a malformed URL it
// keeps no more than the scheme.
func Redact(url string) string {
	scheme, _, _ := strings.Cut(url, ":")
	if strings.EqualFold(scheme, "file") || strings.EqualFold(scheme, "sqlite") || strings.EqualFold(url, ownPod) {
		return url
	}
	return storeurl.Redact(url)
}

const (
	// maxConns bounds the connections of one process to one server.
	maxConns = 8
	// dialLimit is how long one host may take before the next is tried.
	dialLimit = 3 * time.Second
	// failoverLimit is twice what Sentinel takes by default to give a master up.
	failoverLimit = time.Minute
)

// The owned types join a store to the client that was made for it.
type owned struct {
	remote.Checked
	io.Closer
}

type ownedClock struct {
	owned
	firn.StoreClock
}

type ownedClaimer struct {
	ownedClock
	firn.StoreClaimer
}
