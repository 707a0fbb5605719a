package idfile

import (
	"cmp"
	"fmt"

	"github.com/firn-id/firn/cmd/firn/internal/lines"
)

// A table is the plan for reading rows of cells.
type table struct {
	*reader
	shape
	name     string // of the column, if there is a header
	skip     int    // the last line of the title and the header
	doubtful int    // the line of a first row that may be a header or a bad ID
	rivals   bool   // other columns hold IDs too
	unsure   bool   // the skipped lines do not name an ID, so say that they were skipped
}

func (t *table) read(in *lines.Reader) {
	if t.unsure {
		t.warnf("line %d was taken for a heading and skipped", t.skip)
	}
	t.checkName(t.name)
	// What has come so far shows how the file uses quotes.
	ahead := rowScanner{reader: t.reader, shape: t.shape, in: lines.Of(in.Rest(), cmp.Or(in.Err, errCut))}
	for t.separator != "" && ahead.scan() {
	}
	for rows := (&rowScanner{reader: t.reader, shape: t.shape, habits: ahead.habits, in: in}); t.err == nil && rows.scan(); {
		if rows.problem != nil && (rows.line > t.skip || rows.cells == nil) {
			if t.bad(rows.line, rows.problem); !rows.hasID(rows.cells) {
				continue
			}
		}
		if rows.joined > 0 {
			t.warnf("quotes make one row of lines %d to %d, though some of them look like rows of their own", rows.line, rows.joined)
		}
		switch cells := rows.cells; {
		case rows.line < t.skip && rows.hasID(cells) && t.least == largeID:
			t.warnf("line %d stands above the header and was skipped", rows.line)
		case rows.line <= t.skip:
		case t.column >= len(cells):
			t.bad(rows.line, fmt.Errorf("the row ends before column %d", t.column+1))
		case t.name != "" && cells[t.column] == t.name:
			// The header again, as in exports joined together.
		case t.shifted(cells):
			t.bad(rows.line, fmt.Errorf("the row has %d cells and the others %d, so %.40q may be from another column",
				len(cells), t.width, cells[t.column]))
		case rows.line == t.doubtful:
			t.bad(rows.line, fmt.Errorf("%.40q is not an ID; if it is a header, name it with --column", cells[t.column]))
		default:
			t.cell(rows.line, cells[t.column])
		}
	}
}

// shifted reports whether a stray separator may have moved another number to
// where the ID belongs.
func (t *table) shifted(cells []string) bool {
	if t.separator == "" || t.width == 0 || len(cells) == t.width {
		return false
	}
	k := t.classify(cells[t.column])
	return k == smallID || k == largeID && t.rivals && t.column > 0 && len(cells) > t.width
}
