package cachedgen

import (
	"context"

	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/inline"
)

// A Local is a source of ascending IDs for one goroutine at a time. It owns its
// block, so its Next is little more than an addition. It needs no Close, and
// must not be copied.
type Local struct {
	_     noCopy
	_     cpu.CacheLinePad
	clock *clock.Clock
	err   error // of the latest refill
	consumer
	g *Generator
	_ cpu.CacheLinePad
}

// noCopy makes go vet report a copy, which would repeat the block's IDs.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

// Local returns a new Local.
func (g *Generator) Local() *Local { return &Local{clock: g.front.Clock, g: g} }

// Next returns an ID larger than any that l has returned.
func (l *Local) Next() (firn.ID, error) {
	return inline.Call(func() (firn.ID, error) {
		// With one exit and the error in memory, the common case runs straight through.
		now, id := l.clock.Coarse(), l.next
		if l.checked != now || id >= l.stop {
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
	g := l.g
	coarse, cur := l.clock.Coarse(), g.front.Engine.Cursor()
	now, ok := g.front.Engine.Now(cur)
	m := moment{coarse, now}
	if ok && l.fit(m, &g.timing) {
		l.open(coarse)
		return l.next
	}
	n := l.need(m, &g.timing)
	g.report(n, now)
	if ok && n.size == 1 {
		if id, _ := cur.Step(now); id != 0 {
			l.load(block{next: uint64(id), step: 1, end: uint64(id) + 1})
			l.err = nil
			return l.next
		}
	}
	run, err := g.front.Engine.TakeAt(context.Background(), cur, now, ok, n.size)
	l.load(newBlock(run))
	l.err = err
	return l.next
}
