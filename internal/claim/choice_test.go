package claim

import (
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/store/filestore"
	"github.com/firn-id/firn/store/memstore"
)

// start takes a first worker, which is never renewed.
func start(t *testing.T, store firn.Store, workers string) (*Claimer, *Holding) {
	t.Helper()
	layout, _ := firn.ParseLayout("time=31,worker=22,seq=8,epoch=1999-12-31")
	s, err := settings.Resolve(t.Context(), firn.Config{Store: store, Layout: layout, Workers: workers, MaxSkew: -1}, filestore.Open)
	if err != nil {
		t.Fatal(err)
	}
	clk := clock.New(clock.Options{})
	t.Cleanup(clk.Close)
	c := New(s, clk, slog.New(slog.DiscardHandler))
	h, err := c.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return c, h
}

func TestPreference(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		start(t, store, "0") // left to expire
		start(t, store, "5")
		for _, w := range []string{"2", "3"} {
			c, h := start(t, store, w)
			h.Release(0)
			c.Wait()
		}
		time.Sleep(2 * time.Minute)
		// Released and unused workers are drawn together.
		for i, want := range [][]int64{{1, 2}, {1, 2}, {0}, {3, 4}, {3, 4}, {5}} {
			_, h := start(t, store, "0-5")
			horizon, interval := time.Minute, 6*time.Second
			if i >= 3 {
				horizon, interval = upperHorizon, upperHorizon/3
			}
			if k := h.keepers[0]; !slices.Contains(want, h.Worker()) || k.horizon() != horizon || k.interval() != interval {
				t.Errorf("start %d: worker %d for %v, renewed every %v; want one of %d", i, h.Worker(), k.horizon(), k.interval(), want)
			}
		}
	})
}

func TestExtrasLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		var c *Claimer
		for range 4 {
			c, _ = start(t, store, "0-7")
		}
		extras := c.Extras(t.Context(), nil, 100)
		if len(extras) != 3 {
			t.Fatalf("got %d extras, want 3 of the 4 free", len(extras))
		}
		time.Sleep(time.Hour)
		if h := extras[0]; h.Worker() < 4 || h.keepers[0].horizon() != upperHorizon {
			t.Errorf("extra %d has the horizon %v", h.Worker(), h.keepers[0].horizon())
		}
	})
}
