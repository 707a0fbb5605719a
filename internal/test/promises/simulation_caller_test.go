package promises

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/layout"
)

// A caller is one goroutine of a process.
type caller struct {
	hostname string
	*host
	gen  generator
	rng  *rand.Rand
	spec *layout.Spec

	lastLocal firn.ID
}

func (c *caller) run() {
	var local *cachedgen.Local
	if cached, ok := c.gen.(*cachedgen.Generator); ok {
		local = cached.Local()
	}
	for {
		way, calls, times, pause := c.rng.IntN(3), pick(c.rng, 1, 1, 3, 8, 90), pick(c.rng, 1, 3, 10), pick(c.rng, ms/3, 4*ms, 30*ms)
		if c.rushed && way > 0 && c.rng.IntN(4) == 0 {
			calls, times, pause = 1500, 50, ms
		}
		for range times {
			time.Sleep(pause)
			c.awaitResume()
			if err := c.round(way, calls, local); errors.Is(err, firn.ErrClosed) || c.w.Failed() {
				return
			} else if err != nil {
				c.checkError(err)
				time.Sleep(20 * ms)
			}
		}
	}
}

// awaitResume waits out a pause, and lets the coarse clock have its turn first:
// promise 3 excludes scheduling delay.
func (c *caller) awaitResume() {
	for {
		c.mu.Lock()
		left := time.Until(c.pausedUntil.Add(2 * ms))
		c.mu.Unlock()
		if left <= 0 {
			return
		}
		time.Sleep(left)
	}
}

func (c *caller) round(way, calls int, local *cachedgen.Local) error {
	if way == 0 {
		return c.call(make([]firn.ID, calls*4), c.gen.Fill, local == nil, nil)
	}
	next, strict, last := c.gen.Next, local == nil, (*firn.ID)(nil)
	if way == 1 && local != nil {
		next, last = local.Next, &c.lastLocal
	}
	for range calls {
		one := func(ids []firn.ID) (err error) {
			c.countCall(last == nil, false)
			began, busy := time.Now(), last == nil && !c.isQuiet()
			ids[0], err = next()
			// A call that waited belongs to its last millisecond too, and mints the block that it set out for.
			c.countCall(last == nil, busy && time.Since(began) > 0)
			return err
		}
		if err := c.call(make([]firn.ID, 1), one, strict || last == nil && c.isQuiet(), last); err != nil || c.w.Failed() {
			return err
		}
	}
	return nil
}

// countCall notes a call of Next. Each is counted twice, and a millisecond of the
// generator's can touch three of the bubble's, so 40 is safely below 64 calls.
func (c *caller) countCall(counts, minted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := time.Now().UnixMilli(); now != c.callsAt {
		c.callsAt, c.calls = now, 0
	}
	if counts {
		c.calls++
	}
	if c.calls > 40 || minted {
		c.agedOut = time.Now().Add(c.most + 2*(c.cfg.MaxLead+c.cfg.MaxAge+c.spec.Tick) + c.cfg.MaxWait)
	}
}

func (c *caller) isQuiet() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	earliest, _ := c.boundsLocked()
	return earliest.After(c.agedOut)
}

// shard gives each ID a shard, if the layout has any. The IDs were noted without,
// so they must differ whatever their keys are.
func (c *caller) shard(ids []firn.ID) {
	if c.spec.Caller.Bits == 0 {
		return
	}
	for i, id := range ids {
		var err error
		if ids[i], err = c.cfg.Layout.WithShard(id, c.rng.Uint64()); err != nil {
			c.w.Errorf("a new ID takes no shard: %v", err)
			return
		}
	}
	c.total.add("sharded IDs", uint64(len(ids)))
}

// call makes one call and checks its IDs. If strict they must be above all that
// the process has returned, and if last is not nil above that.
func (c *caller) call(ids []firn.ID, issue func([]firn.ID) error, strict bool, last *firn.ID) error {
	c.mu.Lock()
	earliest, latest := c.boundsLocked()
	floor, stepped := c.highest, c.stepped
	c.mu.Unlock()
	began, reads := time.Now(), c.reads.Load()
	err := issue(ids)
	if c.reads.Load() == reads && err == nil {
		c.total.add("calls by the coarse clock", 1)
	}
	if err != nil {
		if slices.Max(ids) != 0 {
			c.w.Errorf("a failed call left %v", ids)
		}
		return err
	}
	c.w.note(ids...) // for promise 1
	c.shard(ids)
	if len(ids) > 0 {
		c.w.mu.Lock()
		c.w.makers = append(c.w.makers, making{c.hostname, ids[0], ids[len(ids)-1]})
		c.w.mu.Unlock()
	}
	_, cached := c.gen.(*cachedgen.Generator)
	if strict && cached && !c.isQuiet() {
		strict = false
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if latest = latest.Add(time.Since(began)); c.stepped != stepped {
		earliest, latest = began.Add(c.least), time.Now().Add(c.most)
	}
	if cached && c.cfg.OnRollback == firn.Switch && c.stepsBack > 0 {
		// Switch bends promise 3: a block from before a step smaller than the
		// coarse clock's lateness is still served.
		latest = latest.Add(5 * ms)
	}
	first, final := c.cfg.Layout.Decode(ids[0]), c.cfg.Layout.Decode(ids[len(ids)-1])
	if lead, age := final.Time.Sub(latest), earliest.Sub(first.Time.Add(c.spec.Tick)); lead > c.cfg.MaxLead || age > c.cfg.MaxAge {
		c.w.Errorf("promise 3: %v ahead, %v old, under %+v", lead, age, c.cfg)
	}

	if last != nil {
		floor, strict, *last = *last, true, ids[0]
	}
	if c.cfg.OnRollback == firn.Switch && c.stepsBack > 0 {
		strict = false // it bends promise 4, as TestStepsBack shows
	}
	if !slices.IsSorted(ids) || strict && ids[0] <= floor {
		c.w.Errorf("promise 4: %+v follows %+v under %+v", first, c.cfg.Layout.Decode(floor), c.cfg)
	}
	if strict && cached && last == nil {
		c.total.add("ordered quiet calls", 1)
	}
	c.highest = max(c.highest, ids[len(ids)-1])
	return nil
}
