package faulttest

import (
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/internal/test/lenders"
	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
)

// A lentStore is PostgreSQL behind a proxy, and two lenders of it, each behind a relay.
type lentStore struct {
	t       *testing.T
	server  *testserver.Server
	proxy   *testserver.Proxy
	firn    servetest.Binary
	lenders [2]*servetest.Server
	relays  [2]*testserver.Relay
	url     string
}

func lendStore(t *testing.T, layout string) *lentStore {
	if needSignals(t); testing.Short() {
		t.Skip("builds firn")
	}
	t.Setenv(lend.TokenVariable, lenders.Token)
	l := &lentStore{t: t, server: testserver.Start(t, testserver.Postgres)}
	must(t, spaces.Init(l.server.URL(), layout))
	l.proxy = testserver.NewProxy(t, l.server)
	built, err := servetest.Build(t.TempDir())
	must(t, err)
	l.firn = built.With("FIRN_STORE="+l.proxy.URL(), "FIRN_LAYOUT="+layout, "FIRN_RESERVE=1s", lend.TokenVariable+"="+lenders.Token)
	var addrs []string
	for i := range l.lenders {
		l.relays[i] = testserver.NewRelay(t, testserver.DeadAddr(t))
		l.start(i)
		addrs = append(addrs, l.relays[i].Addr())
	}
	l.url = "http://" + strings.Join(addrs, ",")
	return l
}

func (l *lentStore) start(i int) {
	s, err := l.firn.Serve("--lend-store")
	must(l.t, err)
	l.t.Cleanup(s.Kill)
	l.lenders[i] = s
	l.relays[i].Move(s.HTTP)
}

func TestBorrowersRepeatNoID(t *testing.T) {
	l := lendStore(t, fleetLayout)
	f := startFleet(t, l.url)
	for _, fault := range []testserver.Fault{{DropReplies: true}, {DelayRequests: 700 * ms}, {Silent: true}} {
		hits := l.proxy.Hits()
		l.proxy.Set(fault)
		for f.harass(); l.proxy.Hits() == hits; {
			f.harass()
		}
		l.proxy.Set(testserver.Fault{})
		f.awaitLeases("a fault behind the lenders")
	}

	l.relays[0].Cut() // the requests arrive late, when it is mended
	f.harass()
	f.awaitLeases("a partition")
	l.relays[0].Mend()
	l.relays[1].Delay(700 * ms)
	f.harass()
	l.relays[1].Delay(0)

	l.server.Kill()
	must(t, l.server.Restart())
	f.awaitLeases("the server's restart")
	l.lenders[0].Kill()
	f.harass()
	f.finish()
}

func TestAnOutageOfAllLendersIsRiddenOut(t *testing.T) {
	l := lendStore(t, "twitter")
	s, err := store.Open(t.Context(), l.url)
	must(t, err)
	defer s.Close()
	gen, err := generators[1](t.Context(), firn.Config{Store: s, Reserve: 3 * time.Second, MaxLead: 100 * ms, MaxWait: maxWait, Logger: quiet})
	must(t, err)
	defer gen.Close()
	r := &rider{t: t, gen: gen, seen: map[firn.ID]bool{}}

	l.lenders[0].Kill()
	l.relays[1].Cut()
	r.rideOut()
	l.start(0)
	r.recover()
}
