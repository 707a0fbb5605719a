package engine

import (
	"context"

	"github.com/firn-id/firn"
)

// wakeEvery is how many IDs at most Fill issues between two calls of Clock.Wake.
const wakeEvery = 1 << 12

// Fill implements firn.Generator.
func (e *Engine) Fill(ids []firn.ID) error {
	if len(ids) == 0 && e.ctx.Err() != nil {
		return firn.ErrClosed
	}
	for rest := ids; len(rest) > 0; {
		n := int64(min(len(rest), 1<<16))
		run, ok := e.TryTake(n)
		if !ok {
			var err error
			if run, err = e.Take(context.Background(), n, nil); err != nil {
				clear(ids)
				return err
			}
		} else if run.First/run.Step%wakeEvery+run.Len >= wakeEvery {
			e.Clock.Wake()
		}
		if e.OnRollback == firn.Switch && len(rest) < len(ids) && firn.ID(run.First) <= ids[len(ids)-len(rest)-1] {
			rest = ids // the clock stepped back midway; start again, so that ids ascends
		}
		expand(rest[:run.Len], firn.ID(run.First), firn.ID(run.Step))
		rest = rest[run.Len:]
	}
	return nil
}

// expand sets ids to first, first+step and so on.
func expand(ids []firn.ID, first, step firn.ID) {
	for ; len(ids) >= 8; ids, first = ids[8:], first+8*step {
		a, b := first, first+4*step
		ids[0], ids[1], ids[2], ids[3] = a, a+step, a+2*step, a+3*step
		ids[4], ids[5], ids[6], ids[7] = b, b+step, b+2*step, b+3*step
	}
	for i := range ids {
		ids[i] = first
		first += step
	}
}
