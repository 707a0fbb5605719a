package idfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/firn-id/firn/cmd/firn/internal/lines"
)

// A quote may open a cell, as in CSV, or be text like any other, as in most files
// with tabs. To take the second for the first hides every row up to the next
// quote. So a row with a quote is read both ways, and the table's shape decides.
//
// A reading fits if each of its rows has the table's number of cells, and an ID or a
// missing value in the column. If both fit, the lines are taken as rows, which keeps
// more IDs, unless other rows of the file fit only as quoted. If the quoted cell fits
// although most of its lines fit as rows, or neither fits and the quotes would hide
// IDs, the lines are taken as rows and the first is reported.

var (
	errOpenQuote = errors.New("a quote opens a cell and no quote ends it within the limit of 1 MiB")

	padded = regexp.MustCompile(`" +([\t,;|]|$)`)
)

// habits are what a file has shown of itself, in rows that fit only one way.
type habits struct {
	quotes bool // it quotes cells
	bare   bool // it has quotes that are text
}

// readQuotes reads the row that starts with a line, which has been consumed. It
// reports false if a failed read cut the row short.
func (s *rowScanner) readQuotes(line string) bool {
	if s.bare && strings.Count(line, `"`)%2 == 0 && strings.Count(line, s.separator)+1 == s.width {
		s.cells = s.split(line) // there is nothing to learn or to hide
		return true
	}
	cells, err := s.parseCSV(line, false)
	open := len(s.span) > 1 || !errors.Is(err, csv.ErrQuote) // and not ended by a quote with text after it
	if err != nil {
		// Only a quote inside a cell or a space after one is worth a second search.
		harmless := errors.Is(err, csv.ErrBareQuote) || errors.Is(err, csv.ErrQuote) && padded.MatchString(s.span[len(s.span)-1])
		if !harmless {
			s.alone = max(s.alone, s.line+max(len(s.span)-1, 1))
		}
		cells, err = s.parseCSV(line, true)
	}
	switch {
	case err == nil && s.isQuoted(cells):
		s.cells = cells
		s.in.Skip(s.spanned)
		return true
	case err == nil:
		s.cells = s.split(line)
	case !errors.Is(s.in.Err, io.EOF) && s.in.Err != nil && open:
		return false
	default:
		s.cells = s.split(line)
		_, fits := s.match(s.cells)
		if s.bare = s.bare || fits; open && (s.quotes || !fits) {
			s.problem = errOpenQuote
		}
	}
	s.alone = max(s.alone, s.line+len(s.span)-1)
	return true
}

// isQuoted chooses between cells, as CSV has them, and the lines of the span as
// rows of their own.
func (s *rowScanner) isQuoted(cells []string) bool {
	// Most rows need no more than a count of their separators.
	if len(cells) == s.width && (len(s.span) == 1 || s.quotes && !s.bare) {
		var wide, cut int // lines with cells enough for a row, and separators
		for _, line := range s.span {
			cut = strings.Count(line, s.separator)
			wide += count(cut+1 >= s.width)
		}
		if s.quotes = s.quotes || cut >= s.width; wide <= 1 {
			return true
		}
	}
	var gain, misfits int // of the lines: how many more IDs they have, and how many are no rows
	even := true          // each has the table's width
	for _, line := range s.span {
		plain := s.split(line)
		if filled(plain) == 0 {
			continue
		}
		id, fits := s.match(plain)
		gain, misfits, even = gain+count(id), misfits+count(!fits), even && len(plain) == s.width
	}
	id, fits := s.match(cells)
	gain -= count(id)
	last := s.line + len(s.span) - 1
	switch {
	case !fits && misfits == 0 && gain >= 0: // only the lines fit
		s.bare = true
		return false
	case gain <= 0 && (len(s.span) == 1 || !even || s.quotes || !s.bare): // the quotes hide nothing
		s.quotes = s.quotes || fits && !even
		return true
	case fits && !s.bare && (s.quotes || misfits >= gain): // they do, but all else speaks for them
		s.joined = last
		return true
	case misfits > 0 || s.quotes:
		s.problem = fmt.Errorf("a quote here may be text, or open a cell that ends on line %d; each line up to there was read as a row, so check them", last)
	}
	return false
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// parseCSV reads a row as CSV, and sets the span. It consumes nothing. If lazy,
// it allows quotes inside a cell and spaces round one.
func (s *rowScanner) parseCSV(line string, lazy bool) ([]string, error) {
	if s.csv == nil {
		f := new(feed)
		f.fill = func() error {
			line, err := s.nextOfSpan()
			if err != nil {
				return errOpenQuote
			}
			if s.csv.LazyQuotes && strings.Contains(line, `" `) {
				line = padded.ReplaceAllString(line, `"$1`)
			}
			f.WriteString(line)
			return f.WriteByte('\n')
		}
		s.csv = csv.NewReader(f)
		s.csv.Comma, s.csv.FieldsPerRecord, s.csv.ReuseRecord = rune(s.separator[0]), -1, true
	}
	s.csv.LazyQuotes, s.csv.TrimLeadingSpace = lazy, lazy && s.separator != "\t"
	s.first, s.span, s.spanned = line, s.span[:0], 0
	cells, err := s.csv.Read()
	for i, cell := range cells {
		cells[i] = clean(cell)
	}
	return cells, err
}

func (s *rowScanner) nextOfSpan() (string, error) {
	line := s.first
	if len(s.span) > 0 {
		if s.line < s.alone || len(line)+s.spanned > lines.Max {
			return "", errOpenQuote
		}
		text, end, err := s.in.Peek(s.spanned, "")
		if err != nil {
			return "", err
		}
		line, s.spanned = string(text), s.spanned+len(text)+len(end)
	}
	s.span = append(s.span, line)
	return line, nil
}
