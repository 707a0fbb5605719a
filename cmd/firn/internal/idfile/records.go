package idfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/firn-id/firn/cmd/firn/internal/lines"
)

var (
	errOpenValue = errors.New("the JSON value that starts here has no end")
	errLongValue = errors.New("the JSON value is longer than the limit of 1 MiB; if it wraps a list, take that out first, as with jq .data")
)

// nonNumbers makes null of the NaN and Infinity that Python writes. In a
// string it changes only text that is no ID.
var nonNumbers = func() *strings.Replacer {
	var pairs []string
	for _, word := range []string{"NaN", "-Infinity", "Infinity"} {
		for _, end := range []string{",", "}", "]", "\n", " }", " ]", " ,"} {
			pairs = append(pairs, word+end, " null"+end)
		}
	}
	return strings.NewReplacer(pairs...)
}()

// A recordScanner cuts JSON into records: the objects at the top level, and the
// elements of the arrays there. Unlike a json.Decoder alone, it bounds a record
// and goes on after a bad one.
type recordScanner struct {
	in      *lines.Reader
	inArray bool
	comma   bool // must come before the array's next element
	broken  bool // lines have been passed over, so the array may have ended
	alone   int  // records before this line end on their own, which keeps the time linear
	decoder *json.Decoder
	raw     json.RawMessage // the decoder's
	path    [maxPath]byte   // walk's

	// Of the latest record:
	line, indent int
	size         int    // in the input
	text         []byte // with \n for each line end
	err          error
}

// scan reads the next record, and reports false at the end. After an error, call resume.
func (s *recordScanner) scan() bool {
	in := s.in
	for s.text, s.size, s.indent, s.err = s.text[:0], 0, 0, nil; ; s.indent++ {
		for len(in.Rest()) == 0 && in.Err == nil {
			in.More()
		}
		if s.line = in.Line; len(in.Rest()) == 0 {
			s.err = errors.New("the input ends inside the array, so it may have been cut short")
			return s.inArray && !s.broken && errors.Is(in.Err, io.EOF)
		}
		switch c := in.Rest()[0]; {
		case c == ' ' || c == '\t':
		case c == '\n' || c == '\r':
			s.indent = -1
		case c == ',':
			s.comma = false
		case c == '[' && !s.inArray, c == ']' && s.inArray:
			s.inArray, s.comma, s.broken = c == '[', false, false
		case c == '#' || c == '`' || c == '/':
			in.SkipLine() // a comment, or Markdown's fence
			s.indent = -1
			continue
		case s.comma && !s.broken:
			s.err = errors.New("a comma is missing in the array")
			return true
		case c != '{' && !s.inArray:
			s.err = errors.New("the line is not a JSON object or array, as the first one is")
			return true
		default:
			if s.err = s.record(c); s.err == nil {
				in.Skip(s.size)
			}
			s.comma = s.inArray
			return s.err == nil || in.Err == nil || errors.Is(in.Err, io.EOF) || !errors.Is(s.err, in.Err)
		}
		in.Skip(1)
	}
}

// record reads the record that starts with c. One that is no object or array runs
// to the next comma, bracket or line, whatever it holds.
func (s *recordScanner) record(c byte) (err error) {
	if c != '{' && c != '[' {
		text, end, err := s.in.Peek(0, ",]")
		if c == '"' && bytes.Count(text, []byte(`"`)) == 1 { // a string that holds one of those
			text, _, _ = s.in.Peek(1, `"`)
			s.size = 1 + len(text)
			text, end, err = s.in.Peek(s.size, ",]")
		}
		if err == nil && len(end) == 0 {
			err = io.EOF
		}
		s.size += len(text)
		s.text = append(s.text, s.in.Rest()[:s.size]...)
		return explain(err)
	}
	if s.decoder == nil {
		f := new(feed)
		f.fill = func() error { return s.take(f) }
		s.decoder = json.NewDecoder(f)
	}
	if err = s.decoder.Decode(&s.raw); err == nil {
		return nil
	}
	last := s.line + bytes.Count(bytes.TrimSuffix(s.text, []byte("\n")), []byte("\n"))
	s.decoder, s.alone = nil, max(s.alone, last)
	switch {
	case !errors.As(err, new(*json.SyntaxError)):
		return explain(err)
	case last > s.line:
		return fmt.Errorf("%w, or is not valid JSON on line %d: %w", errOpenValue, last, err)
	}
	return fmt.Errorf("not valid JSON: %w", err)
}

// take adds to the record and to f, up to the next place where the record may end.
func (s *recordScanner) take(f *feed) error {
	if s.line < s.alone && bytes.HasSuffix(s.text, []byte("\n")) {
		return errOpenValue
	}
	text, end, err := s.in.Peek(s.size, "}]")
	if err != nil {
		return err
	}
	if s.size += len(text) + len(end); bytes.HasPrefix(end, []byte("\r")) {
		end = []byte("\n")
	}
	from := len(s.text)
	s.text = append(append(s.text, text...), end...)
	if bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity")) {
		s.text = append(s.text[:from], nonNumbers.Replace(string(s.text[from:]))...)
	}
	_, err = f.Write(s.text[from:])
	return err
}

func explain(err error) error {
	switch {
	case errors.Is(err, lines.ErrLong):
		return errLongValue
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errOpenValue
	}
	return err
}

// resume passes over the rest of a bad record: its line, and those after it that
// are indented further or close it. It returns the last of them.
func (s *recordScanner) resume() (last int) {
	for last, s.broken = s.line, true; ; {
		s.in.SkipLine()
		text, _, _ := s.in.Peek(0, "{[")
		rest := bytes.TrimLeft(text, " \t")
		if len(text)-len(rest) <= s.indent && !bytes.HasPrefix(rest, []byte("}")) {
			return last
		}
		last = s.in.Line
	}
}
