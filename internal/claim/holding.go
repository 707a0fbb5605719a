package claim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"go.uber.org/atomic"

	"github.com/firn-id/firn/internal/reserve"
)

// A Holding is one worker that a process holds: the positions from Start up to Mark,
// which rises in the background from Keep on. It must be released. Its methods are
// safe for concurrent use.
//
// A plain holding has one grant, the store's. A journalled one has a second in the
// journal, and is what lies inside both.
type Holding struct {
	claimer *Claimer
	keepers []*keeper // the store's first
	start   uint64

	ctx     context.Context // ends with Release
	end     context.CancelFunc
	changed func(*Holding)
	fate    atomic.Int32
	failure atomic.Error // of the give-back
}

// A Fate says whether a holding is still of use.
type Fate int32

// The fates of a holding. Only Kept ever changes.
const (
	Kept      Fate = iota
	Taken          // another process has the worker
	Abandoned      // its renewals keep failing, and the process is better off without it
)

func (c *Claimer) newHolding(keepers ...*keeper) *Holding {
	h := &Holding{claimer: c, keepers: keepers}
	h.ctx, h.end = context.WithCancel(context.Background())
	for _, k := range keepers {
		k.holding, h.start = h, max(h.start, k.start)
	}
	return h
}

// Worker returns the worker's number.
func (h *Holding) Worker() int64 { return h.keepers[0].grant.Worker }

// Start returns the first position that may be issued.
func (h *Holding) Start() uint64 { return h.start }

// Mark returns the first position that is not reserved.
func (h *Holding) Mark() uint64 {
	mark := uint64(math.MaxUint64)
	for _, k := range h.keepers {
		mark = min(mark, k.grant.Mark())
	}
	return mark
}

// Reach returns how far Mark would rise if the store failed from now on.
func (h *Holding) Reach() uint64 {
	for _, k := range h.keepers[1:] {
		if cause, _ := k.trouble(); cause != nil {
			return h.Mark()
		}
	}
	return h.keepers[0].grant.Mark()
}

// Fate says whether the holding is still of use.
func (h *Holding) Fate() Fate { return Fate(h.fate.Load()) }

// Context returns a context that ends with Release.
func (h *Holding) Context() context.Context { return h.ctx }

// Keep starts the renewals, and calls changed after each that has moved Mark or
// Fate. It is called at most once, and before any Renew.
func (h *Holding) Keep(changed func(*Holding)) {
	h.changed = changed
	for _, k := range h.keepers {
		k.begin()
	}
}

// Renew starts a renewal at once for a caller that wants a position beyond Mark. It
// returns what is in the way, and whether waiting is unlikely to help.
func (h *Holding) Renew(wanted uint64) (hopeless bool, cause error) {
	for _, k := range h.keepers {
		if wanted >= k.grant.Mark() { // the journal's mark cannot pass the store's
			k.spur()
			failure, overdue := k.trouble()
			return overdue || failure != nil, failure
		}
	}
	return false, nil
}

// Release ends the renewals, and gives back the positions from used on in the
// background, within MaxWait. The caller must have made sure that none of them has
// been or will be issued. It is called once.
func (h *Holding) Release(used uint64) {
	h.end()
	c := h.claimer
	c.running.Go(func() {
		errs := make([]error, len(h.keepers))
		var all sync.WaitGroup
		for i, k := range h.keepers {
			all.Go(func() { errs[i] = k.finish(used) })
		}
		all.Wait()
		switch err := errors.Join(errs...); {
		case err != nil:
			c.log.Warn("firn: could not give a worker back; it becomes free when its mark passes", "worker", h.Worker(), "error", err)
			h.failure.Store(fmt.Errorf("%w (while giving back worker %d, which becomes free when its mark passes)", err, h.Worker()))
		case h.Fate() == Taken, h.Forsaken(): // which has been logged
		case len(h.keepers) > 1:
			c.log.Info("firn: left a worker to the journal", "worker", h.Worker())
		default:
			c.log.Info("firn: gave a worker back", "worker", h.Worker())
		}
	})
}

// Forsake precedes the Release of holdings that a clone of this process may have too.
// Nothing of them is then given back or resumed.
func (c *Claimer) Forsake(held []*Holding) {
	c.forsaken.Store(&held)
	for _, h := range held {
		h.keepers[0].grant.Forsake()
	}
}

// Forsaken reports whether a clone has been found to have the holding, or is taken to.
func (h *Holding) Forsaken() bool { return h.keepers[0].grant.Forsaken() }

// forsook reports whether r is a write of a holding that has just been forsaken.
func (c *Claimer) forsook(r *reserve.Record) bool {
	held := c.forsaken.Load()
	return held != nil && wrote(*held, r)
}

// wrote reports whether r, in the store or the journal, is a write of one of held.
func wrote(held []*Holding, r *reserve.Record) bool {
	return slices.ContainsFunc(held, func(h *Holding) bool {
		return slices.ContainsFunc(h.keepers, func(k *keeper) bool { return k.grant.Wrote(r) })
	})
}

// Err returns the error of the give-back, once Claimer.Wait has returned.
func (h *Holding) Err() error { return h.failure.Load() }
