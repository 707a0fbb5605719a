// Package preflight finds out whether a store and a namespace in it are safe to use, for
// "firn check" and the status page. It changes nothing.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/claim"
	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/internal/settings"
)

// A Result is what Run found.
type Result struct {
	Findings []checkup.Finding
	// Space is the namespace as it was read, unless Err says why it was not.
	Space claim.Report
	Err   error
}

// Safe reports whether no finding is unsafe.
func (r Result) Safe() bool {
	return !slices.ContainsFunc(r.Findings, func(f checkup.Finding) bool { return f.Verdict == checkup.Unsafe })
}

// Unreachable is the result for a store that cannot be used at all.
func Unreachable(err error) Result {
	return Result{Err: err, Findings: []checkup.Finding{{Verdict: checkup.Unsafe, Topic: checkup.Store, Text: reason(err)}}}
}

// Run checks a store, whose URL without its secrets is name.
func Run(ctx context.Context, store firn.Store, name, namespace string) Result {
	var report checkup.Report
	ctx = checkup.Into(ctx, &report)
	if own, ok := store.(interface{ Check(context.Context) error }); ok {
		if err := own.Check(ctx); err != nil {
			report.Add(checkup.Unsafe, checkup.Store, name+" cannot be used: "+reason(err), "")
			return Result{Findings: report.Findings(), Err: err}
		}
	}
	report.Add(checkup.OK, checkup.Store, name+" can be read", "")
	judgeClock(ctx, &report, store)

	space, err := claim.Inspect(ctx, store, namespace)
	switch {
	case err == nil:
		judgeSpace(&report, space)
	case errors.Is(err, firn.ErrNoNamespace) && !errors.Is(err, reserve.ErrOrphans):
		judgeAbsent(ctx, &report, store, namespace)
	default:
		report.Add(checkup.Unsafe, checkup.Namespace, reason(err), "")
	}
	judgeCounters(ctx, &report, store, namespace)
	return Result{report.Findings(), space, err}
}

func judgeClock(ctx context.Context, r *checkup.Report, store firn.Store) {
	if slices.ContainsFunc(r.Findings(), func(f checkup.Finding) bool { return f.Topic == checkup.Clock }) {
		return // the store has said it
	}
	const remedy = "run NTP on this host and on the store's"
	clock, ok := store.(firn.StoreClock)
	if !ok {
		r.Add(checkup.Unknown, checkup.Clock, "the store has no clock to compare with", remedy)
		return
	}
	before := time.Now()
	theirs, err := clock.Now(ctx)
	if err != nil {
		r.Add(checkup.Unknown, checkup.Clock, "the store's clock was not read: "+reason(err), remedy)
		return
	}
	doubt := time.Since(before) / 2
	ahead, side := before.Add(doubt).Sub(theirs), "ahead of"
	if ahead < 0 {
		side = "behind"
	}
	finding := fmt.Sprintf("this host is %s %s the store, give or take %s", Span(ahead.Abs()), side, Span(doubt))
	switch least, most := ahead.Abs()-doubt, ahead.Abs()+doubt; {
	case least > settings.DefaultSkew:
		r.Add(checkup.Unsafe, checkup.Clock, finding+", so no generator starts here", remedy)
	case most > time.Second:
		r.Add(checkup.Unknown, checkup.Clock, finding+"; a failover is safe only if the generators' clocks agree to a second", remedy)
	default:
		r.Add(checkup.OK, checkup.Clock, "this host is within "+Span(most+time.Millisecond/2)+" of the store", "")
	}
}
