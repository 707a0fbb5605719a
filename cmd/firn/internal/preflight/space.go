package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/claim"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/reserve"
)

// lastYear is the time left in a layout at which a generator's log starts to warn.
const lastYear = 365 * 24 * time.Hour

// judgeAbsent is for a namespace without a record of its own.
func judgeAbsent(ctx context.Context, r *checkup.Report, store firn.Store, name string) {
	switch all, err := kv.NewClient(store).Namespaces(ctx); {
	case err != nil:
		r.Add(checkup.Unsafe, checkup.Namespace, reason(err), "")
	case slices.Contains(all, name):
		r.Add(checkup.OK, checkup.Namespace, name+" has only counters; 'firn init' or the first generator gives it a layout", "")
	case len(all) > 0:
		r.Add(checkup.Unsafe, checkup.Namespace, fmt.Sprintf("%s does not exist, and the store has %.200s", name, strings.Join(all, ", ")),
			"check the name, or create it with 'firn init'")
	default:
		r.Add(checkup.OK, checkup.Namespace, name+" does not exist yet, nor does any other; 'firn init' creates it", "")
	}
}

func judgeSpace(r *checkup.Report, s claim.Report) {
	r.Add(checkup.OK, checkup.Namespace, fmt.Sprintf("%s has the layout %s, the pool %s and the floor %d", s.Name, s.Layout, s.Pool, s.Floor), "")

	if taken := fmt.Sprintf("%d of %d workers are taken", s.Taken, s.Pool.Len()); s.Taken < s.Pool.Len() {
		r.Add(checkup.OK, checkup.Pool, taken, "")
	} else {
		r.Add(checkup.Unsafe, checkup.Pool, taken+", so no other generator can start", "widen the pool with 'firn init --workers', or see who holds them with 'firn workers'")
	}

	future, furthest := 0, claim.Worker{}
	for _, w := range s.Workers {
		if w.State != claim.Future {
			continue
		}
		if future++; w.Until.After(furthest.Until) {
			furthest = w
		}
	}
	if future == 0 {
		r.Add(checkup.OK, checkup.Marks, "none is further ahead than a right clock puts it", "")
	} else {
		r.Add(checkup.Unsafe, checkup.Marks,
			fmt.Sprintf("%d far ahead; worker %d is out of use until %s", future, furthest.Number, reserve.Stamp(furthest.Until)),
			fmt.Sprintf("set the clock of host %q right, and leave the records alone", furthest.Holder.Host))
	}

	const move = "move to another layout; see docs/migration.md"
	first, end := s.Layout.TimeOf(s.FirstTick()), s.Layout.End()
	switch left := end.Sub(s.Now); {
	case left <= 0:
		r.Add(checkup.Unsafe, checkup.Layout, "it ran out at "+reserve.Stamp(end), move)
	case first.After(s.Now.Add(s.Layout.Tick)):
		r.Add(checkup.Unsafe, checkup.Layout, "it has no ID before "+reserve.Stamp(first), "check the clock, the epoch and the floor")
	case left < lastYear:
		r.Add(checkup.Unsafe, checkup.Layout, fmt.Sprintf("it runs out in %s, at %s", Span(left), reserve.Stamp(end)), move)
	default:
		r.Add(checkup.OK, checkup.Layout, "it lasts until "+end.UTC().Format(time.DateOnly), "")
	}
}
