package redisstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/roll"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sentinels"
)

// A vouching client asks all Sentinels about the master with a run ID. Package store makes one.
type vouching interface {
	Vouch(ctx context.Context, runID string) error
}

// Vouch wants the Sentinels to name the same master, or else a new connection to lead to it.
// A cluster needs neither: its master stops by itself once it is cut off.
func (h server) Vouch(ctx context.Context, s roll.Sight) error {
	if h.cluster != nil && h.cluster.Options().ClusterSlots == nil {
		return nil
	}
	master, err := h.master(ctx)
	client, oneServer := unwrap(master).(*redis.Client)
	if err != nil || !oneServer {
		return err
	}
	if h.watched() {
		runID, err := remote.Detach(ctx, func(ctx context.Context) (string, error) { return runIDOf(ctx, client, s.History) })
		if err != nil {
			return err
		}
		if given, ok := h.client.(vouching); ok {
			return given.Vouch(ctx, runID)
		}
		if err = h.overheard.Vouch(ctx, client, runID); !errors.Is(err, sentinels.ErrOutOfReach) {
			return err
		}
		h.outOfReach.Do(func() {
			slog.Warn("firn: redisstore has only one Sentinel's word, so numbers can repeat if that is cut off with the master",
				"cause", err, "remedy", "open the store from a URL that lists the Sentinels")
		})
	}
	_, err = remote.Detach(ctx, func(ctx context.Context) (string, error) {
		return h.redial(context.WithoutCancel(ctx), client, s.History)
	})
	if redis.HasErrorPrefix(err, "NOAUTH") { // the login comes from a source that only the client has
		return nil
	}
	return err
}

// redial is runIDOf on a new connection, for which a Sentinel client asks one Sentinel afresh.
// It needs time to pass one that hangs, so ctx has no deadline.
func (h *hash) redial(ctx context.Context, client *redis.Client, history string) (string, error) {
	own := client.Options()
	if h.cluster != nil { // one that gets its master from a function, as from a Sentinel
		slots, err := h.cluster.Options().ClusterSlots(ctx)
		if err != nil {
			return "", fmt.Errorf("no Sentinel names the master: %w", err)
		}
		same := func(addr string) bool { // go-redis takes a loopback host out of an address
			return addr == own.Addr || strings.HasPrefix(own.Addr, ":") && strings.HasSuffix(addr, own.Addr)
		}
		if !slices.ContainsFunc(slots, func(s redis.ClusterSlot) bool { return len(s.Nodes) > 0 && same(s.Nodes[0].Addr) }) {
			return "", errors.New("a Sentinel names another master")
		}
	}
	opts := sentinels.Login(own)
	if opts.Dialer = own.Dialer; h.watched() { // newer pools set a deadline of their own
		opts.Dialer = func(_ context.Context, network, addr string) (net.Conn, error) { return own.Dialer(ctx, network, addr) }
	}
	opts.Addr, opts.Network, opts.OnConnect = own.Addr, own.Network, own.OnConnect
	opts.Protocol, opts.DisableIdentity, opts.MaxRetries = 2, true, -1
	fresh := redis.NewClient(&opts)
	defer fresh.Close()
	return runIDOf(ctx, fresh, history)
}

// runIDOf returns the run ID of a client's server, which must be the master of a history.
func runIDOf(ctx context.Context, client *redis.Client, history string) (string, error) {
	info, err := client.Info(ctx).Result()
	if err != nil {
		return "", fmt.Errorf("a new connection fails: %w", err)
	}
	if infoField(info, "master_replid") != history || infoField(info, "role") != "master" {
		return "", errors.New("a new connection leads to another server")
	}
	return infoField(info, "run_id"), nil
}

// watched reports whether the client gets its master from Sentinels. go-redis has a plain
// client that does so and a cluster client, and has no field that tells.
func (h *hash) watched() bool {
	if h.cluster != nil {
		slots := runtime.FuncForPC(reflect.ValueOf(h.cluster.Options().ClusterSlots).Pointer())
		return strings.Contains(slots.Name(), "NewFailoverClusterClient")
	}
	client, ok := unwrap(h.client).(*redis.Client)
	return ok && client.Options().Addr == "FailoverClient"
}

// explain marks an error as a kv.FailingOver if a master that Sentinels watch is gone.
func (h *hash) explain(err error) error {
	if err == nil || !h.watched() || strings.Contains(err.Error(), "all sentinels") {
		return err
	}
	if _, silent := errors.AsType[net.Error](err); silent || errors.Is(err, io.EOF) || errors.Is(err, errReplica) || strings.Contains(err.Error(), "READONLY") {
		return kv.FailingOver{Cause: err}
	}
	return err
}
