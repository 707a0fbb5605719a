// Package issuer is where both protocols get their IDs and counters' numbers,
// and the words for a failure to.
package issuer

import (
	"context"
	"errors"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/server/batch"
	"github.com/firn-id/firn/cmd/firn/internal/shard"
	"github.com/firn-id/firn/segment"
)

// An Issuer is safe for concurrent use. Its calls take no context: each stall is
// bounded by MaxWait, and net/http ends a request's context when a client has
// only closed its sending side and still waits for the answer.
type Issuer struct {
	gen      firn.Generator
	counters *segment.Set
	sharded  bool
	// Each has its own buffers, so that neither's stall holds up the other.
	ids     *batch.Drawer[firn.ID]
	numbers *batch.Drawer[int64]
}

const errNeedsKey = Refusal("the layout has shards, so an ID needs a key: ask for /v1/shards/{key}/ids over HTTP")

// New returns an Issuer whose large batches wait up to maxWait for their turn.
// l is gen's layout.
func New(gen firn.Generator, l firn.Layout, counters *segment.Set, maxWait time.Duration) *Issuer {
	return &Issuer{gen, counters, shard.Needed(l), batch.NewDrawer[firn.ID](maxWait), batch.NewDrawer[int64](maxWait)}
}

// ID returns one new ID of a layout without shards.
func (i *Issuer) ID() (firn.ID, error) {
	if i.sharded {
		return 0, errNeedsKey
	}
	return i.gen.Next()
}

// IDs returns n such IDs, ascending; n is 1 to batch.Max.
func (i *Issuer) IDs(n int) (batch.Batch, error) {
	if i.sharded {
		return batch.Batch{}, errNeedsKey
	}
	return i.ids.Draw(n, i.gen.Fill)
}

// ShardID returns one new ID in a key's shard.
func (i *Issuer) ShardID(key shard.Key) (firn.ID, error) { return key.Next(i.gen) }

// ShardIDs is IDs in a key's shard.
func (i *Issuer) ShardIDs(key shard.Key, n int) (batch.Batch, error) {
	return i.ids.Draw(n, func(ids []firn.ID) error { return key.Fill(i.gen, ids) })
}

// Counter returns the counter of a tag, which stays the same.
func (i *Issuer) Counter(tag string) (*segment.Counter, error) {
	c, err := i.counters.Counter(context.Background(), tag)
	if errors.Is(err, segment.ErrUnknownTag) {
		return nil, unknownTagError{tag}
	}
	return c, err
}

// Number returns the next number of a tag.
func (i *Issuer) Number(tag string) (int64, error) {
	c, err := i.Counter(tag)
	if err != nil {
		return 0, err
	}
	return c.Next()
}

// Numbers returns the next n numbers of a tag; n is 1 to batch.Max.
func (i *Issuer) Numbers(tag string, n int) (batch.Batch, error) {
	c, err := i.Counter(tag)
	if err != nil {
		return batch.Batch{}, err
	}
	return i.numbers.Draw(n, c.Fill)
}

// Range returns n numbers of a tag in a row; n is 1 to batch.MaxRange.
func (i *Issuer) Range(tag string, n int) (first, last int64, err error) {
	c, err := i.Counter(tag)
	if err != nil {
		return 0, 0, err
	}
	return c.Take(context.Background(), int64(n))
}

// Dated returns the next n dated numbers of a tag; n is 1 to batch.Max.
func (i *Issuer) Dated(tag string, n int) (batch.Texts, error) {
	d, err := i.counters.Dated(context.Background(), tag)
	if err != nil {
		return batch.Texts{}, err
	}
	return batch.DrawTexts(i.numbers, n, d.Fill)
}
