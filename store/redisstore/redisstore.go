// Package redisstore is a firn.Store in one hash of Redis or Valkey.
//
// It works on the caller's go-redis client: plain, Sentinel or cluster. It reads
// only from the master and never lets the client resend a write, whatever the
// client's options. The server must have appendonly on and evict no key that
// has no expiry. It must also have appendfsync always, or else a WAITAOF that
// holds (7.2, and Redis from 7.4.3 on), with which a write waits for the next sync.
//
// A claim (see [firn.StoreClaimer]) returns true only once the replicas have it,
// which takes the right to WAIT. Other swaps never wait for a replica, and a
// failover can lose them.
package redisstore

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/roll"
	"github.com/firn-id/firn/store/internal/remote"
)

// Options adjust a Store. The zero value is the default.
type Options struct {
	// Key names the hash that holds the records. Default "firn".
	Key string
	// Unsafe accepts any settings for persistence and eviction, and replicas that firn cannot
	// wait for, though IDs can then repeat. It turns off no wait that the server allows.
	Unsafe bool
}

// A Store is a firn.Store, a firn.StoreClock and a firn.StoreClaimer in Redis.
type Store struct {
	remote *remote.Store
	hash   *hash
}

// New returns a store on client, which stays the caller's. It touches no server.
func New(client redis.UniversalClient, opts Options) (*Store, error) {
	if client == nil {
		return nil, errors.New("redisstore: the client is nil")
	}
	if err := refuseRoaming(reflect.ValueOf(client)); err != nil {
		return nil, err
	}
	h := &hash{client: client, key: cmp.Or(opts.Key, "firn")}
	h.roll = roll.New(server{h}, rollField, "remove that field of the hash with HDEL while all replicas are in sync")
	h.cluster, _ = unwrap(client).(*redis.ClusterClient)
	s := &Store{remote.New("redisstore", h, opts.Unsafe), h}
	s.remote.Explain = h.explain
	return s, nil
}

// Now implements firn.StoreClock.
func (s *Store) Now(ctx context.Context) (time.Time, error) {
	return remote.Call(ctx, s.remote, s.hash.now)
}

// Check refuses a replica, and settings that can lose a write.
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

// WithClaim implements firn.StoreClaimer.
func (*Store) WithClaim(ctx context.Context, term time.Duration) context.Context {
	return kv.WithClaim(ctx, term)
}
