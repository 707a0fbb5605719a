package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// A watched client is one of a master that Sentinels watch. redisstore asks it for their word.
type watched struct {
	redis.UniversalClient
	config redis.UniversalOptions

	mu    sync.Mutex
	known []string // the URL's Sentinels, and then those that they named last
}

// Vouch returns nil if so many Sentinels name the master with that run ID, and find it well,
// that the rest are no majority. One alone could be cut off together with an old master.
func (w *watched) Vouch(ctx context.Context, runID string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	words, asked, waiting := make(chan sentinelWord), map[string]bool{}, 0
	ask := func(addrs []string) {
		for _, addr := range addrs {
			if !asked[addr] {
				asked[addr], waiting = true, waiting+1
				go func() {
					select {
					case words <- w.ask(ctx, addr):
					case <-ctx.Done():
					}
				}()
			}
		}
	}
	w.mu.Lock()
	ask(slices.Concat(w.config.Addrs, w.known))
	w.mu.Unlock()

	all, agree := 1, map[string]bool{}
	var failure error
	for ; waiting > 0 && 2*len(agree) < all; waiting-- {
		var word sentinelWord
		select {
		case word = <-words:
		case <-ctx.Done():
			word.err, waiting = ctx.Err(), 0
		}
		if failure = cmp.Or(failure, word.err); word.err != nil {
			continue
		}
		others := slices.Collect(maps.Values(word.others))
		w.mu.Lock()
		w.known = others
		w.mu.Unlock()
		ask(others)
		// A Sentinel can have two addresses. No two of them know the same others.
		if all = max(all, len(others)+1); word.master["runid"] == runID && word.master["flags"] == "master" {
			agree[strings.Join(slices.Sorted(maps.Keys(word.others)), " ")] = true
		}
	}
	switch {
	case 2*len(agree) >= all:
		return nil
	case failure != nil:
		return fmt.Errorf("no majority of the Sentinels names this master (%d do), and one does not answer; "+
			"SENTINEL RESET makes them forget those that are gone for good: %w", len(agree), failure)
	}
	return fmt.Errorf("no majority of the Sentinels names this master (%d of %d do)", len(agree), all)
}

// A sentinelWord is what one Sentinel says of the master, and the other Sentinels' addresses by their IDs.
type sentinelWord struct {
	master, others map[string]string
	err            error
}

func (w *watched) ask(ctx context.Context, addr string) (word sentinelWord) {
	sentinel := redis.NewSentinelClient(&redis.Options{
		Addr: addr, Dialer: w.config.Dialer, Username: w.config.SentinelUsername, Password: w.config.SentinelPassword,
		MaxRetries: -1, ContextTimeoutEnabled: true, DisableIdentity: true, Protocol: 2,
	})
	defer sentinel.Close()
	if word.master, word.err = sentinel.Master(ctx, w.config.MasterName).Result(); word.err != nil {
		return word
	}
	others, err := sentinel.Sentinels(ctx, w.config.MasterName).Result()
	word.others, word.err = map[string]string{}, err
	for _, other := range others {
		word.others[other["runid"]] = net.JoinHostPort(other["ip"], other["port"])
	}
	return word
}

// sentinelDialer keeps one Sentinel that hangs from hiding the others. go-redis
// waits for each as long as for a master, and 9.7 gives up on all of them at an
// error that wraps context.DeadlineExceeded.
func sentinelDialer(sentinels []string, tlsConfig *tls.Config) func(context.Context, string, string) (net.Conn, error) {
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
		case err == nil && slices.Contains(sentinels, addr):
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
