package firn

import (
	"encoding/base64"
	"fmt"
	"math"
	"strings"
)

// An Encoding is a way to write an ID as text. The zero value is Decimal. Any
// value but the constants below also acts as Decimal.
type Encoding int

// Base32, Base36, Base58 and Base64 are the forms of bwmarrin/snowflake. Only
// Crockford always sorts as the IDs do. Each is shown with the same ID.
const (
	Decimal   Encoding = iota // 1541815603606036480
	Base32                    // bk3pbd7tbxeyy, in the z-base-32 alphabet
	Base36                    // bppc0m3ju134, read in either case
	Base58                    // 4zzv4rZaYpj
	Base64                    // MTU0MTgxNTYwMzYwNjAzNjQ4MA==, of the decimal text
	Crockford                 // 1ASD13XH1F800, always 13 symbols
)

const (
	base32Symbols    = "ybndrfg8ejkmcpqxot1uwisza345h769"
	base36Symbols    = "0123456789abcdefghijklmnopqrstuvwxyz"
	base58Symbols    = "123456789abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ"
	crockfordSymbols = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

	crockfordLen = 13
	maxBase64Len = 28
)

// String returns the encoding's name in lower case.
func (e Encoding) String() string {
	if e < Decimal || e > Crockford {
		return fmt.Sprintf("Encoding(%d)", int(e))
	}
	return [...]string{"decimal", "base32", "base36", "base58", "base64", "crockford"}[e]
}

// Format returns id as text. A negative value gives text that Parse refuses.
func (e Encoding) Format(id ID) string {
	var buf textBuffer
	return string(e.format(&buf, id))
}

// Append appends what Format returns, and allocates nothing if b has room. No
// ID takes more than 28 bytes.
func (e Encoding) Append(b []byte, id ID) []byte {
	var buf textBuffer
	return append(b, e.format(&buf, id)...)
}

// A textBuffer holds an ID in any encoding.
type textBuffer [32]byte

// format returns the part of buf that holds id. Each base has its own loop so
// that the compiler divides by a constant.
func (e Encoding) format(buf *textBuffer, id ID) []byte {
	n, i := uint64(id), len(buf)-1
	switch e {
	case Base32:
		for ; n >= 32; n, i = n/32, i-1 {
			buf[i] = base32Symbols[n%32]
		}
		buf[i] = base32Symbols[n]
	case Base36:
		for ; n >= 36; n, i = n/36, i-1 {
			buf[i] = base36Symbols[n%36]
		}
		buf[i] = base36Symbols[n]
	case Base58:
		for ; n >= 58; n, i = n/58, i-1 {
			buf[i] = base58Symbols[n%58]
		}
		buf[i] = base58Symbols[n]
	case Crockford:
		for ; i > len(buf)-crockfordLen; n, i = n/32, i-1 {
			buf[i] = crockfordSymbols[n%32]
		}
		buf[i] = crockfordSymbols[n]
	case Base64:
		var decimal decimalBuffer
		return base64.StdEncoding.AppendEncode(buf[:0], decimal.format(id))
	default:
		return (*decimalBuffer)(buf[:]).format(id)
	}
	return buf[i:]
}

// Parse reads what Format writes. Crockford is also read in lower case, with
// I or L for 1 and O for 0, and with hyphens between its symbols. Errors are as
// for [ParseID].
func (e Encoding) Parse(s string) (ID, error) {
	switch e {
	case Base32:
		return base32Alphabet.parse(s)
	case Base36:
		return base36Alphabet.parse(s)
	case Base58:
		return base58Alphabet.parse(s)
	case Base64:
		return parseBase64(s)
	case Crockford:
		return parseCrockford(s)
	}
	return ParseID(s)
}

// An alphabet reads numbers in one base.
type alphabet struct {
	values   [256]byte // of each symbol; notASymbol for other bytes
	base     uint64
	maxLen   int  // of the largest ID
	maxFirst byte // the value of its first symbol
	symbol   string
}

const notASymbol = 0x80

