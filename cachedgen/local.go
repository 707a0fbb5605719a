package cachedgen

import (
	"context"

	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/engine"
	"github.com/firn-id/firn/internal/inline"
)

// A Local is a source of ascending IDs for one goroutine at a time. It owns its
// block, so its Next is little more than an addition. It needs no Close, and
// must not be copied.
type Local struct {
	_ noCopy
	_ cpu.CacheLinePad
	block
	clock *clock.Clock
	err   error // of the latest refill
	g     *Generator
	pace  pace
	calls engine.Meter
	_     cpu.CacheLinePad
}

// noCopy makes go vet report a copy, which would repeat the block's IDs.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

// Local returns a new Local.
func (g *Generator) Local() *Local { return &Local{clock: g.clock, g: g} }

// Next returns an ID larger than any that l has returned.
func (l *Local) Next() (firn.ID, error) {
	return inline.Call(func() (firn.ID, error) {
		// With one exit and the error in memory, the common case runs straight through.
		now, id := l.clock.Coarse(), l.next
		if l.checked != now || id == l.end {
			id = l.refill()
		}
		l.next = id + l.step
		return firn.ID(id), l.err
	})
}

// refill returns l.next once it can be served, or sets l.err and returns zero
// with an empty block. It mints from the cursor rather than the ring, whose blocks
// may be older than the last.
func (l *Local) refill() uint64 {
	g, now := l.g, l.clock.Coarse()
	if l.check(now, &g.timing) {
		return l.next
	}
	l.pace.advance(&l.block, now, &g.timing)
	size := min(max(l.pace.size, 1), int64(g.engine.BlockSize))
	if l.pace.size > 0 {
		l.clock.Wake()
	}
	run, ok := g.engine.TryTake(size)
	if !ok {
		if run, l.err = g.engine.Take(context.Background(), size, nil); l.err != nil {
			l.block = block{}
			return 0
		}
	}
	if l.pace.size == 0 && l.calls.Busy(run.Now) {
		l.pace = busyPace(run.Now, &g.timing)
	}
	l.pace.served += run.Len
	g.issued.Add(uint64(run.Len))
	l.block, l.err = newBlock(run), nil
	l.check(l.clock.Coarse(), &g.timing)
	return l.next
}
