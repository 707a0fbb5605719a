package httpstore_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/test/lenders"
	"github.com/firn-id/firn/internal/test/replicated"
	"github.com/firn-id/firn/namespace"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/httpstore"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/memstore"
	"github.com/firn-id/firn/store/storetest"
)

// inside moves the suite's keys into the namespace "n". The longest keep their length.
type inside struct{ *httpstore.Store }

var long, shorter = strings.Repeat("k", names.MaxKey-1), strings.Repeat("k", names.MaxKey-3)

func (inside) key(key string) string {
	if key == "" {
		return ""
	}
	return "n/" + strings.Replace(key, long, shorter, 1)
}

func (s inside) Load(ctx context.Context, key string) ([]byte, error) {
	return s.Store.Load(ctx, s.key(key))
}

func (s inside) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	return s.Store.CompareAndSwap(ctx, s.key(key), old, new)
}

func (s inside) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	found, err := s.Store.List(ctx, s.key(prefix))
	outside := map[string][]byte{}
	for key, value := range found {
		outside[strings.Replace(strings.TrimPrefix(key, "n/"), shorter, long, 1)] = value
	}
	return outside, err
}

func (inside) WithClaim(ctx context.Context, term time.Duration) context.Context {
	return kv.WithClaim(ctx, term)
}

func listen(t *testing.T, h http.Handler) (host string) {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func dial(t *testing.T, hosts ...string) *httpstore.Store {
	t.Helper()
	s, err := httpstore.New("http://"+strings.Join(hosts, ","), httpstore.Options{Token: lenders.Token})
	trial.Must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// The calls go to two lenders in turn.
func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) firn.Store {
		var calls atomic.Int64
		store := memstore.New()
		pair := []*lend.Lender{lend.New(store, "n"), lend.New(store, "n")}
		return inside{dial(t, listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			lenders.Handler(pair[calls.Add(1)%2])(w, r)
		})))}
	})
}

func TestBadSettingsAreRefused(t *testing.T) {
	t.Setenv(lend.TokenVariable, "")
	for _, c := range []struct{ url, token, want string }{
		{"http://a", "", "set FIRN_STORE_TOKEN"},
		{"http://a", "a secret", "without spaces"},
		{"a:8080", "t", "scheme://"},
		{"redis://a", "t", "http:// or https://"},
		{"http://", "t", "1 to 16 lenders"},
		{"http://a" + strings.Repeat(",a", 16), "t", "1 to 16 lenders"},
		{"http://secret@a", "t", "put the token in FIRN_STORE_TOKEN"},
		{"http://a?tls_ca=file", "t", "only https://"},
		{"https://a?token=secret", "t", "unknown parameter token"},
		{"https://a?tls=false", "t", "contradicts"},
	} {
		_, err := httpstore.New(c.url, httpstore.Options{Token: c.token})
		if trial.Fails(t, err, c.want); strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%s shows a secret", err)
		}
	}
}

func TestABorrowerIsHeldToTheNamespace(t *testing.T) {
	store := memstore.New()
	for _, key := range []string{key, "default2/k", "other/k"} {
		put(t, store, key, nil, one)
	}
	s := lender(store).Borrow("a")
	for _, key := range []string{"other/k", "default2/k", "default", names.IdentityKey} {
		_, err := s.Load(t.Context(), key)
		trial.Fails(t, err, "lends only the namespace default")
		_, err = s.CompareAndSwap(t.Context(), key, trial.Load(t, store, key), two)
		trial.Fails(t, err, "lends only the namespace default")
	}
	_, err := s.CompareAndSwap(t.Context(), names.AboutKey, nil, two)
	trial.Fails(t, err, "lends only the namespace default")
	for _, prefix := range []string{"other/", "default2", "firn-"} {
		_, err := s.List(t.Context(), prefix)
		trial.Fails(t, err, "lends only the namespace default")
	}
	for _, prefix := range []string{"", "d", "default", "default/", key} {
		if found, err := s.List(t.Context(), prefix); err != nil || !slices.Equal(slices.Collect(maps.Keys(found)), []string{key}) {
			t.Errorf("List(%q) = %q, %v", prefix, found, err)
		}
	}
}

// A memstore by itself creates any namespace.
func TestABorrowerCreatesNoNamespaceUnasked(t *testing.T) {
	store := memstore.New()
	s := lender(store).Borrow("a")
	_, err := atomicnode.New(t.Context(), firn.Config{Store: s, Namespace: "typo", Logger: quiet})
	trial.Fails(t, err, `only the namespace default, not "typo"`)
	if _, err = atomicnode.New(t.Context(), firn.Config{Store: s, Logger: quiet}); !errors.Is(err, firn.ErrNoNamespace) {
		t.Errorf("a generator on an emptied store: %v", err)
	}
	set, err := segment.New(t.Context(), segment.Config{Store: s, Logger: quiet})
	if err == nil {
		defer set.Close()
		err = set.Create(t.Context(), segment.Tag{Name: "order"})
	}
	if !errors.Is(err, firn.ErrNoNamespace) {
		t.Errorf("a tag on an emptied store: %v", err)
	}
	if made, _ := kv.NewClient(store).Namespaces(t.Context()); len(made) > 0 {
		t.Errorf("the store has %q", made)
	}

	trial.Must(t, namespace.Init(t.Context(), s, namespace.Options{}))
	gen, err := atomicnode.New(t.Context(), firn.Config{Store: s, Logger: quiet})
	trial.Must(t, err)
	trial.Must(t, gen.Close())
}

func TestTwoStoresAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var site site
		ours, theirs := memstore.New(), memstore.New()
		site.set("a", lender(ours))
		site.set("b", lender(theirs))
		site.set("c", lenders.To(lend.New(ours, "other")))
		for _, hosts := range []string{"a,b", "b,dead,a", "a,c"} {
			_, err := site.borrow(hosts).Load(t.Context(), key)
			trial.Fails(t, err, "a lends namespace default of store", "two stores can collide")
		}

		// The other one was down at the start.
		site.set("b", dead)
		s := site.borrow("a,b")
		put(t, s, key, nil, one)
		site.set("a", lender(theirs))
		_, err := s.CompareAndSwap(t.Context(), key, nil, two)
		if trial.Fails(t, err, "this process has used namespace default of store"); trial.Load(t, theirs, key) != nil {
			t.Error("the other store was written")
		}
		site.set("b", lender(ours))
		put(t, s, key, one, two)
	})
}

func TestALenderFollowsItsStoresIdentity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var site site
		store := &spy{memstore.New(), func(context.Context, string) error { return nil }}
		site.set("a", lender(store))
		s := site.borrow("a")
		put(t, s, key, nil, one)

		store.Store = memstore.New() // as after a failover that has lost the record
		time.Sleep(kv.WatchEvery)
		put(t, s, key, nil, one)
		site.set("a", lender(store))
		put(t, s, key, one, two)

		for record, want := range map[string]string{
			`{"v":1,"id":"other"}`: "lends namespace default of store other, and this process has used",
			`{"v":2,"id":7}`:       "firn-identity has format version 2",
			`{"v":1}`:              "firn-identity is damaged",
		} {
			put(t, store, names.IdentityKey, trial.Load(t, store, names.IdentityKey), []byte(record))
			time.Sleep(kv.WatchEvery)
			_, err := s.Load(t.Context(), key)
			trial.Fails(t, err, want)
		}
	})
}

func TestCallsGoOnWithTheNextLender(t *testing.T) {
	storeless := lender(spy{nil, func(context.Context, string) error { return errors.New("no route to the database") }})
	for name, fault := range map[string]lenders.Network{"dead": dead, "frozen": frozen, "without its store": storeless} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var site site
				store := memstore.New()
				site.set("a", lender(store))
				s := site.borrow("a,b")
				c := newCounter(t, store, s, segment.Config{})
				for i, host := range []string{"a", "b", "a"} {
					site.set("a", lender(store))
					site.set("b", lender(store))
					site.set(host, fault)
					if n, err := c.Next(); n != int64(i+1) {
						t.Fatalf("number %d is %d, %v", i+1, n, err)
					}
				}
				put(t, site.borrow("a,b"), key, nil, one)
				if site.set("a", lender(store)); name != "frozen" {
					site.set("b", fault)
					put(t, s, key, one, two)
				}
			})
		})
	}
}

func TestASwapThatMayHaveBeenSentIsNotSentAgain(t *testing.T) {
	for name, fail := range map[string]http.HandlerFunc{
		"cut":      func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"502":      func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"empty":    func(http.ResponseWriter, *http.Request) {},
		"half":     func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"v":1,"store":"s"`) },
		"stranger": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"v":1}`) },
		"redirects": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.URL.Path, http.StatusTemporaryRedirect)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var swaps atomic.Int64
			serve := lenders.Handler(lend.New(memstore.New(), "default"))
			h := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if asked, _ := peek(r); asked.Op != lend.Swap {
					serve(w, r)
					return
				}
				swaps.Add(1)
				serve(httptest.NewRecorder(), r)
				fail(w, r)
			})
			s := dial(t, listen(t, h), listen(t, h))
			trial.Load(t, s, key) // net/http resends only on a connection that it has used
			if swapped, err := s.CompareAndSwap(t.Context(), key, nil, one); swapped || err == nil || swaps.Load() != 1 {
				t.Errorf("the swap gave %v, %v, and was sent %d times", swapped, err, swaps.Load())
			}
		})
	}
}

func TestAReplayedSwapIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		a, b := lender(store), lender(store)
		var swaps atomic.Int64
		c := newCounter(t, store, lenders.Network(func(r *http.Request) (*http.Response, error) {
			asked, again := peek(r)
			if asked.Op == lend.Swap {
				swaps.Add(1)
				_, _ = b(again)
			}
			return a(r)
		}).Borrow("proxy"), segment.Config{MaxWait: 5 * time.Second})
		_, err := c.Next()
		if trial.Fails(t, err, "has arrived twice", "turn off retries"); swaps.Load() > 50 {
			t.Errorf("%d ranges were used up in 5 s", swaps.Load())
		}
	})
}

func TestWhatIsNoLenderOfThisVersionIsNamed(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{200, `{"v":2,"store":7}`, "the lender speaks version 2"},
		{200, "<html>", "not from a firn lender"},
		{302, "", "follows no redirect"},
		{400, `{"error":"the borrower speaks version 1"}`, "the borrower speaks version 1"},
		{404, "", "--lend-store"},
		{500, `{"error":"you sent ` + lenders.Token + `"}`, "you sent xxxxx"},
	} {
		trial.Fails(t, dial(t, listen(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))).Check(t.Context()), c.want)
	}
}

type clocked struct {
	firn.Store
	now time.Time
	err error
}

func (c clocked) Now(context.Context) (time.Time, error) { return c.now, c.err }

func TestTheStoresTimeCrosses(t *testing.T) {
	s := lender(clocked{Store: memstore.New(), now: time.Now().Add(time.Hour)}).Borrow("a")
	trial.Must(t, namespace.Init(t.Context(), s, namespace.Options{}))
	if _, err := atomicnode.New(t.Context(), firn.Config{Store: s, Logger: quiet}); !errors.Is(err, firn.ErrClockSkew) {
		t.Errorf("a start an hour behind the store: %v", err)
	}
	s = lender(clocked{Store: memstore.New(), err: errors.ErrUnsupported}).Borrow("a")
	if _, err := s.Now(t.Context()); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a clock that cannot be read: %v", err)
	}
}

func TestTheContextCrosses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen context.Context
		s := lender(spy{memstore.New(), func(ctx context.Context, _ string) error { seen = ctx; return nil }}).Borrow("a")
		for i, want := range []kv.Claim{{}, {Starts: true}, {Starts: true, Term: time.Minute}} {
			_, err := s.CompareAndSwap(kv.NewClient(s).Claiming(t.Context(), want), fmt.Sprint(key, i), nil, one)
			if got, isClaim := kv.ClaimOf(seen); !isClaim || got != want || err != nil {
				t.Errorf("the claim %+v came as %+v, %v; %v", want, got, isClaim, err)
			}
		}
		put(t, s, key, nil, one)
		if _, isClaim := kv.ClaimOf(seen); isClaim {
			t.Error("a plain swap came as a claim")
		}

		ctx, cancel := context.WithTimeout(checkup.ReadOnly(t.Context()), time.Second)
		defer cancel()
		_, err := s.Load(ctx, key)
		trial.Must(t, err)
		deadline, _ := seen.Deadline()
		if _, readOnly := checkup.Of(seen); !readOnly || time.Until(deadline) >= time.Second {
			t.Errorf("read-only: %v; the store has %v of the caller's second", readOnly, time.Until(deadline))
		}
		_, err = s.CompareAndSwap(ctx, key, one, two)
		trial.Fails(t, err, "reading only")
	})
}

func TestErrorsKeepTheirKind(t *testing.T) {
	kind := func(err error) [3]bool {
		return [3]bool{kv.IsNotYet(err), kv.IsFailingOver(err), errors.Is(err, kv.ErrUnusable)}
	}
	for _, cause := range []error{kv.NotYet("the grace"), kv.FailingOver{Cause: io.EOF}, kv.ErrUnusable, io.EOF} {
		s := lender(spy{memstore.New(), func(_ context.Context, asked string) error {
			if asked == key {
				return cause
			}
			return nil
		}}).Borrow("a,b")
		_, loadErr := s.Load(t.Context(), key)
		_, swapErr := s.CompareAndSwap(t.Context(), key, nil, one)
		for _, err := range []error{loadErr, swapErr} {
			if trial.Fails(t, err, cause.Error()); kind(err) != kind(cause) {
				t.Errorf("%q came as %v", cause, kind(err))
			}
		}
	}
}

// A nameless store guards claims, and names no history.
type nameless struct {
	firn.Store
	firn.StoreClaimer
}

func TestOnlyAStoreThatFailsOverIsWatched(t *testing.T) {
	pool := replicated.New(replicated.Slots).Connect(replicated.Next, 0)
	for store, want := range map[firn.Store]bool{memstore.New(): false, pool: true, nameless{memstore.New(), pool}: true} {
		c := kv.NewClient(lender(store).Borrow("a"))
		if err := c.Meet(t.Context()); err != nil || c.Claims() != want {
			t.Errorf("through a lender, %T takes claims: %v, %v", store, c.Claims(), err)
		}
	}
}
