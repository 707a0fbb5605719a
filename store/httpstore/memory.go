package httpstore

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/lend"
)

// memory is what a borrower has learnt from its answers: its half of the rules in package lend.
type memory struct {
	mu    sync.Mutex
	store string // the first that was seen, for good
	// lender has taken this process over, and moves counts the answers from any other.
	lender string
	moves  int
	// failovers is the most that a lender has told of, last at heard.
	failovers int64
	heard     time.Time
}

// complete adds to a request what the context and the memory have to say.
func (m *memory) complete(ctx context.Context, r lend.Request) lend.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.heard) >= kv.ShunFor {
		m.failovers = 0
	}
	r.Version, r.Store, r.Lender, r.Failovers = lend.Version, m.store, m.lender, m.failovers
	_, r.ReadOnly = checkup.Of(ctx)
	return r
}

// pin returns the store of this process, which is the given one if it had none.
func (m *memory) pin(store string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.store == "" {
		m.store = store
	}
	return m.store
}

// note precedes any use of an answer. It gives a standing the History that this process sees.
func (m *memory) note(got *reply) {
	a := got.answer
	if a.Store == "" || untouched(got.err) || !got.request.Binding() {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if a.Lender != m.lender {
		m.moves++
		// If another has taken over during the call, this one has not been held against that.
		if overtaken := got.request.Lender != m.lender || got.request.Failovers != m.failovers; overtaken {
			m.lender = ""
		} else {
			m.lender = a.Lender
		}
	}
	if s := a.Standing; s != nil {
		if s.Failovers >= m.failovers {
			m.failovers, m.heard = s.Failovers, time.Now()
		}
		if s.History != "" {
			s.History = fmt.Sprint(s.History, "/", m.moves)
		}
	}
}
