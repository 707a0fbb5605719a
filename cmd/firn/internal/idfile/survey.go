package idfile

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/firn-id/firn/cmd/firn/internal/lines"
)

// separators lists those that a table may have; of equally good ones the first
// wins. A list of IDs is a table with none.
var separators = []string{"", "\t", ",", ";", "|"}

// maxHeading is how many rows the title and the header may take together.
const maxHeading = 100

// A survey is a sample as one separator cuts it.
type survey struct {
	separator  string
	rows       []row // the first ones
	large      []int // how many large IDs each column has
	cut, uncut int   // how many rows have several cells, and how many one
}

type row struct {
	line, filled int
	spaced       bool
	cells        []string
	kinds        []kind
}

func (w row) kind(column int) kind {
	if column < len(w.kinds) {
		return w.kinds[column]
	}
	return empty
}

func (r *reader) survey(sample []byte, separator string) survey {
	s := survey{separator: separator, large: []int{0}}
	var kept int
	var width int // of the first row with an ID; one of another width may be shifted
	rows := rowScanner{reader: r, shape: shape{separator: separator, column: -1, least: largeID}, in: lines.Of(sample, io.EOF)}
	for ; s.cut+s.uncut < sampleLines && rows.scan(); rows.width = len(rows.cells) {
		w := row{line: rows.line, filled: filled(rows.cells), spaced: rows.spaced}
		keep := rows.cells != nil && len(s.rows) <= maxHeading && kept <= 4*maxCells
		for i, cell := range rows.cells {
			if i == len(s.large) {
				s.large = append(s.large, 0)
			}
			k := r.classify(cell)
			if k == largeID && width == 0 {
				width, rows.column = len(rows.cells), i
			}
			if k == largeID && (width == len(rows.cells) || s.large[i] > 0) {
				s.large[i]++
			}
			if keep {
				w.cells, w.kinds = append(w.cells, cell), append(w.kinds, k)
			}
		}
		if len(rows.cells) > 1 {
			s.cut++
		} else {
			s.uncut++
		}
		if keep {
			s.rows, kept = append(s.rows, w), kept+len(w.cells)
		}
	}
	return s
}

// planTable finds the separator, the column and the header. It also returns how
// much the column's best cell looks like an ID.
func (r *reader) planTable(sample []byte) (format, kind, error) {
	var surveys []survey
	for _, separator := range separators {
		surveys = append(surveys, r.survey(sample, separator))
	}
	list := surveys[0]
	if len(list.rows) == 0 {
		return (&table{reader: r}).read, empty, nil
	}
	// The best separator lays the most IDs bare in one column or, failing that,
	// cuts most of the rows.
	slices.SortStableFunc(surveys, func(a, b survey) int {
		return cmp.Or(slices.Max(b.large)-slices.Max(a.large), max(b.cut-b.uncut, 0)-max(a.cut-a.uncut, 0))
	})
	best := surveys[0]
	var columns []int
	for column, count := range best.large {
		if count > 0 {
			columns = append(columns, column)
		}
	}

	switch n, err := strconv.Atoi(r.Column); {
	case err == nil && (n < 1 || n > len(best.large)):
		return nil, empty, ColumnError(fmt.Sprintf("there is no column %d; they are numbered from 1 to %d", n, len(best.large)))
	case err == nil:
		return r.planColumn(best, n-1)
	case r.Column != "":
		return r.planNamed(surveys, r.Column)
	case len(columns) == 1:
		return r.planColumn(best, columns[0])
	case len(list.rows) == 1 && r.parseSeveral(list.rows[0].cells[0], " \t,;") != nil:
		return (&table{reader: r}).read, empty, nil // all on one line, unless more rows follow
	case len(columns) > 1:
		header := best.findHeader(columns[0])
		var names []string
		for _, column := range columns {
			if header.kind(column) == word && utf8.ValidString(header.cells[column]) {
				names = append(names, header.cells[column])
			} else {
				names = append(names, strconv.Itoa(column+1))
			}
		}
		return nil, largeID, severalColumns(names)
	}
	// No number is large. Take a column called id, or else the lines as they are.
	read, found, err := r.planNamed(surveys, "id")
	if err == nil {
		return read, found, nil
	}
	if len(best.rows) == 1 && slices.Max(best.rows[0].kinds) == word {
		for column := range best.rows[0].cells {
			if best.rows[0].namesID(column) {
				t, _ := r.newTable(best, column, best.rows[0]) // a header alone
				return t.read, empty, nil
			}
		}
	}
	for _, w := range best.rows {
		if column := slices.IndexFunc(w.cells, lost.MatchString); column >= 0 {
			return r.planColumn(best, column)
		}
	}
	if best.cut > 1 && list.rows[0].kind(0) == word && !slices.ContainsFunc(list.rows, func(w row) bool { return w.kind(0) == smallID }) {
		return nil, empty, noSuchColumn("", best.names())
	}
	return r.planColumn(list, 0)
}