var (
	base32Alphabet    = newAlphabet("a base32 symbol", base32Symbols)
	base36Alphabet    = newAlphabet("a base36 symbol", base36Symbols, strings.ToUpper(base36Symbols))
	base58Alphabet    = newAlphabet("a base58 symbol", base58Symbols)
	crockfordAlphabet = newAlphabet("a Crockford base32 symbol", crockfordSymbols, strings.ToLower(crockfordSymbols), "OI", "oi", "oL", "ol")
)

// newAlphabet takes the symbols in order of value, then other spellings of the
// first of them.
func newAlphabet(symbol string, spellings ...string) alphabet {
	a := alphabet{symbol: symbol, base: uint64(len(spellings[0]))}
	for c := range a.values {
		a.values[c] = notASymbol
	}
	for _, symbols := range spellings {
		for value, c := range []byte(symbols) {
			a.values[c] = byte(value)
		}
	}
	for n := uint64(math.MaxInt64); n > 0; n /= a.base {
		a.maxLen, a.maxFirst = a.maxLen+1, byte(n)
	}
	return a
}

func (a *alphabet) parse(s string) (ID, error) {
	if s == "" || len(s) > a.maxLen || len(s) == a.maxLen && a.values[s[0]] > a.maxFirst {
		return a.parseLong(s)
	}
	// That check keeps n below 2^64. Taking four symbols a turn shortens the
	// chain of multiplications that wait for each other.
	var n uint64
	var seen byte
	base, rest := a.base, s
	square := base * base
	for ; len(rest) >= 4; rest = rest[4:] {
		v0, v1, v2, v3 := a.values[rest[0]], a.values[rest[1]], a.values[rest[2]], a.values[rest[3]]
		seen |= v0 | v1 | v2 | v3
		n = n*(square*square) + (uint64(v0)*base+uint64(v1))*square + uint64(v2)*base + uint64(v3)
	}
	for i := range len(rest) {
		seen |= a.values[rest[i]]
		n = n*base + uint64(a.values[rest[i]])
	}
	if seen&notASymbol != 0 || n > math.MaxInt64 {
		return a.parseLong(s)
	}
	return ID(n), nil
}

// parseLong reads text with leading zeros, or says why it is no ID.
func (a *alphabet) parseLong(s string) (ID, error) {
	if s == "" {
		return 0, syntaxError(s, "it is empty")
	}
	var n uint64
	tooLarge := false
	for i := range len(s) {
		value := uint64(a.values[s[i]])
		if value == notASymbol {
			return 0, symbolError(s, i, a.symbol)
		}
		tooLarge = tooLarge || n > (math.MaxInt64-value)/a.base
		n = n*a.base + value
	}
	if tooLarge {
		return 0, rangeError(s)
	}
	return ID(n), nil
}

func parseCrockford(s string) (ID, error) {
	symbols := s
	if len(s) != crockfordLen {
		symbols = strings.ReplaceAll(s, "-", "")
		if len(symbols) != crockfordLen {
			return 0, syntaxError(s, fmt.Sprintf("Crockford base32 has %d symbols, not %d", crockfordLen, len(symbols)))
		}
		if s[0] == '-' {
			return 0, syntaxError(s, "it has a sign")
		}
	}
	return crockfordAlphabet.parse(symbols)
}

var strictBase64 = base64.StdEncoding.Strict()

func parseBase64(s string) (ID, error) {
	if len(s) <= maxBase64Len {
		var buf decimalBuffer
		// The lengths differ if Decode skipped a line break.
		if n, err := strictBase64.Decode(buf[:], []byte(s)); err == nil && strictBase64.EncodedLen(n) == len(s) {
			if id, ok := parseDecimal(string(buf[:n])); ok {
				return id, nil
			}
			if n > 0 && strings.Trim(string(buf[:n]), "0123456789") == "" {
				return 0, rangeError(s)
			}
		}
	}
	return 0, syntaxError(s, "it is not the padded base64 of a decimal ID")
}
