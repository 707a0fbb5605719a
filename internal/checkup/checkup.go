// Package checkup carries two wishes from the command to a store, on a context, so
// that neither needs a public name: to change nothing, and to report what a check
// finds rather than act on it.
package checkup

import (
	"context"
	"slices"
	"sync"
)

// A Verdict says whether a finding lets IDs repeat, or keeps firn from issuing them.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Unsafe  Verdict = "unsafe"
	Unknown Verdict = "unknown" // firn cannot see it
)

// A Topic is what a finding is about.
type Topic string

// The topics.
const (
	Store      Topic = "store" // whether it can be reached and used at all
	Durability Topic = "durability"
	Failover   Topic = "failover"
	Privileges Topic = "privileges"
	Clock      Topic = "clock"
	Namespace  Topic = "namespace"
	Pool       Topic = "pool"
	Marks      Topic = "marks"
	Layout     Topic = "layout"
	Counters   Topic = "counters"
)

// Topics lists them in the order of a report.
var Topics = []Topic{Store, Durability, Failover, Privileges, Clock, Namespace, Pool, Marks, Layout, Counters}

// A Finding is one line of a report. Remedy names what to change or to look at.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Topic   Topic   `json:"topic"`
	Text    string  `json:"finding"`
	Remedy  string  `json:"remedy,omitempty"`
}

// A Report gathers findings. It is safe for concurrent use, and a nil one drops them.
type Report struct {
	mu       sync.Mutex
	findings []Finding
}

// Add notes a finding, unless the report has it.
func (r *Report) Add(verdict Verdict, topic Topic, text, remedy string) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := (Finding{verdict, topic, text, remedy}); !slices.Contains(r.findings, f) {
		r.findings = append(r.findings, f)
	}
}

// Findings returns what has been noted, by topic.
func (r *Report) Findings() []Finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedStableFunc(slices.Values(r.findings), func(a, b Finding) int {
		return slices.Index(Topics, a.Topic) - slices.Index(Topics, b.Topic)
	})
}

type key struct{}

// ReadOnly returns a context under which a store creates and changes nothing. It reads
// as empty where its table, root or directory is missing.
func ReadOnly(ctx context.Context) context.Context { return Into(ctx, nil) }

// Into is ReadOnly, and also makes a store's Check add all that it can find to r. The
// store then refuses no setting that the Unsafe option would waive.
func Into(ctx context.Context, r *Report) context.Context { return context.WithValue(ctx, key{}, r) }

// Of returns the context's report, if any, and whether it is read-only.
func Of(ctx context.Context) (r *Report, readOnly bool) {
	r, readOnly = ctx.Value(key{}).(*Report)
	return r, readOnly
}
