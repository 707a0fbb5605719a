package idscan

import (
	"bytes"
	"regexp"
	"strconv"
)

// float matches what an ID becomes when it is saved as one.
var float = regexp.MustCompile(`^(\d[.,]\d+[eE]\+?\d+|\d+\.\d+)`)

// floats counts the floats in text that are as large as IDs.
func (w *Window) floats(text []byte) (n int) {
	for _, point := range []byte(".,") {
		for at := 0; ; at++ {
			i := bytes.IndexByte(text[at:], point)
			if i < 0 {
				break
			}
			at += i
			start, after := at, text[at+1+digits(text[at+1:]):]
			for start > 0 && isDigit(text[start-1]) {
				start--
			}
			exponent := at-start == 1 && len(after) > 0 && after[0]|0x20 == 'e'
			if !exponent && (at-start < w.fewestDigits || point != '.' || !continues(text[at:])) || signed(text[:start]) {
				continue
			}
			f, _ := strconv.ParseFloat(string(bytes.Replace(float.Find(text[start:]), []byte(","), []byte("."), 1)), 64)
			if f < 1<<63 && w.holds(uint64(f)) {
				n++
			}
		}
	}
	return n
}

// digits returns how many digits text starts with.
func digits(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}
