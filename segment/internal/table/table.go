// Package table keeps the rows of counters, in a firn.Store or in Leaf's table. It
// knows their keys and records, and nothing of when to read or write them.
package table

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/firn-id/firn/segment/internal/pattern"
)

// A Table is where the counters are kept: a firn.Store or Leaf's table.
type Table interface {
	// Load returns nil when there is no such row.
	Load(ctx context.Context, id RowID) (*Row, error)

	// List returns the tags, without the days' rows, in any order. With
	// kv.ErrUnusable it still returns those that it could read.
	List(ctx context.Context) ([]Tag, error)

	// Swap replaces old, or creates the row if old is nil. It returns
	// the new row once that is durable, and nil if the row certainly was not
	// old. After an error the write may have landed, or may yet land. With a
	// kv.Unconfirmed it returns the row too.
	Swap(ctx context.Context, id RowID, old *Row, to Change) (*Row, error)
}

// A RowID names a tag's own counter or, with a day, that period's.
type RowID struct {
	Tag string
	Day string // yyyymmdd, or yyyymm or yyyy for a longer period
}

// Describe names the row for a message.
func (id RowID) Describe() string {
	if id.Day != "" {
		return fmt.Sprintf("the %v %s of tag %q", pattern.UnitOf(id.Day), id.Day, id.Tag)
	}
	return fmt.Sprintf("tag %q", id.Tag)
}

// A Change is what a row is to become. Leaf's table takes only the Tag.
type Change struct {
	Tag
	Receipts Receipts
	Claim    bool // see firn.StoreClaimer
}

// A Row is a counter as it was read or written.
type Row struct {
	Tag
	Receipts Receipts
	// Version is what Swap compares. In a store it is the whole record, which
	// its token makes unique. In Leaf's table it is only max_id.
	Version string
}

// A Digest stands for a row's version, which is too large to keep for every counter.
// The zero digest is no row's.
type Digest [16]byte

// Digest may be called on a nil row.
func (r *Row) Digest() Digest {
	if r == nil {
		return Digest{}
	}
	sum := sha256.Sum256([]byte(r.Version))
	return Digest(sum[:16])
}
