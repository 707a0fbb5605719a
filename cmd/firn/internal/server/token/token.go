// Package token holds the secrets by which clients are let in. No error of it
// shows one.
package token

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	minLen, maxLen = 16, 512
	maxTokens      = 16

	// MaxText is the longest text that Parse accepts.
	MaxText = 16 << 10
)

// A Set is the tokens that a server accepts. There can be several, so that
// clients can move to a new one. The zero value is empty.
type Set struct{ tokens [][]byte }

// Parse reads one token a line.
func Parse(text string) (Set, error) {
	if len(text) > MaxText {
		return Set{}, fmt.Errorf("it is over %d bytes: give one token a line", MaxText)
	}
	var s Set
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		if len(line) < minLen || len(line) > maxLen || strings.ContainsFunc(line, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return Set{}, fmt.Errorf("line %d: a token is %d to %d ASCII characters without spaces; 'openssl rand -hex 16' makes one", i+1, minLen, maxLen)
		}
		s.tokens = append(s.tokens, []byte(line))
	}
	switch {
	case s.Empty():
		return Set{}, errors.New("it holds no token; 'openssl rand -hex 16' makes one")
	case len(s.tokens) > maxTokens:
		return Set{}, fmt.Errorf("it holds %d tokens: give at most %d", len(s.tokens), maxTokens)
	}
	return s, nil
}

// Empty reports whether the set has no token, so that clients need none.
func (s Set) Empty() bool { return len(s.tokens) == 0 }

// Overlaps reports whether the sets share a token.
func (s Set) Overlaps(other Set) bool { return slices.ContainsFunc(s.tokens, other.Has) }

// Has reports whether given is one of the tokens. The time it takes tells
// nothing of them but their lengths.
func (s Set) Has(given []byte) bool {
	found := 0
	for _, t := range s.tokens {
		found |= subtle.ConstantTimeCompare(t, given)
	}
	return found == 1
}
