package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/store/internal/sentinels"
)

// A watched client is one of a master that Sentinels watch. redisstore asks it for their word.
type watched struct {
	redis.UniversalClient
	*sentinels.Panel
}

// sentinelDialer keeps one Sentinel that hangs from hiding the others. go-redis
// waits for each as long as for a master, and 9.7 gives up on all of them at an
// error that wraps context.DeadlineExceeded.
func sentinelDialer(addrs []string, tlsConfig *tls.Config) func(context.Context, string, string) (net.Conn, error) {
	plain := &net.Dialer{Timeout: dialLimit}
	dial := plain.DialContext
	if tlsConfig != nil {
		dial = (&tls.Dialer{NetDialer: plain, Config: tlsConfig}).DialContext
	}
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		switch {
		case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
			return nil, fmt.Errorf("no connection to %s within %v", addr, dialLimit)
		case err == nil && slices.Contains(addrs, addr):
			return impatientConn{conn}, nil
		}
		return conn, err
	}
}

// An impatientConn waits at most dialLimit for a reply. A read without a
// deadline, which is a subscription's, stays without one.
type impatientConn struct{ net.Conn }

func (c impatientConn) SetReadDeadline(deadline time.Time) error {
	if limit := time.Now().Add(dialLimit); deadline.After(limit) {
		deadline = limit
	}
	return c.Conn.SetReadDeadline(deadline)
}
