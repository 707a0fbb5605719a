package idfile

import (
	"fmt"
	"strings"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/layout"
)

// prefixMarks are what a prefix may hold besides letters and digits.
const prefixMarks = "_-.:"

// parseOrExplain reads the prefix and one ID.
func (r *reader) parseOrExplain(text string) (firn.ID, error) {
	rest, ok := strings.CutPrefix(text, r.Prefix)
	if !ok {
		return 0, fmt.Errorf("%.60q does not start with the prefix %q", text, r.Prefix)
	}
	id, err := r.Encoding.Parse(rest)
	if err != nil && r.Prefix != "" {
		return 0, fmt.Errorf("after the prefix %q, %s", r.Prefix, layout.Reason(err))
	}
	return id, err
}

// classifyPrefixed is classify where only text with the prefix is an ID.
func (r *reader) classifyPrefixed(text string) kind {
	id, ok := r.parsePlain(text)
	switch {
	case ok && id >= r.large, r.parseSeveral(text, " ") != nil:
		return largeID
	case ok && r.Encoding == firn.Decimal: // in another form it may be a heading such as ord_total
		return smallID
	}
	// An ID with another prefix or none must get its error, and not pass for a heading.
	id, err := r.Encoding.Parse(text[strings.LastIndexAny(text, prefixMarks)+1:])
	if err == nil && id >= r.large || numeric.MatchString(text) {
		return number
	}
	return word
}
