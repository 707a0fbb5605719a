// Package veil turns IDs into public ones that show neither their time nor how
// many were issued, and back.
//
//	orders, err := veil.New(key, firn.Layout{}, "order")
//	...
//	public, err := orders.Veil(id)
//	id, err = orders.Unveil(public)
//
// [Cipher.WithPrefix] gives them as text such as ord_0Ipm1IbnLSo.
//
// A veil is a keyed permutation of a layout's positive IDs, so public IDs are as
// unique and as wide as the real ones and need no column of their own.
//
// It hides and does not authorise: every positive number of the layout's width
// unveils to some ID, also under the wrong key or kind. Check that the caller
// may see the object.
//
// The permutation is FF1 (NIST SP 800-38G) on AES, in radix 2, over the
// layout's width with the highest bit first, and with the kind's bytes as the
// tweak. The one ID that it would turn into zero is encrypted twice. That
// definition will not change.
package veil

import (
	"crypto/aes"
	"fmt"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/layout"
)

const (
	minWidth   = 20 // FF1 requires at least a million values
	maxKindLen = 256
)

// A Cipher veils and unveils the IDs of one kind of object. Make one with [New].
// Its methods are safe for concurrent use and allocate nothing.
type Cipher struct {
	layout firn.Layout
	ff1    ff1
}

// New returns the Cipher for a secret key of 16, 24 or 32 random bytes. The
// kind, such as "order" or "user", is at most 256 bytes and need not be secret:
// each kind gets an unrelated permutation. Of the layout only the width counts,
// which must be at least 20 bits.
func New(key []byte, l firn.Layout, kind string) (*Cipher, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("firn: a veil key of %d bytes: give 16, 24 or 32 random bytes", len(key))
	}
	if len(kind) > maxKindLen {
		return nil, fmt.Errorf("firn: a veil kind of %d bytes: the limit is %d", len(kind), maxKindLen)
	}
	width := int(layout.Of(l).Width())
	if width < minWidth {
		return nil, fmt.Errorf("firn: a layout of %d bits has too few IDs to veil; use at least %d bits", width, minWidth)
	}
	return &Cipher{l, newFF1(block, []byte(kind), 2, width)}, nil
}

// Veil returns the public ID of id. It fails if [firn.Layout.Check] refuses id.
func (c *Cipher) Veil(id firn.ID) (firn.ID, error) { return c.permute(id, c.ff1.encrypt) }

// Unveil is the inverse of Veil. It fails if [firn.Layout.Check] refuses public.
func (c *Cipher) Unveil(public firn.ID) (firn.ID, error) { return c.permute(public, c.ff1.decrypt) }

func (c *Cipher) permute(id firn.ID, step func(uint64) uint64) (firn.ID, error) {
	if err := c.layout.Check(id); err != nil {
		return 0, err
	}
	n := step(uint64(id))
	if n == 0 {
		// Zero is no ID. Its own image is free, and is not zero, since id has that.
		n = step(0)
	}
	return firn.ID(n), nil
}
