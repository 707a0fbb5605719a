// Package pattern is the form of dated numbers: patterns such as "SO-{yyyyMMdd}{6}",
// the periods after which they start again, and the zones in which those begin.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxPattern = 128
	maxLiteral = 64 // bytes
	// MaxWidth is the most digits of a counter.
	MaxWidth = 18
)

// A Pattern says what stands at each byte of a dated number. Every part has a fixed
// place, so a text has one reading even with no separators: two texts of a pattern are
// equal only if their periods and their counters are.
type Pattern []slot

// A slot is a byte of literal text, a digit of the date or a digit of the counter.
type slot int16

const (
	dateDigit    slot = 256 // plus its index in yyyyMMdd
	counterDigit      = dateDigit + slot(ByDay)
)

// The first digits of the parts of a date.
const century, year, month, day = dateDigit, dateDigit + 2, dateDigit + 4, dateDigit + 6

var dateParts = map[string]Pattern{
	"yyyy": {century, century + 1, year, year + 1},
	"yy":   {year, year + 1},
	"MM":   {month, month + 1},
	"dd":   {day, day + 1},
}

var (
	patternPiece = regexp.MustCompile(`\{[^{}]*\}|[^{}]+|[{}]`)
	datePiece    = regexp.MustCompile(`y+|M+|d+|.`)
	wholeDate    = slices.Concat(dateParts["yyyy"], dateParts["MM"], dateParts["dd"])
)

func literal(text string) (p Pattern) {
	for _, b := range []byte(text) {
		p = append(p, slot(b))
	}
	return p
}

// Parse reads a pattern such as "SO-{yyyyMMdd}{6}".
func Parse(text string) (Pattern, error) {
	switch {
	case len(text) > maxPattern:
		return nil, fmt.Errorf("it has %d bytes: use up to %d", len(text), maxPattern)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return nil, errors.New("use printable UTF-8, with no control or invisible characters")
	case text != strings.TrimSpace(text):
		return nil, errors.New("remove the space at its start or end")
	}
	var p Pattern
	for _, piece := range patternPiece.FindAllString(text, -1) {
		switch {
		case piece == "{" || piece == "}":
			return nil, fmt.Errorf("a %s has no partner: braces only enclose the date and the width, as in SO-{yyyyMMdd}{6}", piece)
		case piece[0] != '{':
			p = append(p, literal(piece)...)
		default:
			var err error
			if p, err = p.withField(piece[1 : len(piece)-1]); err != nil {
				return nil, err
			}
		}
	}
	return p, p.check()
}

// withField adds what stood between a pair of braces.
func (p Pattern) withField(field string) (Pattern, error) {
	if strings.Trim(field, "0123456789") == "" {
		width, err := strconv.Atoi(field)
		switch {
		case err != nil || width < 1 || width > MaxWidth:
			return nil, fmt.Errorf("{%s} is no width: use {1} to {%d}", field, MaxWidth)
		case p.has(counterDigit):
			return nil, errors.New("it has two widths: keep one")
		}
		return append(p, slices.Repeat(Pattern{counterDigit}, width)...), nil
	}
	for _, piece := range datePiece.FindAllString(field, -1) {
		switch part := dateParts[piece]; {
		case strings.Contains("-/._", piece):
			p = append(p, literal(piece)...)
		case part == nil:
			return nil, fmt.Errorf("{%s} is no date: use yyyy or yy, MM and dd, in just these letters; there are no hours or weeks", field)
		case p.has(part[len(part)-1]):
			return nil, fmt.Errorf("%s repeats a part of the date: keep one", piece)
		default:
			p = append(p, part...)
		}
	}
	return p, nil
}

func (p Pattern) check() error {
	literals := len(slices.DeleteFunc(slices.Clone(p), func(s slot) bool { return s >= dateDigit }))
	switch {
	case !p.has(counterDigit):
		return errors.New("it has no counter: add a width, as in SO-{yyyyMMdd}{6}")
	case p.has(day) && !p.has(month):
		return errors.New("it has a day and no month, so its numbers would repeat next month: add MM")
	case !p.has(year):
		return errors.New("it has no year, so its numbers would repeat: add {yyyy} or {yy}")
	case literals > maxLiteral:
		return fmt.Errorf("it has %d bytes of literal text: use up to %d", literals, maxLiteral)
	}
	return nil
}

func (p Pattern) has(s slot) bool { return slices.Contains(p, s) }

// HasCentury reports whether the year is written in full.
func (p Pattern) HasCentury() bool { return p.has(century) }

// Unit returns the finest part of the date.
func (p Pattern) Unit() Unit {
	switch {
	case p.has(day):
		return ByDay
	case p.has(month):
		return ByMonth
	}
	return ByYear
}

// split returns what stands before the counter, its width, and what stands after it.
func (p Pattern) split() (head Pattern, width int, tail Pattern) {
	at := slices.Index(p, counterDigit)
	for tail = p[at:]; len(tail) > 0 && tail[0] == counterDigit; tail = tail[1:] {
		width++
	}
	return p[:at], width, tail
}

// Limit returns the first number that is too wide.
func (p Pattern) Limit() int64 {
	_, width, _ := p.split()
	limit := int64(1)
	for range width {
		limit *= 10
	}
	return limit
}

// Around returns the text before and after the counter in a period.
func (p Pattern) Around(period string) (head, tail string) {
	before, _, after := p.split()
	return before.text(period), after.text(period)
}

// text fills in a period's date. The pattern is a head or a tail.
func (p Pattern) text(period string) string {
	text := make([]byte, len(p))
	for i, s := range p {
		if text[i] = byte(s); s >= dateDigit {
			text[i] = period[s-dateDigit]
		}
	}
	return string(text)
}

// Covers reports whether p is old, or old with a wider counter. The texts of a wider
// one are longer, so none of them is one of old's.
func (p Pattern) Covers(old Pattern) bool {
	head, width, tail := p.split()
	oldHead, oldWidth, oldTail := old.split()
	return slices.Equal(head, oldHead) && slices.Equal(tail, oldTail) && width >= oldWidth
}

// EndsInDayAndCounter reports whether p is literal text, {yyyyMMdd} and a width.
func (p Pattern) EndsInDayAndCounter() bool {
	head, _, tail := p.split()
	return len(tail) == 0 && slices.Equal(head[max(len(head)-len(wholeDate), 0):], wholeDate)
}
