package preflight

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/store/memstore"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// create makes the namespace, and returns the Config of a generator in it. A bubble's
// time starts in 2000.
func create(t *testing.T, s firn.Store, spec string, setup reserve.Setup) firn.Config {
	l, err := firn.ParseLayout(spec)
	must(t, err)
	setup.Layout = layout.Of(l)
	_, err = reserve.Init(t.Context(), s, "ns", setup)
	must(t, err)
	return firn.Config{Store: s, Namespace: "ns", Layout: l}
}

func start(t *testing.T, cfg firn.Config) {
	node, err := atomicnode.New(t.Context(), cfg)
	must(t, err)
	t.Cleanup(func() { node.Close() })
}

func put(t *testing.T, s firn.Store, key, value string) firn.Store {
	_, err := s.CompareAndSwap(t.Context(), key, nil, []byte(value))
	must(t, err)
	return s
}

// A timeTeller's clock is off by some time, and takes delay to read.
type timeTeller struct {
	firn.Store
	off, delay time.Duration
	err        error
}

func (s timeTeller) Now(context.Context) (time.Time, error) {
	time.Sleep(s.delay)
	return time.Now().Add(s.off), s.err
}

func TestFindings(t *testing.T) {
	const usual = "twitter,epoch=1990-01-01"
	for name, c := range map[string]struct {
		setUp   func(*testing.T, firn.Store) firn.Store
		verdict checkup.Verdict
		topic   checkup.Topic
		text    string
	}{
		"empty":    {func(_ *testing.T, s firn.Store) firn.Store { return s }, checkup.OK, checkup.Namespace, "does not exist yet"},
		"no clock": {func(_ *testing.T, s firn.Store) firn.Store { return s }, checkup.Unknown, checkup.Clock, "no clock"},
		"in use": {func(t *testing.T, s firn.Store) firn.Store {
			start(t, create(t, s, usual, reserve.Setup{Pool: "4-5"}))
			return s
		}, checkup.OK, checkup.Pool, "1 of 2"},
		"full": {func(t *testing.T, s firn.Store) firn.Store {
			cfg := create(t, s, usual, reserve.Setup{Pool: "4-5"})
			start(t, cfg)
			start(t, cfg)
			return s
		}, checkup.Unsafe, checkup.Pool, "2 of 2"},
		"a mark far ahead": {func(t *testing.T, s firn.Store) firn.Store {
			cfg := create(t, s, usual, reserve.Setup{})
			cfg.Workers, cfg.Clock = "7", func() time.Time { return time.Now().AddDate(1, 0, 0) }
			start(t, cfg)
			return s
		}, checkup.Unsafe, checkup.Marks, "worker 7 is out of use until 2001-01-01"},
		"the last year": {func(t *testing.T, s firn.Store) firn.Store {
			create(t, s, "time=35,worker=10,seq=12,epoch=1999-06-01", reserve.Setup{})
			return s
		}, checkup.Unsafe, checkup.Layout, "runs out in 183 days"},
		"run out": {func(t *testing.T, s firn.Store) firn.Store {
			create(t, s, "time=35,worker=10,seq=12,epoch=1990-01-01", reserve.Setup{})
			return s
		}, checkup.Unsafe, checkup.Layout, "ran out at 1991-02-02"},
		"a floor ahead": {func(t *testing.T, s firn.Store) firn.Store {
			create(t, s, usual, reserve.Setup{Floor: (time.Now().Add(time.Hour).UnixMilli() - 631152000000) << 22})
			return s
		}, checkup.Unsafe, checkup.Layout, "no ID before 2000-01-01T01"},
		"absent beside another": {func(t *testing.T, s firn.Store) firn.Store { return put(t, s, "other/tags/name/t", "{}") },
			checkup.Unsafe, checkup.Namespace, "the store has other"},
		"orphans": {func(t *testing.T, s firn.Store) firn.Store { return put(t, s, "ns/workers/1", "{}") },
			checkup.Unsafe, checkup.Namespace, "has worker records but"},
		"a newer format": {func(t *testing.T, s firn.Store) firn.Store { return put(t, s, "ns/namespace", `{"v":99}`) },
			checkup.Unsafe, checkup.Namespace, "version 99"},
		"a slow store": {func(_ *testing.T, s firn.Store) firn.Store { return timeTeller{Store: s, delay: 4 * time.Second} },
			checkup.Unknown, checkup.Clock, "give or take 2s"},
		"a clock is off": {func(_ *testing.T, s firn.Store) firn.Store { return timeTeller{Store: s, off: -3 * time.Second} },
			checkup.Unknown, checkup.Clock, "3s ahead of the store"},
		"a clock is far off": {func(_ *testing.T, s firn.Store) firn.Store { return timeTeller{Store: s, off: 8 * time.Hour} },
			checkup.Unsafe, checkup.Clock, "8h0m0s behind the store"},
		"the clock needs a write": {func(t *testing.T, s firn.Store) firn.Store {
			create(t, s, usual, reserve.Setup{})
			return timeTeller{Store: s, err: errors.ErrUnsupported}
		}, checkup.Unknown, checkup.Clock, "was not read"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				result, found := Run(t.Context(), c.setUp(t, memstore.New()), "the store", "ns"), false
				for _, f := range result.Findings {
					if f.Verdict == c.verdict && f.Topic == c.topic && strings.Contains(f.Text, c.text) {
						found = true
					} else if f.Verdict == checkup.Unsafe {
						t.Errorf("also found %+v", f)
					}
				}
				if !found || result.Safe() != (c.verdict != checkup.Unsafe) {
					t.Errorf("got %+v, want %s on %s with %q", result.Findings, c.verdict, c.topic, c.text)
				}
			})
		})
	}
}
