// Package lines reads text a line at a time, in bounded memory, with a look
// ahead. A line ends in \n, \r\n or \r.
package lines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	// Max is the limit of a line without its end, and of a look ahead.
	Max     = 1 << 20
	maxSkip = 64 << 20 // of a line that is passed over to get at the next
)

// ErrLong is what to say of a Line that is Long.
var ErrLong = errors.New("the line is longer than the limit of 1 MiB")

// A Reader is a window on text. Offsets count from the first byte not yet
// consumed. Slices of it are valid until the next call that may wait.
type Reader struct {
	Line int   // the number of the line that holds that byte, from 1
	Err  error // why there will be no more text; io.EOF at the end

	source
	buf     []byte
	pos     int
	afterCR bool
	long    int // how much Next has returned of a Long line
}

// Of returns a Reader of text that ends with err.
func Of(text []byte, err error) *Reader { return &Reader{Line: 1, Err: err, buf: text} }

// Rest returns what has come and is not yet consumed.
func (r *Reader) Rest() []byte { return r.buf[r.pos:] }

// Skip consumes n bytes of Rest.
func (r *Reader) Skip(n int) {
	line, afterCR := r.Line, r.afterCR
	for _, c := range r.Rest()[:n] {
		if c == '\r' || c == '\n' && !afterCR {
			line++
		}
		afterCR = c == '\r'
	}
	r.Line, r.afterCR, r.pos = line, afterCR, r.pos+n
}

// Peek waits for the text from an offset to the next line end or byte of stops.
// It returns that text and what ends it, which is nothing at the end of the input
// and with ErrLong. Text that a failed read cut short is not returned.
func (r *Reader) Peek(from int, stops string) (text, end []byte, err error) {
	for i := from; ; {
		rest := r.Rest()
		switch i += span(rest[i:], stops); {
		case i > Max:
			return rest[from:i], nil, ErrLong
		case bytes.HasPrefix(rest[i:], []byte("\r\n")):
			return rest[from:i], rest[i : i+2], nil
		case i < len(rest) && (rest[i] != '\r' || i+1 < len(rest) || r.Err != nil):
			return rest[from:i], rest[i : i+1], nil
		case r.Err == nil:
			r.More()
		case i > from && errors.Is(r.Err, io.EOF):
			return rest[from:], nil, nil
		default:
			return nil, nil, r.Err
		}
	}
}

// span returns how much of text comes before a line end or a byte of stops. It is
// several times faster than bytes.IndexAny. Its steps keep the search for a byte
// that text lacks from running on.
func span(text []byte, stops string) (n int) {
	const step = 256
	for ; ; n += step {
		part := text[n:min(n+step, len(text))]
		for _, set := range [...]string{"\n\r", stops} {
			for i := range len(set) {
				if at := bytes.IndexByte(part, set[i]); at >= 0 {
					part = part[:at]
				}
			}
		}
		if len(part) < step {
			return n + len(part)
		}
	}
}

// A Line is a line of text. One that is too long comes in pieces, which may cut a
// number in two.
type Line struct {
	Number    int
	Text, End []byte
	Long      bool // this is such a piece
}

// Next consumes a line, and reports false if there is none; Err then says why.
func (r *Reader) Next() (Line, bool) {
	if r.long > maxSkip {
		r.pos, r.Err = len(r.buf), fmt.Errorf("line %d has no end within %d MiB; the rest was not read", r.Line, maxSkip>>20)
	}
	text, end, err := r.Peek(0, "")
	l := Line{r.Line, text, end, r.long > 0 || len(text) > Max}
	r.pos, r.afterCR, r.long = r.pos+len(text)+len(end), false, r.long+len(text)
	if len(end) > 0 {
		r.Line, r.long = r.Line+1, 0
	}
	return l, err == nil || len(text) > 0
}

// SkipLine consumes the rest of a line, also of a Long one.
func (r *Reader) SkipLine() {
	for l, ok := r.Next(); ok && len(l.End) == 0; {
		l, ok = r.Next()
	}
}
