// Package etcdstore is a firn.Store in etcd.
//
// It works on the caller's client. Run the servers with
// --auto-compaction-retention=1h: etcd keeps every version of a record until it
// is compacted, and refuses all writes once its quota is full. The store never
// compacts, since that affects every user of the cluster.
//
// Against etcd 3.4, a client that has a password cannot replace an expired
// token, and then fails for good. Use client certificates there, or store.Open,
// which logs in by itself.
package etcdstore

import (
	"cmp"
	"context"
	"errors"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/firn-id/firn/store/internal/remote"
)

// Options adjust a Store. The zero value is the default.
type Options struct {
	// Prefix, with one slash after it, goes before every key. Default "/firn".
	Prefix string
	// Unsafe accepts a version that can lose a write in a crash, though IDs can then repeat.
	Unsafe bool
}

// A Store is a firn.Store in etcd.
type Store struct{ remote *remote.Store }

// New returns a store on client, which stays the caller's. It touches no server.
func New(client *clientv3.Client, opts Options) (*Store, error) {
	if client == nil {
		return nil, errors.New("etcdstore: the client is nil")
	}
	prefix := strings.TrimRight(cmp.Or(opts.Prefix, "/firn"), "/") + "/"
	return &Store{remote.New("etcdstore", &keyspace{client, prefix}, opts.Unsafe)}, nil
}

// Check makes sure that the cluster answers and is of a safe version.
// The other methods do so by themselves: at first, after an error, and once a
// minute. Call it to fail early.
func (s *Store) Check(ctx context.Context) error { return s.remote.Check(ctx) }

// Load implements firn.Store.
func (s *Store) Load(ctx context.Context, key string) ([]byte, error) { return s.remote.Load(ctx, key) }

// List implements firn.Store.
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	return s.remote.List(ctx, prefix)
}

// CompareAndSwap implements firn.Store.
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	return s.remote.CompareAndSwap(ctx, key, old, new)
}
