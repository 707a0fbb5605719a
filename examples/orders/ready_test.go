package main

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/store/memstore"
)

func TestReadyUntilJustBeforeTheIDsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(30 * 365 * 24 * time.Hour) // past the epoch
		store := faultstore.New(memstore.New(), 1)
		ids, err := cachedgen.New(t.Context(), firn.Config{Store: store, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		defer ids.Close()
		after := func(d time.Duration, wantReady, wantID bool) {
			t.Helper()
			time.Sleep(d)
			w := httptest.NewRecorder()
			ready(ids)(w, nil)
			if _, err := ids.Next(); (w.Code == http.StatusOK) != wantReady || (err == nil) != wantID {
				t.Errorf("the probe says %d, and Next %v", w.Code, err)
			}
		}
		after(time.Hour, true, true)
		store.Set(faultstore.Down)
		after(ids.Stats().ReserveLeft-20*time.Second, true, true)
		after(10*time.Second, false, true)
		after(time.Minute, false, false)
		store.Set(faultstore.Faults{})
		after(time.Minute, true, true)
		ids.Close()
		after(0, false, false)
	})
}
