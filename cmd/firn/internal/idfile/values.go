package idfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

const (
	maxPath    = 256           // bounds a key together with the keys above it; deeper values are not seen
	numberLong = "$numberLong" // how MongoDB wraps an integer; it adds nothing to a path
)

// walk visits every value of the latest record that is no object or array, as clean text.
func (s *recordScanner) walk(visit func(path string, line int, text string)) {
	if s.text[0] != '{' && s.text[0] != '[' {
		visit("", s.line, scalar(s.text))
		return
	}
	d := json.NewDecoder(bytes.NewReader(s.text)) // which is valid
	d.UseNumber()
	line, counted := s.line, int64(0)
	var value func(path string)
	value = func(path string) {
		token, _ := d.Token()
		open, nested := token.(json.Delim)
		if !nested {
			line, counted = line+bytes.Count(s.text[counted:d.InputOffset()], []byte("\n")), d.InputOffset()
			if token == nil {
				token = ""
			}
			if len(path) <= maxPath {
				visit(path, line, clean(fmt.Sprint(token)))
			}
			return
		}
		for d.More() {
			below := path
			if open == '{' {
				if key, _ := d.Token(); key != numberLong && len(path) <= maxPath {
					below = strings.TrimPrefix(fmt.Sprint(path, ".", key), ".")
				}
			}
			value(below)
		}
		_, _ = d.Token()
	}
	value("")
}

// lookUp returns the text under keys in the latest record, if only objects lead
// there. It is several times faster than walk.
func (s *recordScanner) lookUp(keys []string) string {
	value := s.object[keys[0]]
	for keys = keys[1:]; len(value) > 0 && value[0] == '{'; keys = keys[min(len(keys), 1):] {
		key := numberLong
		if len(keys) > 0 {
			key = keys[0]
		} else if len(value) > 64 {
			return ""
		}
		clear(s.object)
		_ = json.Unmarshal(value, &s.object) // it is valid
		value = s.object[key]
	}
	if len(keys) > 0 {
		return ""
	}
	return scalar(value)
}

// scalar returns the clean text of a value, which need not be valid JSON.
func scalar(value []byte) string {
	if bytes.IndexByte(value, '\\') >= 0 {
		var text string
		if json.Unmarshal(value, &text) == nil {
			return clean(text)
		}
	}
	return clean(string(value))
}
