package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/idscan"
	"github.com/firn-id/firn/cmd/firn/internal/lines"
)

const scanHelp = `--scan finds the IDs in any other text, such as logs and links: each run of digits
that is as large as an ID of the layout and no part of a hexadecimal string, a
float or a signed number. --annotate prints the text with their times and workers.`

// scanText passes the IDs in any text to the sink. With --annotate it also copies the text.
func (in *idInput) scanText(ctx context.Context, src io.Reader, sink *idSink) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var start head
	text := lines.New(ctx, io.TeeReader(src, &start), sink.Idle)
	var ids []firn.ID
	var found bool
	var long int // the latest line that was too long
	var doubts scanDoubts
	var unmarked error
	for l, ok := text.Next(); ok; l, ok = text.Next() {
		if ids = ids[:0]; !l.Long {
			var d idscan.Doubts
			ids, d = sink.window.Find(ids, l.Text)
			doubts.add(l.Number, d)
		} else if long != l.Number {
			long = l.Number
			err = sink.Bad(l.Number, fmt.Errorf("%w and was not scanned; break it up, as with tr , '\\n'", lines.ErrLong))
		}
		if found = found || len(ids) > 0; !found && unmarked == nil {
			unmarked = lines.Unmarked(l.Text)
		}
		if in.annotate && err == nil {
			err = sink.annotated(start.mark(), l, ids)
		}
		for i := 0; i < len(ids) && !in.annotate && err == nil; i++ {
			err = sink.ID(ids[i])
		}
		if err != nil {
			return err
		}
	}
	if !errors.Is(text.Err, io.EOF) {
		return text.Err
	}
	if !found && unmarked != nil {
		return unmarked
	}
	if err := doubts.report(sink); err != nil || found || doubts.outside.n+doubts.floats.n > 0 {
		return err
	}
	message := "the input holds no IDs of this layout"
	if _, err := os.Stat(strings.Join(sink.args[:min(len(sink.args), 1)], "")); err == nil {
		message += "; to read that file, use --file"
	}
	return sink.Warn(message)
}

// A head keeps the first bytes of an input, so that --annotate can copy a
// byte-order mark of UTF-8 too.
type head struct {
	bytes [3]byte
	n     int
	taken bool
}

func (h *head) Write(b []byte) (int, error) {
	h.n += copy(h.bytes[h.n:], b)
	return len(b), nil
}

// mark returns that mark, if there is one, the first time.
func (h *head) mark() string {
	if h.taken || string(h.bytes[:]) != "\uFEFF" {
		return ""
	}
	h.taken = true
	return "\uFEFF"
}

// annotated prints a line with what the sink makes of each ID before its end.
func (s *idSink) annotated(mark string, l lines.Line, ids []firn.ID) (err error) {
	s.buf = s.buf[:0]
	if s.lineOpen && l.Number == 1 && !l.Long {
		s.buf = append(s.buf, '\n') // which the file before this one lacked
	}
	s.buf = append(append(s.buf, mark...), l.Text...)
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
