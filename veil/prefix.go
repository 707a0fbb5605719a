package veil

import (
	"fmt"
	"strings"

	"github.com/firn-id/firn"
)

// What a prefix is made of. It is one cell of any table, and no formula.
const (
	digits       = "0123456789"
	letters      = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	marks        = "_-.:"
	maxPrefixLen = 32
)

// A Prefixed turns real IDs into public text such as ord_0Ipm1IbnLSo, and back. Make one
// with [Cipher.WithPrefix]. Its methods are safe for concurrent use.
type Prefixed struct {
	cipher   *Cipher
	prefix   string
	encoding firn.Encoding
}

// WithPrefix returns the public IDs of c as text: the prefix, then the ID in the form e.
// The prefix does not enter the cipher, so give each its own kind.
//
// A prefix is up to 32 of A-Z, a-z, 0-9, '_', '-', '.' and ':', a letter or a digit first.
// Before a form of varying width it cannot end in a digit, nor in a letter unless the
// form is decimal: text with another prefix or none could be read as an ID.
func (c *Cipher) WithPrefix(prefix string, e firn.Encoding) (*Prefixed, error) {
	if len(prefix) > maxPrefixLen || strings.Trim(prefix, digits+letters+marks) != "" || strings.IndexAny(prefix, marks) == 0 {
		return nil, fmt.Errorf("firn: the prefix %.40q: use up to %d of A-Z, a-z, 0-9, '_', '-', '.' and ':', a letter or a digit first, as in ord_",
			prefix, maxPrefixLen)
	}
	symbols := digits + letters
	if e == firn.Decimal {
		symbols = digits
	}
	if fixedWidth := len(e.Format(1)) == len(e.Format(1<<62)); !fixedWidth && strings.TrimRight(prefix, symbols) != prefix {
		return nil, fmt.Errorf("firn: the prefix %q: its end could be the start of an ID in %s; write %[1]s_, or use a form of fixed width such as base62",
			prefix, e)
	}
	return &Prefixed{c, prefix, e}, nil
}

// Format veils id and returns its text. It fails where [Cipher.Veil] does.
func (p *Prefixed) Format(id firn.ID) (string, error) {
	public, err := p.cipher.Veil(id)
	if err != nil {
		return "", err
	}
	var room [2 * maxPrefixLen]byte
	return string(p.encoding.Append(append(room[:0], p.prefix...), public)), nil
}

// Parse is the inverse of Format, and refuses text with another prefix or none.
func (p *Prefixed) Parse(text string) (firn.ID, error) {
	rest, ok := strings.CutPrefix(text, p.prefix)
	if !ok {
		return 0, fmt.Errorf("firn: %.60q does not start with the prefix %q", text, p.prefix)
	}
	public, err := p.encoding.Parse(rest)
	if err != nil {
		return 0, err
	}
	return p.cipher.Unveil(public)
}
