// Package idscan finds decimal IDs in any text, by one rule: an ID is a run of
// digits whose value is in the layout's Window, and which is no part of a
// hexadecimal string, a float or a signed number.
//
// With N for the run, it takes xN, ord_N, order-N, N.json, N.1.jpg, <@N>, an N after
// a colour code or an escape such as %20, and one padded with zeros to 19 or 20 digits.
// It leaves 4bf9N, Nabc4, 0xN, 0.N, N.0, Ne5, any part of a longer run, and -N or +N
// unless the sign follows a word.
package idscan

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/firn-id/firn"
)

// longNumber is the least of 15 digits. Few numbers but IDs are so long.
const longNumber = 1e14

// Doubts are what Find may have got wrong.
type Doubts struct {
	Outside firn.ID // the first long number that fits the layout and was left out only for its time
	Floats  int     // left out, though as large as IDs
	Times   int     // taken, though their names say that they are times
}

// Find appends the IDs in text to ids.
func (w *Window) Find(ids []firn.ID, text []byte) (_ []firn.ID, d Doubts) {
	d.Floats = w.floats(text)
	stride := w.fewestDigits // so that no run that matters lies between two probes
	for probe := stride - 1; probe < len(text); probe += stride {
		if !isDigit(text[probe]) {
			continue
		}
		start, end := probe, probe+digits(text[probe:])
		for start > 0 && isDigit(text[start-1]) {
			start--
		}
		if probe = end; end-start < stride {
			continue
		}
		switch n := w.number(text, start, end); {
		case n > uint64(w.spec.MaxID()):
		case w.holds(n):
			if ids = append(ids, firn.ID(n)); afterTimeName(text[:start]) {
				d.Times++
			}
		case n >= longNumber && d.Outside == 0:
			d.Outside = firn.ID(n)
		}
	}
	return ids, d
}

// number returns the value of a run of digits, or 0 if the run is part of
// something else.
func (w *Window) number(text []byte, start, end int) uint64 {
	if continues(text[end:]) {
		return 0
	}
	from := start // of the hexadecimal digits that lead up to the run
	for from > 0 && start-from < 16 && isHex(text[from-1]) {
		from--
	}
	before := text[:from]
	if size := escapeSize(before); size > 0 {
		// The percent sign of LIKE '%2136…' opens its word, and that of a link does not;
		// nor does a link hold the control codes from %10 to %19.
		opens := size == 2 && from == start && (from == 1 || text[from] == '1' || strings.IndexByte(` '"`, text[from-2]) >= 0)
		if n := value(text[start:end]); opens && w.holds(n) {
			return n
		}
		if size == 2 && bytes.HasPrefix(text[from:], []byte("25")) && (start > from || end-from > 21) {
			size = 4 // a link inside a link: %2520
		}
		from = min(from+size, end)
		start, before = max(start, from), nil
	}
	switch letters := text[from:start]; {
	case len(letters) == 0 && signed(before) && (before[len(before)-1] != '.' || !isSuffix(text[end:])),
		len(before) > 1 && before[len(before)-2] == '0' && before[len(before)-1]|0x20 == 'x',
		slices.ContainsFunc(letters, isDigit),
		len(letters) > 0 && end-from == 16 && (len(before) == 0 || !isLetter(before[len(before)-1])): // 64 bits in hexadecimal
		return 0
	}
	return value(text[start:end])
}

// value returns 0 for digits that overflow, and for zeros in front unless they
// pad to the 19 or 20 digits of a 64-bit integer.
func value(digits []byte) (n uint64) {
	if len(digits) == 20 && digits[0] == '0' {
		digits = digits[1:]
	}
	if len(digits) == 0 || len(digits) > 19 || len(digits) < 19 && digits[0] == '0' {
		return 0
	}
	for _, c := range digits {
		n = n*10 + uint64(c-'0')
	}
	if n > math.MaxInt64 {
		return 0
	}
	return n
}

// continues reports whether what follows a run makes it a float or hexadecimal.
// Letters that go on into a word, as in "created", do not; nor does a fraction
// that goes on into a name, as in ".1.jpg" and ".720p".
func continues(after []byte) bool {
	if len(after) > 1 && after[0] == '.' {
		n := digits(after[1:])
		rest := after[1+n:]
		return n > 0 && !isSuffix(rest) && (len(rest) == 0 || rest[0]|0x20 == 'e' || !isLetter(rest[0]) && rest[0] != '_')
	}
	for i, c := range after {
		if isDigit(c) {
			return true
		}
		if !isHex(c) {
			return i > 0 && !isLetter(c)
		}
	}
	return len(after) > 0
}

// isSuffix reports whether text starts with one more part of a dotted name, which no float has.
func isSuffix(text []byte) bool {
	return len(text) > 1 && text[0] == '.' && (isLetter(text[1]) || isDigit(text[1]))
}

// escapeSize returns how many hexadecimal digits belong to an escape that
// before leaves open, as %20, \x22 and \u003d do.
func escapeSize(before []byte) int {
	switch n := len(before); {
	case n > 0 && before[n-1] == '%', n > 1 && string(before[n-2:]) == `\x`:
		return 2
	case n > 1 && string(before[n-2:]) == `\u`:
		return 4
	}
	return 0
}

// signed reports whether before ends in a sign or a decimal point. After a word
// these only join, as in order-123 and orders.123.
func signed(before []byte) bool {
	mark, size := utf8.DecodeLastRune(before)
	if mark != '-' && mark != '+' && mark != '.' && mark != '−' {
		return false
	}
	last, _ := utf8.DecodeLastRune(trimColours(before[:len(before)-size]))
	if unicode.IsDigit(last) {
		return mark == '.'
	}
	return !unicode.IsLetter(last) && last != mark && !strings.ContainsRune(")]}_", last)
}

// trimColours drops a terminal's colour codes from the end of text.
func trimColours(text []byte) []byte {
	for {
		code, ok := bytes.CutSuffix(text, []byte("m"))
		if ok {
			code, ok = bytes.CutSuffix(bytes.TrimRight(code, "0123456789;"), []byte("\x1b["))
		}
		if !ok {
			return text
		}
		text = code
	}
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }
func isHex(c byte) bool    { return isDigit(c) || c|0x20-'a' < 6 }
