package redisstore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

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
	if n.info, n.infoErr = master.Info(ctx).Result(); n.infoErr != nil && !denied(n.infoErr) {
		return n.infoErr
	}
	if n.field("role") == "slave" {
		return errReplica
	}
	awaitSync, err := h.checkDurability(ctx, a, n)
	if err != nil {
		return err
	}
	if a.Thorough() {
		return errors.Join(readErr, h.reportFailover(ctx, a, n), h.reportRights(ctx, a, n))
	}
	if a.ReadOnly {
		return nil
	}
	h.awaitSync.Store(awaitSync)
	// The roll's waits count from when firn first saw their cause, which should not be
	// at the next claim, days later. A failure is for that claim to report: reads and
	// plain swaps need no roll.
	h.waits.Store(nil)
	_, _ = h.roll.Call(ctx)
	return nil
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
