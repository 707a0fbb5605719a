package idfile

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/firn-id/firn"
)

// clean strips what surrounds a value: white space, invisible marks, quotes, and
// the ="..." or the apostrophe that keeps a number text in a spreadsheet.
func clean(text string) string {
	if n := len(text); n == 0 || isBare(text[0]) && isBare(text[n-1]) {
		return text
	}
	text = strings.TrimFunc(text, isPadding)
	if strings.HasPrefix(text, `="`) {
		text = text[1:]
	}
	if n := len(text); n >= 2 && text[0] == text[n-1] && (text[0] == '"' || text[0] == '\'') {
		return strings.TrimFunc(text[1:n-1], isPadding)
	}
	return strings.TrimPrefix(text, "'")
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// isBare is true of letters, digits and some other bytes that clean leaves alone.
func isBare(c byte) bool { return c > '\'' && c < utf8.RuneSelf && c != '=' }

func isPadding(r rune) bool {
	return unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r)
}

// isNull reports whether text is how an export writes a missing value. What R,
// Python and Excel write could be an ID in a form that has letters.
func (r *reader) isNull(text string) bool {
	switch text {
	case "NA", "NaN", "nan", "None", "<NA>", "N/A", "#N/A":
		return r.Encoding == firn.Decimal
	}
	return len(text) == 0 || text == "null" || text == "NULL" || text == `\N`
}

var (
	grouped   = regexp.MustCompile(`^\d{1,3}((,\d{3}){3,}|(\.\d{3}){3,}|([ \x{a0}\x{202f}]\d{3}){3,}|(['’]\d{3}){3,})$`)
	nonDigits = regexp.MustCompile(`\D`)
	// damaged matches what an ID becomes with a sign, an exponent or a fraction.
	damaged = regexp.MustCompile(`^[-+]?(\d([.,]\d+)?[eE]\+?1[4-9]|\d{15,19}(\.\d*)?)$`)
	// lost also matches .NET's E+017, which marks a column only if no other has IDs.
	lost = regexp.MustCompile(damaged.String() + `|^\d([.,]\d+)?[eE]\+?01[4-9]$`)
	// numeric matches text that is more likely a bad ID than a heading.
	numeric = regexp.MustCompile(`^[-+]?\d\S*$|\d{15}`)
	idWord  = regexp.MustCompile(`(?i:(^|[_ .])(ids?|uid|snowflakes?)($|[_ ]))|[a-z]I[Dd]s?$`)
)

// parse reads one ID. A large one may have its thousands grouped.
func (r *reader) parse(text string) (firn.ID, bool) {
	id, ok := r.parsePlain(text)
	if !ok && r.Encoding == firn.Decimal && len(text) < 64 && grouped.MatchString(text) {
		id, ok = r.parsePlain(nonDigits.ReplaceAllString(text, ""))
		return id, ok && id >= r.large
	}
	return id, ok
}

// parsePlain looks at the text first, since most cells of a sample are no IDs
// and their errors would be megabytes of garbage.
func (r *reader) parsePlain(text string) (firn.ID, bool) {
	text, prefixed := strings.CutPrefix(text, r.Prefix)
	if !prefixed || r.Encoding == firn.Decimal && (len(text) == 0 || !isDigit(text[0])) {
		return 0, false
	}
	id, err := r.Encoding.Parse(text)
	return id, err == nil
}

// parseSeveral reads text that is nothing but large IDs with separators between
// them. It returns nil for any other, which could be one number in pieces.
func (r *reader) parseSeveral(text, separators string) (ids []firn.ID) {
	for piece := range strings.FieldsFuncSeq(text, func(c rune) bool { return strings.ContainsRune(separators, c) }) {
		id, ok := r.parsePlain(piece)
		if !ok || id < r.large {
			return nil
		}
		ids = append(ids, id)
	}
	return ids
}

// A kind says how much a cell looks like an ID, in ascending order.
type kind int

const (
	empty   kind = iota
	word         // could be a heading
	number       // starts like one, but is no ID
	smallID      // could also be a count or a Unix time
	largeID      // or what is left of one
)

func (r *reader) classify(text string) kind {
	if r.isNull(text) {
		return empty
	}
	if r.Prefix != "" {
		return r.classifyPrefixed(text)
	}
	id, ok := r.parse(text)
	switch {
	case ok && id >= r.large, !ok && (damaged.MatchString(text) || r.parseSeveral(text, " ") != nil):
		return largeID
	case ok && (r.Encoding == firn.Decimal || !idWord.MatchString(text)):
		return smallID
	case numeric.MatchString(text):
		return number
	}
	return word
}
