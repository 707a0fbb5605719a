package remote

import (
	"log/slog"
	"strings"

	"github.com/firn-id/firn/internal/checkup"
)

// A Refusal is the error for a database that answers but is not fit for use.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// An Audit is one check of a backend. It decides what follows from a finding. A backend
// is not told of the Unsafe option, which therefore turns off none of its protections.
type Audit struct {
	// ReadOnly forbids the check to create or change anything.
	ReadOnly bool

	store  *Store
	report *checkup.Report
	risks  []string // those that are not accepted
}

// Thorough reports whether an operator is to read the findings. The check then also asks
// what a store that is in use has no need to know, and gives at least one finding each
// on durability, failover and privileges.
func (a *Audit) Thorough() bool { return a.report != nil }

// OK notes what is as it should be.
func (a *Audit) OK(topic checkup.Topic, finding string) { a.report.Add(checkup.OK, topic, finding, "") }

// Unknown notes what firn cannot see, and how to look.
func (a *Audit) Unknown(topic checkup.Topic, finding, remedy string) {
	a.report.Add(checkup.Unknown, topic, finding, remedy)
}

// Foresee is Unknown for what is safe now, and will be refused one day. It is logged once.
func (a *Audit) Foresee(topic checkup.Topic, finding, remedy string) {
	a.Unknown(topic, finding, remedy)
	if !a.ReadOnly {
		a.warn("will need a change", finding, remedy)
	}
}

// Risk notes something unsafe. An operator reads it in the report. Otherwise the check fails,
// whatever the backend returns, or with the Unsafe option it is logged once. So a state
// that passes by itself, such as a replica's lag, is a Risk only in a Thorough check.
func (a *Audit) Risk(topic checkup.Topic, finding, remedy string) {
	a.report.Add(checkup.Unsafe, topic, finding, remedy)
	if a.store.unsafe {
		a.warn("is unsafe, so IDs can repeat", finding, remedy)
	} else if !a.Thorough() {
		a.risks = append(a.risks, finding+": "+remedy)
	}
}

// Err returns the Refusal of the risks so far, or nil. A backend asks before it writes.
func (a *Audit) Err() error {
	if a.risks == nil {
		return nil
	}
	return Refusal("IDs could repeat, since " + strings.Join(a.risks, "; and since ") + ", or accept the risk with unsafe=true")
}

func (a *Audit) warn(what, finding, remedy string) {
	if a.Thorough() {
		return
	}
	if _, warned := a.store.warned.LoadOrStore(finding, true); !warned {
		slog.Warn("firn: "+a.store.name+" "+what, "cause", finding, "remedy", remedy)
	}
}
