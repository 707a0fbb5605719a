package firn

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

const (
	maxDigits = 19 // of the largest ID
	eachByte  = 0x0101010101010101
	zeroes    = '0' * eachByte
)

// ParseID reads a decimal ID: digits and nothing else. It accepts 0, the text
// of the zero ID; [Layout.Check] refuses that. The error wraps
// [strconv.ErrRange] for a number above the largest ID and [strconv.ErrSyntax]
// for all else.
func ParseID(s string) (ID, error) {
	if id, ok := parseDecimal(s); ok {
		return id, nil
	}
	return 0, decimalError(s)
}

func parseDecimal(s string) (ID, bool) {
	for len(s) > maxDigits && s[0] == '0' {
		s = s[1:]
	}
	if s == "" || len(s) > maxDigits {
		return 0, false
	}
	var n uint64 // 19 digits cannot overflow it
	for ; len(s) >= 8; s = s[8:] {
		// Eight digits at once, the first in the lowest byte. A byte below '0'
		// or above '9' leaves its top bit set in x or in the sum.
		x := binary.LittleEndian.Uint64([]byte(s[:8])) - zeroes
		if (x|(x+(0x80-10)*eachByte))&(0x80*eachByte) != 0 {
			return 0, false
		}
		x = (x*10 + x>>8) & 0x00ff00ff00ff00ff
		x = (x*100 + x>>16) & 0x0000ffff0000ffff
		n = n*1e8 + (x*1e4+x>>32)&0xffffffff
	}
	for i := range len(s) {
		d := s[i] - '0'
		if d > 9 {
			return 0, false
		}
		n = n*10 + uint64(d)
	}
	return ID(n), n <= math.MaxInt64
}

// decimalError says why parseDecimal refused s.
func decimalError(s string) error {
	const digits = "0123456789"
	rest := strings.TrimLeft(s, digits)
	number := rest != s
	switch {
	case s == "":
		return syntaxError(s, "it is empty")
	case rest == "":
		return rangeError(s)
	case s[0] == '-' || s[0] == '+':
		return syntaxError(s, "it has a sign, and an ID is digits alone")
	case number && hasExponent(rest):
		return syntaxError(s, "its digits were lost when it was saved as a float, as spreadsheets do; export it again with the column formatted as text")
	case number && rest[0] == '.' && strings.Trim(rest[1:], digits) == "":
		return syntaxError(s, "it is a float, which may have lost digits; export it again as text or as an integer")
	}
	return symbolError(s, len(s)-len(rest), "a decimal digit")
}

// hasExponent reports whether s is what follows the first digits of 1.29E+18,
// 1,29E+18 or 1e18.
func hasExponent(s string) bool {
	if s[0] == '.' || s[0] == ',' {
		s = strings.TrimLeft(s[1:], "0123456789")
	}
	if s == "" || s[0] != 'e' && s[0] != 'E' {
		return false
	}
	s = strings.TrimPrefix(s[1:], "+")
	return s != "" && len(s) <= 3 && strings.Trim(s, "0123456789") == ""
}

// String returns the ID in decimal.
func (id ID) String() string {
	var buf decimalBuffer
	return string(buf.format(id))
}

// A decimalBuffer holds three groups of eight digits.
type decimalBuffer [24]byte

// format returns the part of buf that holds id in decimal.
func (buf *decimalBuffer) format(id ID) []byte {
	if id < 1e8 {
		return strconv.AppendInt(buf[:0], int64(id), 10)
	}
	n := uint64(id)
	high, middle := spread(n/1e16), spread(n/1e8%1e8)
	binary.LittleEndian.PutUint64(buf[0:], high+zeroes)
	binary.LittleEndian.PutUint64(buf[8:], middle+zeroes)
	binary.LittleEndian.PutUint64(buf[16:], spread(n%1e8)+zeroes)
	if high != 0 {
		return buf[bits.TrailingZeros64(high)/8:]
	}
	return buf[8+bits.TrailingZeros64(middle)/8:]
}

// spread puts the eight digits of n in a byte each, the first in the lowest. It
// halves all lanes at once, dividing by 100 and by 10 through multiplication.
func spread(n uint64) uint64 {
	x := n/1e4 | n%1e4<<32
	q := x * 10486 >> 20 & 0x0000007f0000007f
	x = q | (x-q*100)<<16
	q = x * 103 >> 10 & 0x000f000f000f000f
	return q | (x-q*10)<<8
}
