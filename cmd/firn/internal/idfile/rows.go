package idfile

import (
	"encoding/csv"
	"errors"
	"regexp"
	"strings"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/lines"
)

const maxCells = 1 << 14

var (
	errManyCells = errors.New("the row has more than the limit of 16,384 cells")

	// decoration matches the lines that database shells and Markdown put round a table.
	decoration = regexp.MustCompile("^([-+=|: ]*(--|==)[-+=|: ]*|\\(\\d+ rows?\\)|```\\w*)$")
)

// A shape is what the rows of a table have in common.
type shape struct {
	separator string // none makes each line one cell
	width     int    // how many cells
	column    int    // of the ID, from 0; negative if any may be
	least     kind   // that counts as an ID there
}

// A rowScanner cuts an input into rows and cells.
type rowScanner struct {
	*reader
	shape
	habits
	in *lines.Reader

	// Of the latest row:
	line    int
	cells   []string // cleaned; nil if it could not be read
	problem error    // which may come with cells
	joined  int      // its last line, if quotes join lines that look like rows
	spaced  bool     // an empty row came before it

	drawn   bool // a rule has shown that bars draw the table
	csv     *csv.Reader
	first   string   // the line that csv starts with
	span    []string // the lines that csv has been given for this row
	spanned int      // the offset after them, from the end of the first
	alone   int      // rows before this line end on their own, which keeps the time linear
	plain   []string // split's
}

// scan reads the next row that holds anything, and reports false at the end.
func (s *rowScanner) scan() bool {
	if errors.Is(s.problem, lines.ErrLong) && s.in.Line == s.line {
		s.in.SkipLine()
	}
	for s.spaced = false; ; s.spaced = true {
		l, ok := s.in.Next()
		if s.line, s.cells, s.problem, s.joined = l.Number, nil, nil, 0; !ok || l.Long {
			s.problem = lines.ErrLong
			return ok
		}
		text := string(l.Text)
		comment := strings.HasPrefix(text, "# ")
		switch {
		case text == "":
		case strings.IndexByte("-+=|(`", text[0]) >= 0 && decoration.MatchString(text):
			s.drawn = s.separator == "|"
		case s.separator == "" || s.drawn || !strings.Contains(text, `"`):
			s.cells = s.split(text)
		case !s.readQuotes(text):
			return false
		}
		if len(s.cells) > maxCells {
			s.cells, s.problem = nil, errManyCells
		}
		if comment && (len(s.cells) != s.width || !s.hasID(s.cells)) && s.in.Line <= s.line+1 {
			continue // else it is a row whose first cell starts so
		}
		if s.problem != nil || filled(s.cells) > 0 {
			return true
		}
	}
}

// split cuts a line at every separator. The cells are valid until the next call.
func (s *rowScanner) split(line string) []string {
	s.plain = s.plain[:0]
	for s.separator != "" && len(s.plain) < maxCells {
		i := strings.IndexByte(line, s.separator[0])
		if i < 0 {
			break
		}
		s.plain, line = append(s.plain, clean(line[:i])), line[i+1:]
	}
	s.plain = append(s.plain, clean(line))
	return s.plain
}

// filled counts the cells that are not empty.
func filled(cells []string) (n int) {
	for _, cell := range cells {
		n += min(len(cell), 1)
	}
	return n
}

func (s *rowScanner) hasID(cells []string) bool {
	for i, cell := range cells {
		mayBe := (i == s.column || s.column < 0) && cell != "" && (isDigit(cell[0]) || s.Prefix != "" || s.Encoding != firn.Decimal)
		if mayBe && s.classify(cell) >= s.least {
			return true
		}
	}
	return false
}

// match reports whether cells have an ID, and whether they have the table's shape,
// with an ID or a missing value in its place.
func (s *rowScanner) match(cells []string) (id, fits bool) {
	id = s.hasID(cells)
	return id, len(cells) == s.width && (id || s.column >= 0 && s.column < s.width && s.isNull(cells[s.column]))
}
