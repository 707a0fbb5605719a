package preflight

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/segment"
)

// mostCounters is how many counters get a finding of their own.
const mostCounters = 10

func judgeCounters(ctx context.Context, r *checkup.Report, store firn.Store, namespace string) {
	var full []segment.Stats
	set, err := segment.New(ctx, segment.Config{Store: store, Namespace: namespace, Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		defer set.Close()
		full, err = set.NearlyUsedUp(ctx)
	}
	for _, c := range full[:min(len(full), mostCounters)] {
		text, remedy := fmt.Sprintf("tag %q has used %d%% of its numbers", c.Tag, int(c.Used*100)), "move to a new tag"
		if c.Period != "" {
			text, remedy = text+" for "+c.Period, "set a greater width with 'firn tags format'"
		}
		r.Add(checkup.Unsafe, checkup.Counters, text, remedy)
	}
	if more := len(full) - mostCounters; more > 0 {
		r.Add(checkup.Unsafe, checkup.Counters, fmt.Sprintf("and %d more, none of them fuller", more), "")
	}
	switch {
	case errors.Is(err, firn.ErrNoNamespace): // which has a finding of its own
	case err != nil:
		r.Add(checkup.Unknown, checkup.Counters, "not all were read: "+reason(err), "")
	case len(full) == 0:
		r.Add(checkup.OK, checkup.Counters, "none in the namespace is nearly used up", "")
	}
}
