package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/atomic"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/internal/word"
)

// A replica is a server and a client of its Redis port.
type replica struct {
	*servetest.Server
	redis  *redis.Client
	served word.Int64
	ended  atomic.Bool // by the test
}

// The pool has just three workers and the load borrows time, so each new server
// takes over a worker whose last IDs lie in the future.
func TestThreeServersAreKilledInTurnUnderLoad(t *testing.T) {
	b := newFirn(t, "FIRN_STORE="+testserver.Start(t, testserver.Postgres).URL(), "FIRN_TOKEN="+secret,
		"FIRN_LAYOUT=time=41,worker=2,seq=4", "FIRN_WORKERS=0-2", "FIRN_MAX_WORKERS=1", "FIRN_RESERVE=500ms")
	var replicas [3]atomic.Pointer[replica]
	start := func(i int) {
		s := serve(t, b, "--gen", []string{"cached", "atomic"}[i%2])
		client := redis.NewClient(&redis.Options{Addr: s.RESP, Password: secret, MaxRetries: -1, ReadTimeout: time.Minute})
		t.Cleanup(func() { client.Close() })
		replicas[i].Store(&replica{Server: s, redis: client})
	}
	for i := range replicas {
		start(i)
	}

	const snowflakes, counter = 0, 1
	calls := []struct {
		space int
		call  func(*replica) ([]firn.ID, error)
	}{
		{snowflakes, func(r *replica) ([]firn.ID, error) { return getIDs(r.Server, "/v1/ids") }},
		{snowflakes, func(r *replica) ([]firn.ID, error) { return getIDs(r.Server, "/v1/ids?n=1000") }},
		{snowflakes, func(r *replica) ([]firn.ID, error) {
			texts, err := r.redis.Do(t.Context(), "NEXTID", 600).StringSlice()
			ids, parseErr := parseIDs(texts)
			return ids, errors.Join(err, parseErr)
		}},
		{counter, func(r *replica) ([]firn.ID, error) { return getIDs(r.Server, "/v1/tags/order/ids?n=100") }},
		{counter, func(r *replica) ([]firn.ID, error) {
			n, err := r.redis.Incr(t.Context(), "order").Result()
			return []firn.ID{firn.ID(n)}, err
		}},
	}
	var (
		mu      sync.Mutex
		got     [2][]firn.ID
		retries int
		clients sync.WaitGroup
	)
	load, stopLoad := context.WithCancel(t.Context())
	defer clients.Wait()
	defer stopLoad()
	for i := range 2 * len(calls) {
		c := calls[i%len(calls)]
		clients.Go(func() {
			var failure error
			for at := i; load.Err() == nil; at++ {
				r := replicas[at%len(replicas)].Load()
				ids, err := c.call(r)
				mu.Lock()
				if err == nil {
					r.served.Inc()
					got[c.space], failure = append(got[c.space], ids...), nil
				} else {
					retries++
				}
				mu.Unlock()
				// A client that is slow to give up can meet three dead servers in turn, so those do not count.
				if err != nil && !r.ended.Load() {
					if failure != nil {
						t.Errorf("a request failed twice on running servers: %v; %s: %v", failure, r.HTTP, err)
						return
					}
					failure = fmt.Errorf("%s: %w", r.HTTP, err)
				}
				time.Sleep(time.Millisecond)
			}
		})
	}

	underLoad := func(i int) {
		eventually(t, "a server is under load", func() bool { return replicas[i].Load().served.Load() >= 200 || t.Failed() })
	}
	turns := 9
	if testing.Short() {
		turns = 4
	}
	for turn := range turns {
		i := turn % len(replicas)
		underLoad(i)
		if replicas[i].Load().ended.Store(true); turn/len(replicas) == 1 {
			check(t, replicas[i].Load().Stop())
		} else {
			replicas[i].Load().Kill()
		}
		start(i)
		underLoad(i)
	}
	stopLoad()
	clients.Wait()

	t.Logf("%d IDs and %d numbers across %d restarts, with %d retries", len(got[snowflakes]), len(got[counter]), turns, retries)
	wantDistinct(t, got[snowflakes], len(got[snowflakes]))
	wantDistinct(t, got[counter], len(got[counter]))
	if retries == 0 {
		t.Error("no request met a dead server")
	}
}

func TestAStopWhileThePrimaryHangsNamesTheNumbers(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("waits for the stay to run out")
	}
	primary := testserver.StartGroupWith(t, testserver.Postgres, testserver.GroupOptions{}).Primary() // whose standby this user cannot see
	link := testserver.NewRelay(t, primary.Addr())
	s := serve(t, newFirn(t, "FIRN_STORE="+primary.LimitedURLAt(link.Addr()), "FIRN_MAX_WAIT=4s"))
	_, err := getIDs(s, "/v1/tags/order/ids?n=7")
	check(t, err)
	link.Cut()
	if err := s.Stop(); err == nil || !strings.Contains(s.Log(), `can repeat numbers that this process has handed out: 1 to 7 of tag "order"`) {
		t.Errorf("the stop gave %v", err)
	}
}
