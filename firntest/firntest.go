// Package firntest has a deterministic [firn.Generator] for tests. It needs no
// store, reads no clock and starts no goroutine, so its IDs are the same in
// every run and are not unique outside the test.
package firntest

import (
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/layout"
)

// A Generator counts through the sequence of one tick after another. The zero
// value is ready to use. Set the fields before the first call; the methods are
// safe for concurrent use.
type Generator struct {
	// Layout is the split of the bits. Default the "twitter" preset.
	Layout firn.Layout
	// Start is the time of the first ID. Default the start of 2024 in UTC, or
	// the epoch of a layout that does not cover that.
	Start time.Time
	// Worker is the worker of every ID. Generators that differ in it share no ID.
	Worker int64

	mu       sync.Mutex
	spec     *layout.Spec // nil until the first ID
	position uint64       // of the next ID
	failure  error
	allowed  int // IDs left before failure is returned
}

var _ firn.Generator = (*Generator)(nil)

// Next returns the next ID.
func (g *Generator) Next() (firn.ID, error) {
	var ids [1]firn.ID
	err := g.Fill(ids[:])
	return ids[0], err
}

// Fill sets ids to the next IDs. If it fails it zeroes ids and uses up none.
func (g *Generator) Fill(ids []firn.ID) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	err := g.fillLocked(ids)
	if err != nil {
		clear(ids)
	}
	return err
}

// Fail makes every call for IDs return err, such as [firn.ErrStoreUnavailable].
// Fail(nil) ends the failure.
func (g *Generator) Fail(err error) { g.FailAfter(0, err) }

// FailAfter is like Fail, but lets n more IDs out first.
func (g *Generator) FailAfter(n int, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.failure, g.allowed = err, n
}

func (g *Generator) fillLocked(ids []firn.ID) error {
	if g.failure != nil && len(ids) > g.allowed {
		return g.failure
	}
	if g.spec == nil {
		if err := g.startLocked(); err != nil {
			return err
		}
	}
	for i := range ids {
		position := g.position + uint64(i)
		tick := g.spec.TickOf(position)
		parts := firn.Parts{Time: g.spec.TimeOf(tick), Worker: g.Worker, Sequence: int64(position - g.spec.Position(tick))}
		var err error
		if ids[i], err = g.Layout.Compose(parts); err != nil {
			return err
		}
	}
	g.position += uint64(len(ids))
	g.allowed -= len(ids)
	return nil
}

func (g *Generator) startLocked() error {
	spec, start := layout.Of(g.Layout), g.Start
	if start.IsZero() {
		start = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
		if start.Before(spec.Epoch) || !start.Before(spec.End()) {
			start = spec.Epoch
		}
	}
	if _, err := g.Layout.Compose(firn.Parts{Time: start, Worker: g.Worker, Sequence: 1}); err != nil {
		return err
	}
	// The very first position could make the ID 0.
	g.spec, g.position = spec, max(spec.Position(spec.TickHolding(start)), 1)
	return nil
}
