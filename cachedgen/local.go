package cachedgen

import (
	"context"

	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/engine"
)

// A Local is a source of ascending IDs for one goroutine at a time. It owns its
// block, so its Next is little more than an addition. It needs no Close, and
// must not be copied.
type Local struct {
	_ noCopy
	_ cpu.CacheLinePad
	block
	clock *clock.Clock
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
func (l *Local) Next() (id firn.ID, err error) {
	err = l.next((*Local).refill)
	return l.last, err
}

// next takes its slow path as an argument, because the compiler then counts that
// call as cheap enough for Next to inline.
func (l *Local) next(slow func(*Local) error) (err error) {
	if l.last < l.end && uint64(l.clock.Coarse()-l.opens) <= l.life {
		l.last += l.step
		return
	}
	return slow(l)
}

// refill mints from the cursor rather than the ring, whose blocks may be older
// than the last. It leaves the ID to return, or zero, in l.last.
func (l *Local) refill() error {
	g := l.g
	l.pace.advance(&l.block, l.clock.Coarse())
	size := min(max(l.pace.size, 1), int64(g.engine.BlockSize))
	if l.pace.size > 0 {
		l.clock.Wake()
	}
	run, ok := g.engine.TryTake(size)
	if !ok {
		var err error
		if run, err = g.engine.Take(context.Background(), size, nil); err != nil {
			l.block = block{}
			return err
		}
	}
	if l.pace.size == 0 && l.calls.Busy(run.Now) {
		l.pace = pace{since: run.Now - paceWindow/2, size: firstBlock}
	}
	l.pace.served += run.Len
	g.issued.Add(uint64(run.Len))
	l.block = g.newBlock(run)
	l.take()
	return nil
}
