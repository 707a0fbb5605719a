package sentinels_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/sentinels"
	"github.com/firn-id/firn/store/internal/trial"
)

// A watch is a master, and three Sentinels that know each other and reach it through link.
type watch struct {
	t       *testing.T
	runID   string
	link    *testserver.Relay
	a, b, c *testserver.Server
}

func startWatch(t *testing.T, settings ...string) watch {
	if testing.Short() {
		t.Skip("Sentinels meet every 2 s")
	}
	t.Parallel()
	master := testserver.Start(t, testserver.Redis)
	w := watch{t: t, link: testserver.NewRelay(t, master.Addr())}
	_, w.runID, _ = strings.Cut(w.tell(master, "INFO server"), "run_id:")
	w.runID = w.runID[:40]
	start := func() *testserver.Server {
		return testserver.StartWith(t, testserver.Sentinel, testserver.Options{Settings: append([]string{
			"sentinel monitor main " + strings.Replace(w.link.Addr(), ":", " ", 1) + " 2",
			"sentinel down-after-milliseconds main 600000",
		}, settings...)})
	}
	w.a, w.b, w.c = start(), start(), start()
	trial.Eventually(t, func(context.Context) error {
		for _, s := range []*testserver.Server{w.a, w.b, w.c} {
			if info := w.tell(s, "INFO sentinel"); !strings.Contains(info, "sentinels=3") {
				return errors.New(info)
			}
		}
		return nil
	})
	return w
}

func (w watch) tell(s *testserver.Server, command string) string {
	w.t.Helper()
	answer, err := s.Ask(command)
	trial.Must(w.t, err)
	return answer
}

func (w watch) vouch(ctx context.Context, addrs ...string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return sentinels.New("main", addrs, redis.Options{}).Vouch(ctx, w.runID)
}

func (w watch) vouches(addrs ...string) {
	w.t.Helper()
	trial.Eventually(w.t, func(ctx context.Context) error { return w.vouch(ctx, addrs...) })
}

// refuses wants the count to come to be as given, with no evidence on the way.
func (w watch) refuses(count string, addrs ...string) {
	w.t.Helper()
	trial.Eventually(w.t, func(ctx context.Context) error {
		err := w.vouch(ctx, addrs...)
		if err == nil {
			w.t.Fatalf("%v vouch for the master, want only %s", addrs, count)
		} else if strings.Contains(err.Error(), count) {
			return nil
		}
		return err
	})
}

func TestAMinorityIsNoEvidence(t *testing.T) {
	for name, settings := range map[string][]string{
		"by ID":        nil,
		"without MYID": {"user default on nopass allchannels +@all -sentinel|myid"},
	} {
		t.Run(name, func(t *testing.T) {
			w := startWatch(t, settings...)
			a, b, c := w.a.Addr(), w.b.Addr(), w.c.Addr()
			w.vouches(a)
			other := w
			other.runID = "another"
			other.refuses("0 of 3", a)

			w.c.Kill()
			w.vouches(a)
			w.vouches(a, b, c)
			w.b.Kill()
			w.refuses("1 of 3", a)
			w.refuses("1 of 3", a, testserver.NewRelay(t, a).Addr())
			if err := w.vouch(t.Context(), b, c); !errors.Is(err, sentinels.ErrOutOfReach) {
				t.Errorf("two that are down gave %v", err)
			}

			w.tell(w.a, "SENTINEL RESET main")
			w.refuses("1 of 3", a)
			w.tell(w.a, "SENTINEL SET main quorum 1")
			w.refuses("1 of 3", a, b, c)
			w.vouches(a)
		})
	}
}

// Until down-after-milliseconds has passed, a Sentinel shows no flag for such a master.
func TestSentinelsThatDoNotHearTheMasterAreNoEvidence(t *testing.T) {
	w := startWatch(t)
	w.vouches(w.a.Addr())
	w.link.Cut()
	time.Sleep(6 * time.Second) // by the Sentinels' clocks
	w.refuses("0 of 3", w.a.Addr())
	w.link.Mend()
	w.vouches(w.a.Addr())
}
