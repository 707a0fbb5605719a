package httpstore_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/internal/test/lenders"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/internal/trial"
)

const key = "default/k"

var (
	quiet    = slog.New(slog.DiscardHandler)
	one, two = []byte("one"), []byte("two")

	dead   lenders.Network = func(*http.Request) (*http.Response, error) { return nil, lenders.ErrDead }
	frozen lenders.Network = func(r *http.Request) (*http.Response, error) {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
)

func lender(store firn.Store) lenders.Network { return lenders.To(lend.New(store, "default")) }

// A site is hosts whose addresses can come to lead elsewhere. One that is not set is dead.
type site struct{ hosts sync.Map }

func (s *site) set(host string, to lenders.Network) { s.hosts.Store(host, to) }

func (s *site) borrow(hosts string) firn.Store {
	return lenders.Network(func(r *http.Request) (*http.Response, error) {
		to, _ := s.hosts.LoadOrStore(r.Host, dead)
		return to.(lenders.Network)(r)
	}).Borrow(hosts)
}

// peek returns what a request asks, and a copy of it.
func peek(r *http.Request) (asked lend.Request, again *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &asked)
	again = r.Clone(r.Context())
	r.Body, again.Body = io.NopCloser(bytes.NewReader(body)), io.NopCloser(bytes.NewReader(body))
	return asked, again
}

// A spy is a store that calls a function before each Load and swap. An error of that is the call's.
type spy struct {
	firn.Store
	before func(ctx context.Context, key string) error
}

func (s spy) Load(ctx context.Context, key string) ([]byte, error) {
	if err := s.before(ctx, key); err != nil {
		return nil, err
	}
	return s.Store.Load(ctx, key)
}

func (s spy) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	if err := s.before(ctx, key); err != nil {
		return false, err
	}
	return s.Store.CompareAndSwap(ctx, key, old, new)
}

func standing(t *testing.T, s firn.Store) kv.Standing {
	t.Helper()
	got, err := kv.NewClient(s).Standing(t.Context(), quiet)
	trial.Must(t, err)
	return got
}

func put(t *testing.T, s firn.Store, key string, old, new []byte) {
	t.Helper()
	if swapped, err := s.CompareAndSwap(t.Context(), key, old, new); !swapped {
		t.Fatalf("the swap of %s gave false, %v", key, err)
	}
}

// newCounter creates the tag "order", and returns a counter that reserves one number for each call.
func newCounter(t *testing.T, direct, borrowed firn.Store, cfg segment.Config) *segment.Counter {
	t.Helper()
	open := func(store firn.Store) *segment.Set {
		cfg.Store, cfg.Reserve, cfg.Logger = store, -1, quiet
		set, err := segment.New(t.Context(), cfg)
		trial.Must(t, err)
		t.Cleanup(func() { set.Close() })
		return set
	}
	trial.Must(t, open(direct).Create(t.Context(), segment.Tag{Name: "order"}))
	c, err := open(borrowed).Counter(t.Context(), "order")
	trial.Must(t, err)
	return c
}
