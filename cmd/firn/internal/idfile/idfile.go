// Package idfile reads IDs from text as people have it: a list, a CSV or TSV
// export, JSON lines or a JSON array. It works out the format and the column
// from the start of the input and then streams, in bounded memory.
//
// A table is cut by commas, semicolons, tabs or bars, and may have quotes, empty
// rows, a header and a title. A line that starts with "# " is a comment, unless it
// is a whole row with an ID in its column. The column is the only one with numbers
// as large as IDs or, if none has them, the one called id; that is judged from at
// most 1,000 rows, or from what a live stream has sent within half a second.
// MongoDB's {"$numberLong": …} counts as the number in it.
//
// Text is UTF-8, or UTF-16 with a byte-order mark. In another encoding, such as
// GBK, the IDs are still read, but a header that is not ASCII cannot be named.
package idfile

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/idscan"
	"github.com/firn-id/firn/cmd/firn/internal/lines"
	"github.com/firn-id/firn/internal/layout"
)

// Options say what to look for.
type Options struct {
	Layout   firn.Layout
	Encoding firn.Encoding
	Prefix   string // stands before every ID; one that veil.Cipher.WithPrefix accepts
	// Column is a header, a column's number from 1, or a JSON key with dots
	// between nested keys. If it is empty, only one column may look like IDs.
	Column string
}

// A Sink gets what is read, in order. An error from it ends the reading.
type Sink interface {
	// ID gets an ID that fits the layout.
	ID(id firn.ID) error
	// Bad gets the reason why the text on a line, counted from 1, is no ID.
	Bad(line int, cause error) error
	// Warn gets a remark on input that was read all the same.
	Warn(message string) error
	// Idle is called before each wait for input, and again if that lasts a lines.Pause.
	Idle() error
}

// ErrOtherText is the error for input in none of the formats.
var ErrOtherText = errors.New("the input is no list, table or JSON of IDs; to find the IDs in any text, use 'firn decode --scan'")

// A reader turns the values that a format finds into calls of the sink.
type reader struct {
	Options
	sink  Sink
	err   error   // the sink's first
	large firn.ID // the least number that looks like an ID, not like a count or a Unix time

	seen                  bool // an ID or an error has gone to the sink
	missing, firstMissing int  // rows without an ID, and the line of the first
	damaged               int  // errors on what is left of an ID
}

func newReader(o Options, sink Sink) *reader {
	// In the default layout this is nine hours after the epoch, and has 15 digits.
	large := max(firn.ID(layout.Of(o.Layout).MaxID()>>16), 1)
	return &reader{Options: o, sink: sink, large: large}
}

// Read passes every ID in src to sink. Its error is one that ended the reading
// early; text that is no ID only goes to the sink. When ctx ends it returns at
// once, leaving behind a goroutine until a blocked read of src returns.
func Read(ctx context.Context, src io.Reader, o Options, sink Sink) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, in := newReader(o, sink), lines.New(ctx, src, sink.Idle)
	read, err := r.detect(in)
	if err != nil {
		return err
	}
	read(in)
	if !errors.Is(in.Err, io.EOF) && r.err == nil {
		return in.Err
	}
	return r.finish()
}

// ReadValues is Read for values that are already apart, as arguments are. They
// count as lines, and may be lists with spaces or commas.
func ReadValues(values []string, o Options, sink Sink) error {
	r := newReader(o, sink)
	for i, value := range values {
		r.value(i+1, clean(value))
	}
	return r.finish()
}

// cell handles the text where a row should have its ID.
func (r *reader) cell(line int, text string) {
	if r.isNull(text) {
		r.absent(line)
	} else {
		r.value(line, text)
	}
}

func (r *reader) absent(line int) {
	if r.missing++; r.missing == 1 {
		r.firstMissing = line
	}
}

func (r *reader) value(line int, text string) {
	id, err := r.parseOrExplain(text)
	ok := err == nil
	if !ok {
		id, ok = r.parse(text)
	}
	if ok {
		r.id(line, id)
		return
	}
	ids := r.parseSeveral(text, " \t\n,;")
	for _, id := range ids {
		r.id(line, id)
	}
	if ids == nil {
		if lost.MatchString(text) {
			r.damaged++
		}
		r.bad(line, err)
	}
}

func (r *reader) id(line int, id firn.ID) {
	if err := r.Layout.Check(id); err != nil {
		r.bad(line, err)
	} else if r.err == nil {
		r.seen, r.err = true, r.sink.ID(id)
	}
}

func (r *reader) bad(line int, cause error) {
	if r.err == nil {
		r.seen, r.err = true, r.sink.Bad(line, cause)
	}
}

func (r *reader) warnf(format string, args ...any) {
	if r.err == nil {
		r.err = r.sink.Warn(fmt.Sprintf(format, args...))
	}
}

// checkName warns if the name of the column says that it holds times.
func (r *reader) checkName(name string) {
	if idscan.NamesTime([]byte(name)) {
		r.warnf("%.60q is the name of a time, so these may be Unix times and no IDs", name)
	}
}

func (r *reader) finish() error {
	switch {
	case !r.seen:
		r.warnf("the input holds no IDs")
	case r.missing == 1:
		r.warnf("line %d has no ID and was skipped", r.firstMissing)
	case r.missing > 1:
		r.warnf("%d rows have no ID and were skipped, the first on line %d", r.missing, r.firstMissing)
	}
	return r.err
}
