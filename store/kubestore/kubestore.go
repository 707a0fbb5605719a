// Package kubestore is a firn.Store in the ConfigMaps of one Kubernetes namespace.
//
// In a pod it needs no setting. The pod's service account needs get, list, create
// and patch on configmaps, which the repository's deploy/kubernetes-store.yaml grants.
//
// Deleting or restoring one of these ConfigMaps can repeat IDs. Give firn a Kubernetes
// namespace of its own, and keep that out of GitOps sync and of restores.
package kubestore

import (
	"context"
	"fmt"
	"time"

	"github.com/firn-id/firn/store/internal/remote"
)

// Options say where the records are. The zero value is for a pod: its own API
// server, namespace and service account.
type Options struct {
	// Server is the API server's host:port. With it, no other field defaults to the
	// pod's, so that the pod's token goes to no other server.
	Server string
	// Namespace is the Kubernetes namespace. Each is a store of its own.
	Namespace string
	// TokenFile holds the bearer token, in at most 1 MiB. It is read for each
	// request, so the token may be replaced.
	TokenFile string
	// CAFile holds the server's authority, in at most 1 MiB of PEM. With Server, the
	// default is the system's authorities.
	CAFile string
}

// A Store is a firn.Store and a firn.StoreClock in Kubernetes.
type Store struct {
	remote  *remote.Store
	records *records
}

// New returns a store. It reads the files of opts, and touches no server.
func New(opts Options) (*Store, error) {
	c, err := newClient(opts)
	if err != nil {
		return nil, fmt.Errorf("kubestore: %w", err)
	}
	r := &records{client: c}
	return &Store{remote.New("kubestore", r, false), r}, nil
}

// Check makes sure that the Kubernetes namespace exists and that the token may write
// there. The other methods do so by themselves. Call it to fail early.
func (s *Store) Check(ctx context.Context) error { return s.remote.Check(ctx) }

// Now implements firn.StoreClock. The API server tells only whole seconds, so
// within its second this host's clock is taken to be right.
func (s *Store) Now(ctx context.Context) (time.Time, error) {
	return remote.Call(ctx, s.remote, s.records.now)
}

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

// Close closes the store's connections. Later calls fail.
func (s *Store) Close() error {
	s.records.closed.Store(true)
	s.records.transport.CloseIdleConnections()
	return nil
}
