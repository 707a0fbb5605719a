package server

import (
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/firn-id/firn/cmd/firn/internal/server/issuer"
)

// readyMargin is how long before its reservation ends a server without its
// store turns unready: enough for a load balancer to notice, and little of the
// outage that the reservation is there to ride out.
const readyMargin = 15 * time.Second

// overdueBelow is how little may be left of a reservation before its renewal
// counts as overdue. Renewals keep two thirds of Reserve, which by default is
// 2 s at least, so a third of that means that they fail.
const overdueBelow = 2 * time.Second / 3

// serveHealth says only that the process answers. A restart would cure no
// outage, and would throw the reservation away.
func serveHealth(w http.ResponseWriter, _ *http.Request) {
	w.Header()["Content-Type"] = typeText
	_, _ = io.WriteString(w, "ok\n")
}

func (s *Server) serveReady(w http.ResponseWriter, r *http.Request) {
	if why := s.unready(); why != "" {
		w.Header()["Content-Type"] = typeText
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, why+"\n")
		return
	}
	serveHealth(w, r)
}

// unready says why clients should go elsewhere, or returns "". Anybody may ask,
// so it names no host or store.
func (s *Server) unready() string {
	if s.stopping.Load() {
		return "stopping"
	}
	if s.countersOnly() {
		return ""
	}
	// A used-up rate passes in a moment, and sending the load elsewhere spreads it.
	if err := s.Generator.Err(); err != nil {
		if code, _ := issuer.Explain(err); code != issuer.Busy {
			return "no ID can be issued: " + string(code)
		}
	}
	// A short reservation can end before a call to a silent store has timed out.
	least := overdueBelow
	if reserve := s.Settings.Reserve; reserve != 0 {
		least = min(least, reserve/3)
	}
	stats := s.Generator.Stats()
	if stats.ReserveLeft < least || stats.LastStoreError != nil && stats.ReserveLeft < readyMargin {
		return fmt.Sprintf("the store is failing and the reservation ends in %v", stats.ReserveLeft.Round(100*time.Millisecond))
	}
	return ""
}
