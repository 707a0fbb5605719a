package main

import (
	"errors"
	"net/http"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
)

// ready is a readiness probe. It calls no store, so the service stays ready through an outage
// until its reservation is about to end. Do not use it for liveness: a restart cures no
// outage, and throws the reservation away.
func ready(ids *cachedgen.Generator) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		err, stats := ids.Err(), ids.Stats()
		failing := err != nil && !errors.Is(err, firn.ErrBusy) // which passes, and would only move the load
		ending := stats.LastStoreError != nil && stats.ReserveLeft < 15*time.Second
		if failing || ending {
			http.Error(w, "out of IDs", http.StatusServiceUnavailable) // the cause, which can name hosts, is in the log
		}
	}
}
