package server

import (
	"encoding/json"
	"net/http"

	"github.com/firn-id/firn/cmd/firn/internal/server/issuer"
	"github.com/firn-id/firn/internal/lend"
)

// serveStore makes a store call for a borrower, whose token admit has checked.
func (s *Server) serveStore(w http.ResponseWriter, r *http.Request) {
	if s.Lender == nil {
		s.refuse(w, issuer.NotFound, "this server does not lend its store: start it with --lend-store")
		return
	}
	answer, err := s.Lender.Answer(r.Context(), r.Body)
	if err != nil {
		s.refuse(w, issuer.BadRequest, err.Error())
		return
	}
	// Neither a claim that has to wait nor a borrower that has left means that the store is down.
	if f := answer.Failure; f != nil && f.Kind == lend.Forbidden {
		s.metrics.failed(protocolHTTP, issuer.Forbidden)
	} else if f != nil && f.Kind != lend.NotYet && f.Kind != lend.Unsupported && r.Context().Err() == nil {
		s.metrics.failed(protocolHTTP, issuer.StoreUnavailable)
	}
	w.Header()["Content-Type"] = typeJSON
	_ = json.NewEncoder(w).Encode(answer)
}
