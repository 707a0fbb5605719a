package engine

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/engine/cursor"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/store/filestore"
	"github.com/firn-id/firn/store/memstore"
)

// startOn starts an engine on worker 7, with a clock that is shift ahead.
func startOn(t *testing.T, store firn.Store, shift time.Duration) *Engine {
	spec, _ := firn.ParseLayout("twitter,epoch=1999-01-01")
	s, err := settings.Resolve(t.Context(), firn.Config{
		Store: store, Layout: spec, Workers: "7", MaxSkew: -1, Logger: slog.New(slog.DiscardHandler),
		Clock: func() time.Time { return time.Now().Add(shift) },
	}, filestore.Open)
	if err != nil {
		t.Fatal(err)
	}
	e, err := start(t.Context(), s, new(cursor.Cursor), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func TestACallerThatWasHeldUpIsNotBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, delays := startOn(t, memstore.New(), 0), 3
		heldUp := func() clock.Reading {
			r := e.Clock.Read()
			if delays--; delays >= 0 { // while others go on
				time.Sleep(5 * time.Second)
				if _, err := e.One(t.Context()); err != nil {
					t.Fatal(err)
				}
			}
			return r
		}
		if run, ob := e.attemptBy(heldUp, 1); ob.kind != none || time.Now().UnixNano() != run.Start {
			t.Errorf("took %+v, and ran into %+v", run, ob)
		}
	})
}

// A caller that was paused with a cursor in hand must not be able to pair its
// cursor with the limit of a later grant: a stranger owns what lies between.
func TestLeasingAgainMakesANewObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		e := startOn(t, store, 0)
		old := e.Cursor()
		stranger := startOn(t, store, 4*time.Second)
		theirs, err := stranger.Take(t.Context(), 1<<12, nil)
		if err != nil || stranger.Close() != nil {
			t.Fatal(err)
		}

		time.Sleep(4 * time.Second) // now is the tick that the stranger issued from
		ours, err := e.Take(context.Background(), 1, nil)
		if err != nil || ours.First < theirs.First+theirs.Len {
			t.Errorf("took %+v, %v after the stranger's %+v", ours, err, theirs)
		}
		if run, refusal := old.Take(time.Now().UnixNano(), 1); refusal != cursor.Ended {
			t.Errorf("the old cur gave %+v, refusal %d", run, refusal)
		}
		if lost := e.Stats().WorkersLost; lost != 1 {
			t.Errorf("WorkersLost = %d", lost)
		}
	})
}
