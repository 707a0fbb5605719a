package redisstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/roll"
	"github.com/firn-id/firn/store/internal/remote"
)

// A vouching client asks all Sentinels about the master with a run ID. Package store makes one.
type vouching interface {
	Vouch(ctx context.Context, runID string) error
}

// Vouch wants the Sentinels to name the same master, or else a new connection to lead to it.
func (h server) Vouch(ctx context.Context, s roll.Sight) error {
	client, oneServer := unwrap(h.client).(*redis.Client)
	sentinels, asks := h.client.(vouching)
	if !oneServer {
		return h.vouchInCluster(ctx)
	}
	_, err := remote.Detach(ctx, func(ctx context.Context) (none struct{}, err error) {
		if !asks {
			// The client's own dialer asks one Sentinel afresh, and needs time to pass one that hangs.
			own := client.Options()
			client = redis.NewClient(&redis.Options{
				Addr: own.Addr, Dialer: own.Dialer, Network: own.Network, OnConnect: own.OnConnect, Protocol: 2, DisableIdentity: true,
				Username: own.Username, Password: own.Password, CredentialsProvider: own.CredentialsProvider,
				CredentialsProviderContext: own.CredentialsProviderContext, MaxRetries: -1,
			})
			defer client.Close()
			ctx = context.WithoutCancel(ctx)
		}
		switch info, err := client.Info(ctx).Result(); {
		case redis.HasErrorPrefix(err, "NOAUTH"): // the login comes from a source that only the client has
		case err != nil:
			return none, fmt.Errorf("a new connection fails: %w", err)
		case infoField(info, "master_replid") != s.History || infoField(info, "role") != "master":
			return none, errors.New("a new connection leads to another server")
		case asks:
			return none, sentinels.Vouch(ctx, infoField(info, "run_id"))
		}
		return none, nil
	})
	return err
}

// vouchInCluster has nothing to ask in a real cluster, whose master stops by itself once it is
// cut off. But go-redis also has a cluster client that gets its one master from a Sentinel.
func (h *hash) vouchInCluster(ctx context.Context) error {
	if h.cluster == nil || h.cluster.Options().ClusterSlots == nil {
		return nil
	}
	master, err := h.cluster.MasterForKey(ctx, h.key)
	if err != nil {
		return err
	}
	slots, err := h.cluster.Options().ClusterSlots(ctx)
	if err != nil {
		return fmt.Errorf("no Sentinel names the master: %w", err)
	}
	if !slices.ContainsFunc(slots, func(s redis.ClusterSlot) bool { return len(s.Nodes) > 0 && s.Nodes[0].Addr == master.Options().Addr }) {
		return errors.New("a Sentinel names another master")
	}
	return nil
}

// explain marks an error as a kv.FailingOver if a master that Sentinels watch is gone.
func (h *hash) explain(err error) error {
	client, ok := unwrap(h.client).(*redis.Client)
	if err == nil || !ok || client.Options().Addr != "FailoverClient" || strings.Contains(err.Error(), "all sentinels") {
		return err
	}
	if _, silent := errors.AsType[net.Error](err); silent || errors.Is(err, io.EOF) || errors.Is(err, errReplica) || strings.Contains(err.Error(), "READONLY") {
		return kv.FailingOver{Cause: err}
	}
	return err
}
