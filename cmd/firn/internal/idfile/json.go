package idfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/firn-id/firn/cmd/firn/internal/lines"
)

var jsonStart = regexp.MustCompile("^\\s*(?:(?:```|#|//).*\\s*)*(\\{\\s*[\"}]|\\[\\s*(?:[-\\d\"'{\\[\\]]|null)|[{\\[]\\s*$)")

// planJSON finds the key that holds the IDs. A value's path is the keys above it
// joined by dots; arrays add nothing to it.
func (r *reader) planJSON(sample []byte) (format, kind, error) {
	var paths, large []string
	kinds := map[string]kind{}
	for s := (&recordScanner{in: lines.Of(sample, io.EOF)}); s.scan(); {
		if s.err != nil {
			s.resume()
			continue
		}
		s.walk(func(key []byte, _ int, value []byte) {
			path := string(key)
			best, known := kinds[path]
			if !known && len(paths) < maxCells {
				paths, known = append(paths, path), true
			}
			if known && best != largeID {
				if kinds[path] = max(best, r.classify(clean(string(unquote(value))))); kinds[path] == largeID {
					large = append(large, path)
				}
			}
		})
	}
	var matches []string
	switch {
	case len(paths) == 0 || r.Column == "" && len(large) == 0 && slices.Contains(paths, ""):
		matches = []string{""}
	case r.Column == "" && len(large) > 0:
		matches = large
	case r.Column == "":
		matches = matchPaths(paths, "id")
	default:
		matches = matchPaths(paths, strings.TrimSuffix(r.Column, "."+numberLong))
	}
	switch len(matches) {
	case 0:
		return nil, empty, noSuchColumn(r.Column, paths)
	case 1:
		return func(in *lines.Reader) { r.readJSON(in, matches[0]) }, kinds[matches[0]], nil
	}
	return nil, largeID, severalColumns(matches)
}

// matchPaths returns the paths that are wanted or, failing that, end in it.
func matchPaths(paths []string, wanted string) (matches []string) {
	indexes := matchNames(paths, wanted)
	if indexes == nil {
		var keys []string
		for _, path := range paths {
			keys = append(keys, path[strings.LastIndexByte(path, '.')+1:])
		}
		indexes = matchNames(keys, wanted)
	}
	for _, i := range indexes {
		matches = append(matches, paths[i])
	}
	return matches
}

func (r *reader) readJSON(in *lines.Reader, wanted string) {
	r.checkName(wanted)
	var found bool
	visit := func(path []byte, line int, value []byte) {
		if string(path) == wanted {
			found = true
			r.cell(line, clean(string(unquote(value))))
		}
	}
	for s := (&recordScanner{in: in}); r.err == nil && s.scan(); {
		if s.err != nil {
			if s.inArray && len(in.Rest()) > 0 {
				s.err = fmt.Errorf("%w; the rest of the line was not read", s.err)
			}
			r.bad(s.line, s.err)
			if last := s.resume(); last > s.line {
				r.warnf("lines %d to %d were skipped with it", s.line+1, last)
			}
			continue
		}
		found = false
		switch s.walk(visit); {
		case found:
		case wanted == "":
			r.bad(s.line, errors.New("an object stands among the IDs; name its key with --column"))
		case s.text[0] != '{' && string(s.text) != "null":
			r.bad(s.line, fmt.Errorf("%.40q is not an object with the key %q", s.text, wanted))
		default:
			r.absent(s.line)
		}
	}
}
