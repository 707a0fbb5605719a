package redisstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/store/internal/remote"
)

const errReplica = remote.Refusal("the server is a replica: connect to the master")

// A node is the server that holds the hash, as one check sees it.
type node struct {
	redis.UniversalClient
	info    string
	infoErr error // why info is empty
}

func (n node) field(name string) string { return infoField(n.info, name) }

// adrift reports whether the client sends a command without a key to any node of a cluster.
func (n node) adrift() bool {
	_, oneServer := unwrap(n.UniversalClient).(*redis.Client)
	return !oneServer && n.field("cluster_enabled") == "1"
}

func (h *hash) Check(ctx context.Context, a *remote.Audit) error {
	// This also makes a cluster client notice that the hash has moved.
	_, readErr := h.Load(ctx, "-")
	switch {
	case redis.HasErrorPrefix(readErr, "WRONGTYPE"):
		return remote.Refusal(fmt.Sprintf("the key %q holds something other than a hash: choose another key", h.key))
	case readErr != nil && (!a.Thorough() || !denied(readErr)):
		// A dead master redirects nobody, and the client would keep its map for 10 s or more.
		if h.cluster != nil {
			h.cluster.ReloadState(ctx)
		}
		return readErr
	}
	master, err := h.master(ctx)
	if err != nil {
		return err
	}
	n := node{UniversalClient: master}
	for range 2 { // a replica whose connection was just reset looks hidden, until the server's next turn
		if n.info, n.infoErr = master.Info(ctx).Result(); n.infoErr != nil || !parseReplication(n.info, time.Time{}).hidden {
			break
		}
	}
	if n.infoErr != nil && !denied(n.infoErr) {
		return n.infoErr
	}
	if n.field("role") == "slave" {
		return errReplica
	}
	awaitSync, err := n.checkDurability(ctx, a)
	if err != nil {
		return err
	}
	if a.ReadOnly && !a.Thorough() { // a reader has no need of WAIT
		return nil
	}
	mayWait, err := n.checkWait(ctx, a)
	switch {
	case err != nil:
		return err
	case a.Thorough():
		if mayWait {
			err = h.reportFailover(ctx, a, n)
		}
		return errors.Join(readErr, err, h.reportRights(ctx, a, n))
	case a.Err() != nil:
		return a.Err()
	}
	h.awaitSync.Store(awaitSync)
	h.noWait.Store(!mayWait)
	h.shows.Store(n.field("connected_slaves") != "")
	// The roll's waits count from when firn first saw their cause, which should not be
	// at the next claim, days later. A failure is for that claim to report: reads and
	// plain swaps need no roll.
	_, _ = h.roll.Call(ctx)
	return nil
}

const passCluster = "pass the *redis.ClusterClient itself"

// checkWait reports whether WAIT can follow a write. A server without replicas needs it
// too, since it can get one at any time.
func (n node) checkWait(ctx context.Context, a *remote.Audit) (bool, error) {
	if parseReplication(n.info, time.Time{}).hidden && n.infoErr == nil {
		a.Risk(checkup.Failover, "the server does not show its replicas in INFO replication", "use one that does")
	}
	if n.adrift() {
		a.Risk(checkup.Failover, "this client may send WAIT to any node of the cluster", passCluster)
		return false, nil
	}
	switch err := n.Do(ctx, "wait", 0, 1).Err(); {
	case !denied(err):
		return err == nil, err
	case strings.Contains(err.Error(), "cannot be used with"): // "replica instances": it has just been deposed
		return false, errReplica
	default:
		a.Risk(checkup.Failover, "firn cannot wait for replicas, as the server refuses WAIT ("+err.Error()+")", "give this user +wait")
		return false, nil
	}
}

// denied reports whether the server lacks a command or forbids it.
func denied(err error) bool {
	var reply redis.Error
	if !errors.As(err, &reply) || strings.HasPrefix(reply.Error(), "ERR max number of clients") {
		return false
	}
	return strings.HasPrefix(reply.Error(), "ERR") || strings.HasPrefix(reply.Error(), "NOPERM")
}

func infoField(info, name string) string {
	_, rest, _ := strings.Cut(info, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}
