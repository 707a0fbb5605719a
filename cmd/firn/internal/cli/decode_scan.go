package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/idscan"
)

const scanHelp = `--scan finds the IDs in any other text, such as logs and links: each run of digits
that is as large as an ID of the layout and no part of a hexadecimal string, a
float or a signed number. --annotate prints the text with their times and workers.`

// scanText passes the IDs in any text to the sink. With --annotate it also copies the text.
func (in *idInput) scanText(ctx context.Context, src io.Reader, sink *idSink) error {
	var ids []firn.ID
	var found bool
	var long int // the latest line that was too long
	var leftOut struct {
		id          firn.ID
		line, lines int
	}
	err := idscan.Lines(ctx, src, sink.Idle, func(l idscan.Line) error {
		var outside firn.ID
		if ids = ids[:0]; !l.Long {
			ids, outside = sink.window.Find(ids, l.Text)
		} else if long != l.Number {
			long = l.Number
			if err := sink.Bad(l.Number, idscan.ErrLongLine); err != nil {
				return err
			}
		}
		if outside != 0 {
			if leftOut.lines++; leftOut.lines == 1 {
				leftOut.id, leftOut.line = outside, l.Number
			}
		}
		found = found || len(ids) > 0
		if in.annotate {
			return sink.annotated(l, ids)
		}
		for _, id := range ids {
			if err := sink.ID(id); err != nil {
				return err
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case leftOut.lines > 0:
		return sink.Warn(fmt.Sprintf("long numbers were not taken for IDs, on %d of the lines: on line %d, %s; "+
			"if they are IDs, name their layout with --layout, or give them without --scan",
			leftOut.lines, leftOut.line, sink.window.Explain(leftOut.id)))
	case found:
		return nil
	}
	message := "the input holds no IDs of this layout"
	if _, err := os.Stat(strings.Join(sink.args[:min(len(sink.args), 1)], "")); err == nil {
		message += "; to read that file, use --file"
	}
	return sink.Warn(message)
}

// annotated prints a line with what the sink makes of each ID before its end.
func (s *idSink) annotated(l idscan.Line, ids []firn.ID) (err error) {
	s.buf = s.buf[:0]
	if s.lineOpen && l.Number == 1 && !l.Long {
		s.buf = append(s.buf, '\n') // which the file before this one lacked
	}
	s.buf = append(s.buf, l.Text...)
	for _, id := range ids {
		s.rounding.add(id)
		if s.buf, err = s.appendID(s.buf, id); err != nil {
			return err
		}
	}
	s.buf, s.lineOpen = append(s.buf, l.End...), len(l.End) == 0
	_, err = s.out.Write(s.buf)
	return err
}

// decodedNote writes an ID's time and worker, and its holder if e has one.
func decodedNote(e idEncoder) func([]byte, firn.ID) []byte {
	var labels []string // of the columns; empty for those left out
	for _, c := range e.Columns() {
		labels = append(labels, map[string]string{"time": "  [", "worker": " worker=", "pid": " pid=", "host": " host="}[c.Name])
	}
	var row []byte
	return func(b []byte, id firn.ID) []byte {
		row = e.AppendRow(row[:0], id, ' ')
		var cell []byte
		rest := row
		for _, label := range labels {
			if cell, rest, _ = bytes.Cut(rest, []byte(" ")); label != "" {
				b = append(append(b, label...), cell...)
			}
		}
		return append(b, ']')
	}
}