// planNamed plans for the column under a name.
func (r *reader) planNamed(surveys []survey, name string) (format, kind, error) {
	for _, s := range surveys {
		var header row
		var columns []int
		for _, w := range s.rows {
			if columns != nil && (slices.Max(w.kinds) >= smallID || w.filled <= header.filled) {
				break // else what matched was a title
			}
			if found := matchNames(w.cells, name); found != nil {
				header, columns = w, found
			}
		}
		if len(columns) > 1 {
			return nil, largeID, ColumnError(fmt.Sprintf("columns %d and %d are both called %.60q; give --column a number",
				columns[0]+1, columns[1]+1, name))
		}
		if columns != nil {
			column := columns[0]
			if s.hasRowNames(header) && (s.large[column] == 0 || s.large[column+1] > 0) {
				if s.large[column] > 0 || s.large[column+1] == 0 {
					return nil, largeID, ColumnError("the header is one cell shorter than the rows, as when R writes row names; give --column a number")
				}
				column++
			}
			t, found := r.newTable(s, column, header)
			return t.read, found, nil
		}
	}
	return nil, empty, noSuchColumn(name, surveys[0].names())
}

// hasRowNames reports whether the rows may start with a cell that the header lacks.
func (s survey) hasRowNames(header row) (filled bool) {
	for _, w := range s.rows {
		if w.line > header.line && len(w.cells) != len(header.cells)+1 {
			return false
		}
		filled = filled || w.line > header.line && w.cells[len(header.cells)] != ""
	}
	return filled && s.large[0] == 0
}

func (r *reader) planColumn(s survey, column int) (format, kind, error) {
	header := s.findHeader(column)
	t, found := r.newTable(s, column, header)
	t.unsure = header.line > 0 && !header.namesID(column) && len(header.cells) < 2
	if header.line == 0 && len(s.rows) > 1 && s.rows[0].kind(column) == word {
		t.doubtful = s.rows[0].line
	}
	return t.read, found, nil
}

func (r *reader) newTable(s survey, column int, header row) (*table, kind) {
	t := &table{reader: r, shape: shape{s.separator, len(header.cells), column, largeID}, skip: header.line}
	if column < len(header.cells) {
		t.name = header.cells[column]
	}
	found := empty
	for _, w := range s.rows {
		if w.line > t.skip && w.kind(column) > found {
			found, t.width = w.kind(column), len(w.cells)
		}
		if w.line > t.skip && w.kind(column) == smallID {
			t.least = smallID
		}
	}
	for i, count := range s.large {
		if count > 0 && i == column {
			found = largeID
		} else if count > 0 {
			t.rivals = true
		}
	}
	return t, found
}

func (w row) namesID(column int) bool {
	return w.kind(column) == word && strings.Count(w.cells[column], " ") < 2 && idWord.MatchString(w.cells[column])
}

// headsRowNames reports whether w is how R and pandas head a table that starts with
// the rows' names or numbers: with an empty cell, or none.
func (w row) headsRowNames(first row) bool {
	switch len(first.cells) - len(w.cells) {
	case 0:
		return w.cells[0] == "" && first.cells[0] != "" && (slices.Max(w.kinds) == word || w.cells[1] == "0")
	case 1:
		return first.cells[0] == "1" && w.line+1 == first.line && slices.Max(w.kinds) == word
	}
	return false
}

// findHeader returns the last row to skip, or the zero row. Text that may as
// well be a bad ID is no header, so that it gets its error.
func (s survey) findHeader(column int) (header row) {
	above := s.rows
	var first row // of the data
	if i := slices.IndexFunc(s.rows, func(w row) bool { return w.kind(column) == largeID }); i >= 0 {
		above, first = s.rows[:i], s.rows[i]
	}
	for i, w := range above {
		if w.kind(column) >= number && w.filled >= first.filled {
			above, first = above[:i], w
			break
		}
	}
	// A header names an ID, or else has a word over several columns. It has more
	// cells than a title, or stands lower.
	for _, w := range above {
		if w.namesID(column) && w.filled >= header.filled {
			header = w
		}
	}
	if header.filled >= min(first.filled, 2) && header.line > 0 {
		return header
	}
	for _, w := range above {
		if w.filled > max(header.filled, 1) && len(w.cells) > column && slices.Max(w.kinds) <= word || column > 0 && w.headsRowNames(first) {
			header = w
		}
	}
	if header.line == 0 && first.spaced && len(above) > 0 {
		return row{line: above[len(above)-1].line} // a title, set off by an empty row
	}
	return header
}

// names returns the cells of the row most likely to be the header.
func (s survey) names() []string {
	var widest row
	for _, w := range s.rows {
		if w.filled > widest.filled {
			widest = w
		}
	}
	return widest.cells
}
