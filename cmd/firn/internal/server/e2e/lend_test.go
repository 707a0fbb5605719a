package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/httpstore"
)

// storeSecret contains the secret that serve looks for in each log.
const storeSecret = "store-" + secret

var quiet = slog.New(slog.DiscardHandler)

func borrow(t *testing.T, hosts ...string) *httpstore.Store {
	t.Helper()
	s, err := httpstore.New("http://"+strings.Join(hosts, ","), httpstore.Options{Token: storeSecret})
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func wantRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	if text := fmt.Sprint(err); !strings.Contains(text, cause) || strings.Contains(text, secret) {
		t.Errorf("got %v, want an error with %q and no token", err, cause)
	}
}

func TestLendingIsRefusedWithTheCause(t *testing.T) {
	b := newFirn(t, "FIRN_STORE_TOKEN="+storeSecret)
	lender, plain := serve(t, b, "--lend-store"), serve(t, b)
	stranger := serve(t, newFirn(t, "FIRN_STORE_TOKEN="+storeSecret), "--lend-store")
	b = b.With("FIRN_STORE=http://" + lender.HTTP)
	run(t, b, "next")
	for _, c := range []struct{ env, args, cause string }{
		{"FIRN_STORE_TOKEN=wrong-" + secret, "next", "the token is refused"},
		{"FIRN_STORE_TOKEN=", "next", "set FIRN_STORE_TOKEN"},
		{"FIRN_NAMESPACE=other", "next", `lends only the namespace default, not "other"`},
		{"FIRN_NAMESPACE=other", "init", `lends only the namespace default, not "other"`},
		{"FIRN_STORE=http://" + plain.HTTP, "next", "--lend-store"},
		{"FIRN_STORE=http://" + lender.HTTP + "," + stranger.HTTP, "next", "two stores can collide"},
		{"FIRN_STORE_TOKEN=", "serve --lend-store", "needs a token in $FIRN_STORE_TOKEN"},
		{"FIRN_TOKEN=" + storeSecret, "serve --lend-store", "one of its own"},
		{"FIRN_LEAF_TABLE=leaf_alloc", "serve --lend-store", "cannot lend Leaf's table"},
		{"FIRN_LEND_STORE=true", "serve", "cannot lend a borrowed store"},
	} {
		_, err := b.With(c.env).Run(strings.Fields(c.args)...)
		wantRefusal(t, err, c.cause)
	}

	address := testserver.NewRelay(t, lender.HTTP)
	s := borrow(t, address.Addr())
	check(t, s.Check(t.Context()))
	address.Move(stranger.HTTP)
	s.Close()
	_, err := s.CompareAndSwap(t.Context(), "default/k", nil, []byte("v"))
	wantRefusal(t, err, "this process has used namespace default of store")
}

func TestCommandsBorrowOverTLS(t *testing.T) {
	file := filepath.Join(t.TempDir(), "firn.pem")
	writeCertificate(t, file)
	b := newFirn(t, "FIRN_TOKEN="+secret, "FIRN_STORE_TOKEN=the-next-"+storeSecret+"\n"+storeSecret)
	lender := serve(t, b, "--lend-store", "--tls-cert", file, "--tls-key", file)
	for scheme, cause := range map[string]string{"http": "wants https://", "https": "certificate"} {
		_, err := b.Run("next", "--store", scheme+"://"+lender.HTTP)
		wantRefusal(t, err, cause)
	}

	gone := testserver.DeadAddr(t)
	b = b.With("FIRN_STORE=https://"+gone+","+lender.HTTP+"?tls_ca="+file, "FIRN_STORE_TOKEN="+storeSecret)
	run(t, b, "tags", "create", "invoice")
	if n := run(t, b, "next", "--tag", "invoice"); n != "1\n" {
		t.Errorf("the first number is %q", n)
	}
	report := run(t, b, "check")
	for _, want := range []string{"it is lent: namespace default", "lender " + gone, "durability", "this host is", "1 of 1024 workers are taken"} {
		if !strings.Contains(report, want) {
			t.Errorf("the check lacks %q:\n%s", want, report)
		}
	}
}

// A ledger has what borrowers have drawn, and the errors that they were given.
type ledger struct {
	mu           sync.Mutex
	ids, numbers []firn.ID
	errors       []error
}

