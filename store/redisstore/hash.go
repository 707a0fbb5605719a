package redisstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/roll"
	"github.com/firn-id/firn/store/internal/sentinels"
)

// Reads are scripts too, so that no client serves them from a replica or from
// its own cache.
var (
	loadScript = redis.NewScript(`return redis.call('HGET', KEYS[1], ARGV[1])`)
	scanScript = redis.NewScript(`local page = redis.call('HSCAN', KEYS[1], ARGV[1], 'MATCH', ARGV[2], 'COUNT', 2048)
table.insert(page[2], page[1])
return page[2]`)
)

// A hash is the remote.Backend.
type hash struct {
	client  redis.UniversalClient
	cluster *redis.ClusterClient // what client is or wraps, if it is one
	key     string
	roll    *roll.Caller

	awaitSync atomic.Bool // set by Check: a write is durable only after WAITAOF
	noWait    atomic.Bool // set by Check: WAIT does not work, a risk that has been accepted
	shows     atomic.Bool // set by Check: the server counts its replicas

	overheard  sentinels.Overheard // those of a user's own client
	outOfReach sync.Once           // tells the log that they are
}

// master returns a client of the one server that holds the hash.
func (h *hash) master(ctx context.Context) (redis.UniversalClient, error) {
	if h.cluster != nil {
		return h.cluster.MasterForKey(ctx, h.key)
	}
	return h.client, nil
}

func (h *hash) now(ctx context.Context) (time.Time, error) {
	master, err := h.master(ctx)
	if err != nil {
		return time.Time{}, err
	}
	return master.Time(ctx).Result()
}

func (h *hash) Load(ctx context.Context, key string) ([]byte, error) {
	if key == names.AboutKey {
		return h.standing(ctx)
	}
	value, err := loadScript.Run(ctx, h.client, []string{h.key}, key).Text()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return []byte(value), err
}

// List scans, so that a large hash does not stall the server. A scan returns
// every field that was there throughout, and no key has a wildcard in it.
func (h *hash) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	found := map[string][]byte{}
	for cursor := "0"; ; {
		page, err := scanScript.Run(ctx, h.client, []string{h.key}, cursor, prefix+"*").StringSlice()
		if err != nil {
			return nil, err
		}
		if len(page)%2 != 1 {
			return nil, fmt.Errorf("HSCAN gave %d strings, not pairs and a cursor", len(page))
		}
		for ; len(page) > 1; page = page[2:] {
			found[page[0]] = []byte(page[1])
		}
		if cursor = page[0]; cursor == "0" {
			return found, nil
		}
	}
}

func (h *hash) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	w := write{field: key, old: old, new: new}
	if claim, isClaim := kv.ClaimOf(ctx); isClaim {
		return h.claim(ctx, w, claim.Term)
	}
	return h.plainly(ctx, w)
}
