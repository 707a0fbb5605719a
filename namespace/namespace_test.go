package namespace_test

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/namespace"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/memstore"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string) firn.Store {
	s, err := store.Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// A use is the first that a process makes of a namespace.
type use func(ctx context.Context, s firn.Store, name string) error

func generate(ctx context.Context, s firn.Store, name string) error {
	gen, err := atomicnode.New(ctx, firn.Config{Store: s, Namespace: name, Logger: quiet})
	if err != nil {
		return err
	}
	return gen.Close()
}

func createTag(ctx context.Context, s firn.Store, name string) error {
	set, err := segment.New(ctx, segment.Config{Store: s, Namespace: name, Logger: quiet})
	if err != nil {
		return err
	}
	defer set.Close()
	return set.Create(ctx, segment.Tag{Name: "t"})
}

func wantRefused(t *testing.T, s firn.Store, name, text string) {
	t.Helper()
	for _, first := range []use{generate, createTag} {
		err := first(t.Context(), s, name)
		if !errors.Is(err, firn.ErrNoNamespace) || errors.Is(err, firn.ErrStoreUnavailable) || !strings.Contains(err.Error(), "'firn init'") || !strings.Contains(err.Error(), text) {
			t.Errorf("namespace %s: got %v, want a refusal with %q", name, err, text)
		}
	}
	if left, err := s.List(t.Context(), name+"/"); len(left) > 0 || err != nil {
		t.Errorf("the refusals left %q, %v", left, err)
	}
}

type wrapper struct{ firn.Store }

func TestOnlyALocalStoreCreatesItsFirstNamespace(t *testing.T) {
	for _, scheme := range []string{"file:", "sqlite:"} {
		for _, uses := range [][2]use{{generate, createTag}, {createTag, generate}} {
			s := wrapper{open(t, scheme+filepath.Join(t.TempDir(), "store"))}
			must(t, uses[0](t.Context(), s, "orders"))
			wantRefused(t, s, "ordres", "beside orders")
			must(t, uses[1](t.Context(), s, "orders")) // any record makes it exist
			must(t, namespace.Init(t.Context(), s, namespace.Options{Name: "second"}))
			must(t, errors.Join(generate(t.Context(), s, "second"), createTag(t.Context(), s, "second")))
		}
	}
	s := wrapper{memstore.New()}
	must(t, errors.Join(generate(t.Context(), s, "one"), generate(t.Context(), s, "two"), createTag(t.Context(), s, "three")))
	if _, err := atomicnode.New(t.Context(), firn.Config{Store: s, Namespace: "three", MustExist: true}); !errors.Is(err, firn.ErrNoNamespace) {
		t.Errorf("MustExist, with only counters: %v", err)
	}
}

func TestAServerCreatesNone(t *testing.T) {
	for _, kind := range testserver.All {
		t.Run(string(kind), func(t *testing.T) {
			if t.Parallel(); testing.Short() && kind != testserver.Redis {
				t.Skip("starts a server")
			}
			server := testserver.Start(t, kind)
			s := open(t, server.URL())
			wantRefused(t, s, "orders", "orders")
			must(t, namespace.Init(t.Context(), s, namespace.Options{Name: "orders"}))
			must(t, generate(t.Context(), s, "orders"))
			wantRefused(t, s, "order", "beside orders")
			if kind != testserver.Redis {
				return
			}

			running, err := segment.New(t.Context(), segment.Config{Store: s, Namespace: "orders"})
			must(t, err)
			defer running.Close()
			must(t, running.Create(t.Context(), segment.Tag{Name: "t"}))
			_, err = server.Ask("FLUSHALL")
			must(t, err)
			if err := running.Create(t.Context(), segment.Tag{Name: "t"}); !errors.Is(err, firn.ErrNoNamespace) {
				t.Errorf("a running set, after a flush: %v", err)
			}
			wantRefused(t, s, "orders", "orders")
		})
	}
}

func TestInitNeverNarrowsLowersOrChangesALayout(t *testing.T) {
	s := memstore.New()
	js, err := firn.ParseLayout("js")
	must(t, err)
	other, err := firn.ParseLayout("cosid")
	must(t, err)
	in := func(d time.Duration) firn.ID {
		id, err := js.Compose(firn.Parts{Time: time.Now().Add(d)})
		must(t, err)
		return id
	}
	first := namespace.Options{Layout: js, Workers: "2-3", Above: in(-time.Hour)}
	for _, step := range []struct {
		opts namespace.Options
		want string
	}{
		{first, ""}, {first, ""}, {namespace.Options{}, ""}, {namespace.Options{Workers: "2-4"}, ""},
		{first, "only widen"},
		{namespace.Options{Above: in(-2 * time.Hour)}, "only rise"},
		{namespace.Options{Layout: other}, "layout mismatch"},
		{namespace.Options{Above: in(25 * time.Hour)}, "over a day ahead"},
		{namespace.Options{Above: -1}, "no ID above"},
		{namespace.Options{Name: "Orders"}, "a-z"},
	} {
		if err := namespace.Init(t.Context(), s, step.opts); (err == nil) != (step.want == "") || err != nil && !strings.Contains(err.Error(), step.want) {
			t.Errorf("%+v: got %v, want %q", step.opts, err, step.want)
		}
	}
	gen, err := atomicnode.New(t.Context(), firn.Config{Store: s, Layout: js, MustExist: true, Logger: quiet})
	must(t, err)
	defer gen.Close()
	if w := gen.Stats().Workers[0]; w < 2 || w > 4 {
		t.Errorf("worker %d is outside the pool", w)
	}
	if err := namespace.Init(t.Context(), nil, first); err == nil {
		t.Error("no store, and no error")
	}
}
