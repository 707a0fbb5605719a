package idfile

import (
	"bytes"
	"cmp"
	"errors"
	"io"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/idscan"
	"github.com/firn-id/firn/cmd/firn/internal/lines"
)

const (
	minSample   = 64 << 10
	maxSample   = 2 << 20
	sampleLines = 1000 // how many of a table's are looked at
)

// errCut ends a sample that is not all of the input.
var errCut = errors.New("the sample ends here")

// A format reads the rest of an input.
type format func(*lines.Reader)

// A planner chooses the format for a sample, and says how much it looks like IDs.
type planner func(*reader, []byte) (format, kind, error)

// detect works out the format from a sample of the input. The sample grows
// until it shows where the IDs are; a pause in the input also ends it, so that
// a live stream is answered as it comes.
func (r *reader) detect(in *lines.Reader) (format, error) {
	first, _, _ := in.Peek(0, "")
	if id, ok := r.parse(string(first)); ok && id >= r.large && r.Column == "" {
		return (&table{reader: r}).read, nil // nothing that follows could change that
	}
	for size := minSample; ; {
		paused := !in.Gather(size)
		if in.Err != nil && !errors.Is(in.Err, io.EOF) {
			return nil, in.Err
		}
		sample := in.Rest()
		final := in.Err != nil || len(sample) >= maxSample
		plan := (*reader).planJSON
		if !jsonStart.Match(sample) {
			plan = (*reader).planTable
			if in.Err == nil {
				sample = sample[:bytes.LastIndexAny(sample, "\r\n")+1]
			}
			final = final || max(bytes.Count(sample, []byte("\n")), bytes.Count(sample, []byte("\r"))) >= sampleLines
		}
		read, found, err := plan(r, sample)
		if unmarked := lines.Unmarked(sample); found < smallID && unmarked != nil {
			return nil, unmarked
		}
		if final = final || found >= smallID; err == nil && r.misreads(plan, sample, cmp.Or(in.Err, errCut), final) {
			return nil, ErrOtherText
		}
		switch {
		case final:
			return read, err
		case paused:
			in.More()
		default:
			size = min(4*size, maxSample)
		}
	}
}

// misreads tries a plan on its sample, unless the user has said where the IDs are.
// It reports whether the plan met errors and got more wrong than right: it missed
// IDs, took other numbers for them, or failed on line after line. A sample without
// IDs is judged only if it is final.
func (r *reader) misreads(plan planner, sample []byte, end error, final bool) bool {
	if r.Column != "" || r.Prefix != "" || r.Encoding != firn.Decimal {
		return false
	}
	const few = 3 // errors, each worth its own message
	t := &tally{window: idscan.NewWindow(r.Layout), least: r.large}
	trial := newReader(r.Options, t)
	read, _, _ := plan(trial, sample)
	read(lines.Of(sample, end))
	t.large += trial.damaged
	present, _ := t.window.Find(nil, sample)
	if len(present) == 0 {
		return final && t.bad > max(t.large+t.small, few)
	}
	return t.bad > 0 && t.bad+t.small > t.large && (len(present) > t.large || t.small > 0 || t.bad > few)
}

// A tally is a sink that counts.
type tally struct {
	window            *idscan.Window
	least             firn.ID // that counts as large even outside the window
	large, small, bad int
}

func (t *tally) ID(id firn.ID) error {
	if id >= t.least || t.window.Holds(id) {
		t.large++
	} else {
		t.small++
	}
	return nil
}

// Bad ends the count at a record with no end, whose lines prove nothing.
func (t *tally) Bad(_ int, cause error) error {
	if errors.Is(cause, errOpenQuote) || errors.Is(cause, errOpenValue) {
		return cause
	}
	t.bad++
	return nil
}

func (*tally) Warn(string) error { return nil }
func (*tally) Idle() error       { return nil }