func (l *ledger) counts() (ids, numbers, errors int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.ids), len(l.numbers), len(l.errors)
}

// draw runs one borrower for n rounds. It has no buffer of numbers, so each of them is a claim.
func (l *ledger) draw(ctx context.Context, store firn.Store, layout firn.Layout, n int) {
	note := func(list *[]firn.ID, id firn.ID, err error) bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		if err != nil && ctx.Err() == nil {
			l.errors = append(l.errors, err)
		} else if err == nil && list != nil {
			*list = append(*list, id)
		}
		return err == nil
	}
	set, err := segment.New(ctx, segment.Config{Store: store, Reserve: -1, MaxWait: 5 * time.Second, Logger: quiet})
	if !note(nil, 0, err) {
		return
	}
	defer set.Close()
	gen, err := atomicnode.New(ctx, firn.Config{Store: store, Layout: layout, Logger: quiet})
	if !note(nil, 0, err) {
		return
	}
	defer gen.Close()
	counter, err := set.Counter(ctx, "order")
	for ok := note(nil, 0, err); ok && n > 0 && ctx.Err() == nil; n-- {
		number, err := counter.NextContext(ctx)
		note(&l.numbers, firn.ID(number), err)
		for range 50 {
			id, err := gen.NextContext(ctx)
			note(&l.ids, id, err)
		}
	}
}

// Borrowers come and go, so that after the promotion nobody is left to put back what it loses.
func TestALenderIsKilledAndThenAStandbyIsPromoted(t *testing.T) {
	if t.Parallel(); testing.Short() {
		t.Skip("waits for the grace")
	}
	const spec = "time=41,worker=4,seq=2"
	layout, err := firn.ParseLayout(spec)
	check(t, err)
	group := testserver.StartGroupWith(t, testserver.Postgres, testserver.GroupOptions{Slots: true})
	b := newFirn(t, "FIRN_STORE="+group.URL(), "FIRN_STORE_TOKEN="+storeSecret, "FIRN_LAYOUT="+spec)
	pair := []*servetest.Server{serve(t, b, "--lend-store"), serve(t, b, "--lend-store")}
	second := testserver.NewRelay(t, pair[1].HTTP)

	var l ledger
	var borrowers sync.WaitGroup
	var store firn.Store
	load, stop := context.WithCancel(t.Context())
	defer borrowers.Wait()
	defer stop()
	second.Cut() // so that all are with the first lender when it dies
	for range 4 {
		s := borrow(t, pair[0].HTTP, second.Addr())
		check(t, s.Check(t.Context()))
		store = s
		borrowers.Go(func() {
			for ; load.Err() == nil; time.Sleep(10 * time.Millisecond) {
				l.draw(load, s, layout, 10)
			}
		})
	}
	second.Mend()
	goOn := func(what string) {
		for range 10 { // in steps, so that only a standstill times out
			_, before, _ := l.counts()
			eventually(t, what, func() bool { _, now, _ := l.counts(); return now >= before+20 })
		}
	}

	goOn("numbers are drawn")
	pair[0].Kill()
	goOn("the other lender serves")
	if _, _, errors := l.counts(); errors > 0 {
		stop()
		borrowers.Wait()
		t.Fatalf("the kill gave errors: %v", l.errors)
	}

	check(t, group.Cut())
	time.Sleep(2 * time.Second) // in which numbers that did not wait for the standby would be handed out
	stop()
	borrowers.Wait()
	group.Crash()
	check(t, group.Promote())
	load, stop = context.WithCancel(t.Context())
	defer stop()
	borrowers.Go(func() {
		for load.Err() == nil {
			l.draw(load, store, layout, 100)
		}
	})
	goOn("the new primary serves")
	stop()
	borrowers.Wait()

	t.Logf("%d IDs and %d numbers", len(l.ids), len(l.numbers))
	wantDistinct(t, l.ids, len(l.ids))
	wantDistinct(t, l.numbers, len(l.numbers))
	if s, err := kv.NewClient(store).Standing(t.Context(), quiet); s.Failovers != 1 {
		t.Errorf("the borrower has heard of %d failovers, %v", s.Failovers, err)
	}
}
