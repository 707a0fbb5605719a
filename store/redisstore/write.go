package redisstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/roll"
)

// swapScript takes the first four fields of a write. An empty old value stands
// for none, which HGET gives as false. Before Redis 5, a script may write after
// INFO only if it has called replicate_commands.
const swapScript = `if ARGV[4] ~= '' then
  pcall(redis.replicate_commands)
  if not redis.call('INFO', 'replication'):find('\nmaster_replid:' .. ARGV[4], 1, true) then return -1 end
end
if redis.call('HGET', KEYS[1], ARGV[1]) ~= (ARGV[2] ~= '' and ARGV[2]) then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
return 1`

const (
	// syncWait is enough for appendfsync everysec, and below go-redis's default
	// read time-out. It includes the wait for replicas.
	syncWait = 2500 * time.Millisecond
)

// A write is one swap of a field.
type write struct {
	field    string
	old, new []byte
	// on, unless it has no History, is the only master on which the write counts. A client's
	// connections can lead to an old master and a new one.
	on       roll.Sight
	replicas int // how many must confirm it
}

// pin returns the replication ID that the script is to check, if it can.
func (w write) pin() string {
	if !w.on.Pinned {
		return ""
	}
	return w.on.History
}

// send makes a write without waiting for the disk or for replicas.
func (h *hash) send(ctx context.Context, w write) (bool, error) {
	swap := newSwap(ctx, h.key, w)
	if err := h.client.Process(ctx, swap); err != nil {
		return false, err
	}
	return outcome(swap)
}

// swap makes a write, and returns true once it is on the disk.
func (h *hash) swap(ctx context.Context, w write) (bool, error) {
	swapped, _, err := h.swapAndWait(ctx, w)
	return swapped, err
}

// swapAndWait is swap, and also waits a while for w.replicas. If there are any, offset
// is how far the master's writes had come just after this one.
func (h *hash) swapAndWait(ctx context.Context, w write) (swapped bool, offset int64, err error) {
	awaitSync, askAfter := h.awaitSync.Load(), w.pin() != w.on.History
	if !awaitSync && !askAfter && w.replicas == 0 {
		swapped, err = h.send(ctx, w)
		return swapped, 0, err
	}

	// INFO, WAIT and WAITAOF speak for their own connection, hence the pipeline.
	// A client repeats a pipeline only as a whole, which the swap does not let it.
	master, err := h.master(ctx)
	if err != nil {
		return false, 0, err
	}
	pipe, swap := master.Pipeline(), newSwap(ctx, h.key, w)
	_ = pipe.Process(ctx, swap) // only queues
	var info *redis.StringCmd
	var synced *redis.Cmd
	syncLimit := syncWait
	if askAfter || w.replicas > 0 {
		info = pipe.Info(ctx, "replication")
	}
	if w.replicas > 0 {
		limit := replicaLimit(master)
		pipe.Do(ctx, "wait", w.replicas, limit.Milliseconds())
		syncLimit -= limit
	}
	if awaitSync {
		synced = pipe.Do(ctx, "waitaof", 1, 0, syncLimit.Milliseconds())
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return false, 0, err
	}
	if swapped, err := outcome(swap); !swapped {
		return false, 0, err
	}
	if askAfter && infoField(info.Val(), "master_replid") != w.on.History {
		return false, 0, errStrayed
	}
	if synced != nil {
		if n, err := synced.Int64Slice(); err != nil || len(n) == 0 || n[0] < 1 {
			return false, 0, fmt.Errorf("the server did not sync the write within %v: set appendfsync always", syncLimit)
		}
	}
	if info != nil {
		offset = number(infoField(info.Val(), "master_repl_offset"))
	}
	return true, offset, nil
}

// replicaLimit keeps WAIT well within the client's read time-out, and above zero,
// which would mean for ever.
func replicaLimit(master redis.UniversalClient) time.Duration {
	if client, ok := master.(interface{ Options() *redis.Options }); ok && client.Options().ReadTimeout > 0 {
		return max(min(client.Options().ReadTimeout/3, roll.ConfirmWait), time.Millisecond)
	}
	return roll.ConfirmWait
}

var errStrayed = errors.New("a write has reached another master than the one in use, and does not count")

const errOtherMaster = kv.NotYet("waiting a moment for the client to settle on one master: it has changed during the call")

func outcome(swap swapCmd) (bool, error) {
	n, err := swap.Int()
	if n < 0 {
		return false, errOtherMaster
	}
	return n == 1, err
}
