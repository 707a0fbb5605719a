package idfile

import (
	"bytes"
	"encoding/json"
)

const (
	maxPath    = 256           // bounds a key together with the keys above it; deeper values are not seen
	numberLong = "$numberLong" // how MongoDB wraps an integer; it adds nothing to a path
)

// A visitor gets a value that is no object or array.
type visitor func(path []byte, line int, value []byte)

// A walker goes through JSON that a json.Decoder has found valid. The decoder's
// own Token takes five times as long.
type walker struct {
	rest []byte
	line int
}

// walk visits every value in the latest record.
func (s *recordScanner) walk(visit visitor) {
	if w := (walker{s.text, s.line}); s.text[0] == '{' || s.text[0] == '[' {
		w.value(w.token(), s.path[:0], visit)
	} else {
		visit(nil, s.line, s.text)
	}
}

func (w *walker) value(first, path []byte, visit visitor) {
	if first[0] != '{' && first[0] != '[' {
		if len(path) <= maxPath {
			visit(path, w.line, first)
		}
		return
	}
	for t := w.token(); t[0] != '}' && t[0] != ']'; t = w.token() {
		below := path
		if first[0] == '{' {
			if key := unquote(t); string(key) != numberLong && len(path) <= maxPath {
				below = append(append(path, "."[:min(len(path), 1)]...), key...)
			}
			t = w.token()
		}
		w.value(t, below, visit)
	}
}

// token takes a bracket, a literal, or a string with its quotes.
func (w *walker) token() (t []byte) {
	for end := 1; ; w.rest = w.rest[1:] {
		switch w.rest[0] {
		case '\n':
			w.line++
			continue
		case ' ', '\t', ',', ':':
			continue
		case '{', '[', '}', ']':
		case '"':
			for ; w.rest[end] != '"'; end++ {
				end += count(w.rest[end] == '\\')
			}
			end++
		default:
			end = bytes.IndexAny(w.rest, ",]} \t\n")
		}
		t, w.rest = w.rest[:end], w.rest[end:]
		return t
	}
}

// unquote returns the text of a JSON string, and anything else as it is.
func unquote(value []byte) []byte {
	if n := len(value); n < 2 || value[0] != '"' || value[n-1] != '"' {
		return value
	} else if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : n-1]
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		return value
	}
	return []byte(text)
}
