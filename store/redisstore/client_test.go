package redisstore_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/redisstore"
)

// Wrapper is the usual way to add to a client.
type Wrapper struct{ redis.UniversalClient }

// opaque shows nothing of the client that it stands for.
type (
	opaque    struct{ anyClient }
	anyClient = redis.UniversalClient
)

// multiDB has the method by which go-redis's MultiDBClient is known.
type multiDB struct{ redis.UniversalClient }

func (multiDB) SetActiveDatabase(context.Context, int) error { return nil }

// AutoPipeliner has the name of go-redis's, and keeps its client as that does.
type AutoPipeliner struct {
	redis.UniversalClient
	pipeliner redis.UniversalClient
}

func TestClientsThatChangeServersAreRefused(t *testing.T) {
	for kind, client := range map[string]redis.UniversalClient{"Ring": &redis.Ring{}, "MultiDBClient": multiDB{&redis.Client{}}} {
		for _, client := range []redis.UniversalClient{client, Wrapper{client}, &Wrapper{Wrapper{client}}, opaque{client}, &AutoPipeliner{pipeliner: client}} {
			_, err := redisstore.New(client, redisstore.Options{Unsafe: true})
			trial.Fails(t, err, kind)
		}
	}
}

func TestWrappedClusterClient(t *testing.T) {
	t.Parallel()
	g := startGroup(t, testserver.RedisCluster)
	cluster := ownClient(t, g).(*redis.ClusterClient)
	// Nearly every command without a key then goes to another node than the hash's.
	key, slot := "firn", int64(-1)
	for i := 0; slot != 0; i++ {
		key = fmt.Sprint("firn", i)
		slot = int64(crc16(key) % 16384)
	}
	holder, err := cluster.MasterForKey(t.Context(), key)
	trial.Must(t, err)
	defer cluster.Close()
	through := func(client redis.UniversalClient) *redisstore.Store {
		s, err := redisstore.New(client, redisstore.Options{Key: key})
		trial.Must(t, err)
		return s
	}
	trial.Fails(t, through(opaque{cluster}).Check(t.Context()), "send WAIT to any node")

	do(t, holder, "config set appendfsync no")
	for _, wrapped := range []redis.UniversalClient{Wrapper{cluster}, &struct{ *redis.ClusterClient }{cluster}} {
		trial.Fails(t, through(wrapped).Check(t.Context()), "appendfsync no")
	}

	trial.Must(t, cluster.ForEachShard(t.Context(), func(ctx context.Context, node *redis.Client) error {
		return node.Do(ctx, "config", "set", "appendfsync", "always", "no-appendfsync-on-rewrite", "yes").Err()
	}))
	if hasWaitAOF(t, holder) {
		writesAwaitSync(t, holder, through(Wrapper{cluster}))
	} else {
		cluster.AddHook(fakeWaitAOF{})
	}
	err = through(opaque{cluster}).Check(t.Context())
	trial.Fails(t, err, "WAITAOF to any node", "pass the *redis.ClusterClient itself")
	if found := findings(t, through(opaque{cluster})); strings.Contains(found, "{ok failover") {
		t.Errorf("the findings are %s", found)
	}
}

// crc16 is the checksum by which a cluster gives a key its slot.
func crc16(key string) (sum uint16) {
	for _, b := range []byte(key) {
		sum ^= uint16(b) << 8
		for range 8 {
			sum = sum<<1 ^ sum>>15*0x1021
		}
	}
	return sum
}
