package idfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A ColumnError says that Options.Column is needed or wrong.
type ColumnError string

func (e ColumnError) Error() string { return string(e) }

var wordBreaks = strings.NewReplacer(" ", "", "_", "", "-", "", "\u00a0", "")

// matchNames returns the indexes of the names equal to wanted or, if there are
// none, of those that differ only in case and word breaks.
func matchNames(names []string, wanted string) []int {
	var exact, near []int
	for i, name := range names {
		if name == wanted {
			exact = append(exact, i)
		} else if strings.EqualFold(wordBreaks.Replace(name), wordBreaks.Replace(wanted)) {
			near = append(near, i)
		}
	}
	if exact != nil {
		return exact
	}
	return near
}

// nameList writes names for a message.
func nameList(names []string) string {
	const most = 12
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > most {
		quoted = append(quoted, "...")
	}
	return strings.Join(quoted, ", ")
}

func severalColumns(names []string) error {
	return ColumnError("several columns could be the IDs: " + nameList(names) + "; choose one with --column")
}

func noSuchColumn(wanted string, names []string) error {
	message := fmt.Sprintf("there is no column %.60q", wanted)
	if wanted == "" {
		message = "no column looks like IDs of this layout; choose one with --column, or search all the text with 'firn decode --scan'"
	}
	if slices.ContainsFunc(names, func(name string) bool { return !utf8.ValidString(name) }) {
		message += fmt.Sprintf("; the file is not UTF-8, so give --column the column's number, from 1 to %d", len(names))
	} else if len(names) > 0 {
		message += "; the input has " + nameList(names)
	}
	return ColumnError(message)
}
