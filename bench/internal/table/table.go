// Package table lays out Markdown tables, padded to be read in a terminal too.
package table

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Rows are a heading and the rows below it.
type Rows [][]string

// Addf adds a row whose cells are parted by tabs.
func (t *Rows) Addf(format string, args ...any) {
	*t = append(*t, strings.Split(fmt.Sprintf(format, args...), "\t"))
}

// Markdown sets the first textColumns left and the rest right. It is empty if
// there is only a heading.
func (t Rows) Markdown(textColumns int) string {
	if len(t) < 2 {
		return ""
	}
	widths := make([]int, len(t[0]))
	for _, row := range t {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell), 3)
		}
	}
	rule := make([]string, len(widths))
	for i, w := range widths {
		rule[i] = strings.Repeat("-", w-1) + ":"
		if i < textColumns {
			rule[i], widths[i] = strings.Repeat("-", w), -w
		}
	}
	var text strings.Builder
	for _, row := range append(Rows{t[0], rule}, t[1:]...) {
		for i, cell := range row {
			fmt.Fprintf(&text, "| %*s ", widths[i], cell)
		}
		text.WriteString("|\n")
	}
	return text.String()
}
