package httpstore_test

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/internal/test/lenders"
	"github.com/firn-id/firn/internal/test/replicated"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/internal/trial"
)

// newCluster returns one whose replica has the identity.
func newCluster(t *testing.T, guard replicated.Guard) *replicated.Cluster {
	cluster := replicated.New(guard)
	_, err := lend.New(cluster.Connect(replicated.Next, 0), "default").Identify(t.Context())
	trial.Must(t, err)
	return cluster
}

// split promotes the replica, and leaves the old primary running for a minute.
func split(t *testing.T, cluster *replicated.Cluster) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		cluster.FailOver(replicated.Failover{Linger: time.Minute, Away: true})
	}()
	t.Cleanup(func() { <-done })
	synctest.Wait()
}

func claim(t *testing.T, s firn.Store, key string) *kv.Unconfirmed {
	t.Helper()
	_, err := s.CompareAndSwap(kv.WithClaim(t.Context(), 0), key, nil, one)
	late, ok := errors.AsType[*kv.Unconfirmed](err)
	if !ok {
		t.Fatalf("a claim that the replica lacks gave %v", err)
	}
	return late
}

func TestASteadyLagCostsNoNumbers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := newCluster(t, replicated.Slots)
		var calls atomic.Int64
		pair := []lenders.Network{lender(cluster.Connect(replicated.Next, 0)), lender(cluster.Connect(replicated.Next, 0))}
		inTurn := lenders.Network(func(r *http.Request) (*http.Response, error) { return pair[calls.Add(1)%2](r) })
		c := newCounter(t, cluster.Connect(replicated.Next, 0), inTurn.Borrow("balancer"), segment.Config{MaxWait: time.Minute})
		cluster.Delay(3 * time.Second)
		for want := int64(1); want <= 10; want++ {
			began := time.Now()
			if n, err := c.Next(); n != want || time.Since(began) < 3*time.Second {
				t.Fatalf("number %d is %d, %v, after %v", want, n, err, time.Since(began))
			}
		}
	})
}

func TestAnotherLenderConfirmsAClaim(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*replicated.Cluster)
		want bool
	}{
		"the replica catches up":     {(*replicated.Cluster).Mend, true},
		"the replica is written off": {func(*replicated.Cluster) { time.Sleep(kv.ReplicaPatience + time.Second) }, true},
		"the replica is promoted": {func(c *replicated.Cluster) {
			c.FailOver(replicated.Failover{})
			for i := range 20 { // so that the new history passes the claim's position
				_, _ = c.Connect(replicated.Next, 0).CompareAndSwap(t.Context(), "default/"+string(rune('a'+i)), nil, one)
			}
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var site site
				cluster := newCluster(t, replicated.Slots)
				site.set("a", lender(cluster.Connect(replicated.Next, 0)))
				s := site.borrow("a")
				cluster.Stop(true)
				late := claim(t, s, key)
				site.set("a", lender(cluster.Connect(replicated.Next, 0)))
				if confirmed, err := late.Confirm(t.Context()); confirmed || !kv.IsNotYet(err) {
					t.Fatalf("while the replica lacks it: %v, %v", confirmed, err)
				}
				c.then(cluster)
				if confirmed, err := late.Confirm(t.Context()); confirmed != c.want || err != nil {
					t.Errorf("then: %v, %v", confirmed, err)
				}
			})
		})
	}
}

func TestACallOnAnotherLenderChangesTheHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var site site
		cluster := newCluster(t, replicated.Grace)
		a, b := lender(cluster.Connect(replicated.Old, 0)), lender(cluster.Connect(replicated.Next, 0))
		site.set("balancer", a)
		s := site.borrow("balancer")
		before := standing(t, s)
		put(t, s, key, nil, one)
		if now := standing(t, s); now.History != before.History || now.Unseen == "" {
			t.Errorf("on one lender %+v became %+v", before, now)
		}
		site.set("balancer", b)
		trial.Load(t, s, key)
		site.set("balancer", a)
		if now := standing(t, s); now.History == before.History {
			t.Errorf("the history is still %s", now.History)
		}
	})
}

// The lender on SQL has no doubt. That on Redis has, which stops a borrower that knows of no failover.
func TestALenderOnTheOldPrimaryTakesNobodyOver(t *testing.T) {
	for _, c := range []struct {
		guard replicated.Guard
		knows bool
		want  string
	}{
		{replicated.Slots, true, "leads to an old primary"},
		{replicated.Wait, true, "leads to an old primary"},
		{replicated.Wait, false, "may have been promoted"},
	} {
		guard, want := c.guard, c.want
		t.Run(string(guard), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var site site
				cluster := newCluster(t, guard)
				old := cluster.Connect(replicated.Cut, 0)
				site.set("new", lender(cluster.Connect(replicated.Next, 0)))
				s := site.borrow("new,old")
				standing(t, s)
				split(t, cluster)
				if time.Sleep(kv.Linger); c.knows {
					standing(t, s)
				}

				site.set("new", dead)
				site.set("old", lender(old))
				_, err := s.CompareAndSwap(t.Context(), key, nil, one)
				if trial.Fails(t, err, want); trial.Load(t, old, key) != nil {
					t.Error("the old primary was written")
				}
				_, err = s.Load(t.Context(), key)
				trial.Fails(t, err, want)
			})
		})
	}
}

func TestABorrowerLeavesALenderThatDoubts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var site site
		cluster := newCluster(t, replicated.Wait)
		site.set("old", lender(cluster.Connect(replicated.Cut, 0)))
		s := site.borrow("old,new")
		before := standing(t, s)
		site.set("new", lender(cluster.Connect(replicated.Next, 0)))
		split(t, cluster)
		time.Sleep(kv.Linger)
		if _, err := s.CompareAndSwap(kv.WithClaim(t.Context(), 0), key, nil, one); !kv.IsNotYet(err) {
			t.Fatalf("a claim on the old primary gave %v", err)
		}
		if now := standing(t, s); now.Server == before.Server || now.Doubt != "" {
			t.Errorf("it has stayed: %+v", now)
		}
	})
}
