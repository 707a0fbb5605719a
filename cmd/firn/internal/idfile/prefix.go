package idfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/layout"
)

// prefixMarks are what a prefix may hold besides letters and digits.
const prefixMarks = "_-.:"

// prefixShape keeps a prefixed ID one cell of any table, and no formula.
var prefixShape = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z_.:-]{0,31}$`)

// CheckPrefix returns an error unless IDs in the form e can be told from a prefix
// before them, so that text with another prefix or none is never read as an ID.
func CheckPrefix(prefix string, e firn.Encoding) error {
	if prefix == "" {
		return nil
	}
	if !prefixShape.MatchString(prefix) {
		return errors.New("use up to 32 of A-Z, a-z, 0-9, '_', '-', '.' and ':', a letter or a digit first, as in ord_")
	}
	last := prefix[len(prefix)-1]
	fixedWidth := len(e.Format(1)) == len(e.Format(1<<62))
	if fixedWidth || strings.IndexByte(prefixMarks, last) >= 0 || e == firn.Decimal && !isDigit(last) {
		return nil
	}
	return fmt.Errorf("its end could be the start of an ID in %s; write %s_, or use a form of fixed width such as base62", e, prefix)
}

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
