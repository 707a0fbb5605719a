// Package lenders joins borrowers to lenders within one process, for tests on synthetic time.
package lenders

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/store/httpstore"
)

// Token is that of every borrower.
const Token = "the-token-of-a-lent-store"

// ErrDead is the error for an address at which nothing listens.
var ErrDead error = &net.OpError{Op: "dial", Net: "tcp", Err: errors.New("connection refused")}

// A Network carries requests.
type Network func(*http.Request) (*http.Response, error)

// RoundTrip implements http.RoundTripper.
func (n Network) RoundTrip(r *http.Request) (*http.Response, error) { return n(r) }

// Borrow returns a borrower of hosts such as "a,b".
func (n Network) Borrow(hosts string) *httpstore.Store {
	s, err := httpstore.New("http://"+hosts, httpstore.Options{Token: Token, Transport: n})
	if err != nil {
		panic(err)
	}
	return s
}

// Handler serves a lender to anybody.
func Handler(l *lend.Lender) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if answer, err := l.Answer(r.Context(), r.Body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			_ = json.NewEncoder(w).Encode(answer)
		}
	}
}

// To returns the network on which every address leads to l.
func To(l *lend.Lender) Network {
	return func(r *http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		Handler(l)(w, r)
		return w.Result(), nil
	}
}

// Fickle lends the default namespace of two stores, which are ways to the same records, to
// a borrower that changes its lender before some calls or before half of them.
func Fickle(a, b firn.Store, seed uint64) firn.Store {
	var (
		mu    sync.Mutex
		rng   = rand.New(rand.NewPCG(seed, 0))
		every = []int{2, 5, 30}[rng.IntN(3)]
		pair  = [2]Network{To(lend.New(a, "default")), To(lend.New(b, "default"))}
	)
	return Network(func(r *http.Request) (*http.Response, error) {
		mu.Lock()
		if rng.IntN(every) == 0 {
			pair[0], pair[1] = pair[1], pair[0]
		}
		next := pair[0]
		mu.Unlock()
		return next(r)
	}).Borrow("balancer")
}
