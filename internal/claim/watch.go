package claim

import (
	"context"
	"time"

	"github.com/firn-id/firn/internal/kv"
)

// A watch makes a grant's renewals frequent while a failover could lose a write that
// matters. The holder then finds the loss, and mends it, within the store's grace.
//
// A write matters unless the mark before it would cover its loss. So a claim always does,
// and so do a repair, each renewal of a short horizon, and the first after an outage. Such
// a write is watched for kv.WatchFor, which is all there is for a replica that firn cannot
// see. Beyond that, the watch is on until those that it can see have a mark that covers.
type watch struct {
	needed bool // the store can fail over

	on      bool
	matters bool      // the write that is being tried
	until   time.Time // a renewal that begins from here on and succeeds may end the watch
	repairs int       // the grant's, at the latest success; -1 before one, since a journal's grant can be young

	trail kv.Trail  // of the times when horizons end
	lasts time.Time // that of the latest write in the trail's history; zero without one
	wrote time.Time // when that was acknowledged
	lags  bool      // the replicas' mark does not cover
	sure  time.Time // when there was last no doubt that the server is the primary
}

// covers reports whether a mark that is left ahead outlasts the loss of later renewals, which
// are interval apart. Without a watch a loss shows up to kv.WatchFor and an interval later,
// and a call that hangs can take two more.
func covers(left, interval time.Duration) bool { return left >= kv.WatchFor+3*interval }

// look precedes each write. It fails if the server may have been replaced so long ago
// that a successor could outwait the renewal; see reserve.Space.lostTerm.
func (k *keeper) look(ctx context.Context, interval time.Duration) error {
	w, client := &k.watch, k.claimer.client
	s := client.LastStanding() // which a generator's many workers share
	if time.Since(s.Asked) > kv.WatchEvery/2 || s.Doubt != "" {
		var err error
		if s, err = client.Standing(ctx, k.claimer.log); err != nil {
			return err
		}
	}
	if w.trail.Moved(s) {
		w.lasts = time.Time{}
	}
	if !s.Asked.Before(w.wrote) {
		w.trail.Note(s, w.lasts)
	}
	w.lags = s.History != "" && !covers(time.Until(w.trail.Kept()), interval)
	if s.Doubt == "" {
		w.sure = s.Asked
	} else if time.Since(w.sure) > kv.ReplicaPatience-kv.Linger {
		return client.Fail(kv.NotYet(s.Doubt))
	}
	return nil
}

// before precedes a write, when left remains of the horizon.
func (w *watch) before(left, interval time.Duration) {
	w.matters = w.needed && (!covers(left, interval) || w.repairs < 0)
	w.on = w.on || w.matters
}

// after follows a write that succeeded, whose horizon ends at lasts. Time alone ends no
// watch: a promotion can take long.
func (w *watch) after(began, lasts time.Time, repairs int) {
	if w.matters || w.needed && repairs > w.repairs {
		w.until = time.Now().Add(kv.WatchFor)
	}
	w.on, w.repairs, w.lasts, w.wrote = w.lags || began.Before(w.until), repairs, lasts, time.Now()
}

// shorten returns the pause before the next renewal.
func (w *watch) shorten(interval time.Duration) time.Duration {
	if w.on {
		return min(interval, kv.WatchEvery)
	}
	return interval
}
