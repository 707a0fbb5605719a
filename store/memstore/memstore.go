// Package memstore is a firn.Store in memory, for tests. It serves one process
// and forgets everything when that ends, so it cannot keep IDs unique across
// restarts. Any namespace is created on first use.
package memstore

import (
	"bytes"
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/firn-id/firn/internal/names"
)

// A Store is a firn.Store in memory.
type Store struct {
	mu      sync.RWMutex
	records map[string][]byte
}

// New returns an empty store.
func New() *Store { return &Store{records: map[string][]byte{}} }

// Load implements firn.Store.
func (s *Store) Load(ctx context.Context, key string) ([]byte, error) {
	if err := cmp.Or(names.CheckKey(key), ctx.Err()); err != nil {
		return nil, err
	}
	if key == names.AboutKey {
		return []byte(names.CreatesAny), nil
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return bytes.Clone(s.records[key]), nil
}

// List implements firn.Store.
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	if err := cmp.Or(names.CheckPrefix(prefix), ctx.Err()); err != nil {
		return nil, err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	found := map[string][]byte{}
	for key, value := range s.records {
		if strings.HasPrefix(key, prefix) {
			found[key] = bytes.Clone(value)
		}
	}
	return found, nil
}

// CompareAndSwap implements firn.Store.
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	if err := cmp.Or(names.CheckSwap(key, new), ctx.Err()); err != nil {
		return false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	current, exists := s.records[key]
	if exists != (old != nil) || !bytes.Equal(current, old) {
		return false, nil
	}
	s.records[key] = bytes.Clone(new)
	return true, nil
}
