package claim

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/reserve"
)

// renewalSlack is how late a live holder's renewal may be.
const renewalSlack = 2 * time.Second

// agrees reports whether a holder whose clock read at when it wrote r could be
// alive at now, on a clock within maxSkew of ours.
func agrees(r *reserve.Record, at, now time.Time, maxSkew time.Duration) bool {
	age := now.Sub(at)
	return age >= -maxSkew && age <= r.Renew.Duration()+maxSkew
}

// storeSkew returns how far at least the clock is ahead of the store's, or
// false if the store has no clock.
func (c *Claimer) storeSkew(ctx context.Context, read func() time.Time) (time.Duration, bool, error) {
	before := read()
	there, err := c.client.Now(ctx)
	if err != nil || there.IsZero() {
		return 0, false, err
	}
	return max(before.Sub(there), 0) + min(read().Sub(there), 0), true, nil
}

func errSkew(skew time.Duration, witness string) error {
	side := "ahead of"
	if skew < 0 {
		side = "behind"
	}
	return fmt.Errorf("%w: this host's is %s %s %s; set it right, or raise MaxSkew",
		firn.ErrClockSkew, skew.Abs().Round(time.Millisecond), side, witness)
}

// vet checks the clock against a witness before a process leases, and returns
// the latest records it read.
//
// The witness is the store's clock. Without one it is the records: a recent one
// that agrees settles the matter. Failing that, a holder's record looks the same
// whether the holder is long dead or this clock is wrong, so vet watches until
// each has missed a renewal.
func (c *Claimer) vet(ctx context.Context, v *view) (reserve.Records, error) {
	maxSkew := c.settings.MaxSkew
	read := func() time.Time { return time.Unix(0, c.now()) }
	if maxSkew < 0 {
		return v.Records(ctx)
	}
	if skew, ok, err := c.storeSkew(ctx, read); err != nil {
		return nil, err
	} else if skew.Abs() > maxSkew {
		return nil, errSkew(skew, "the store's")
	} else if ok {
		return v.Records(ctx)
	}

	first, err := v.Records(ctx)
	if err != nil {
		return nil, err
	}
	watch, suspect := c.longestSilence(first)
	deadline := time.Now().Add(watch)
	for records, warned := first, false; ; warned = true {
		now := read()
		var witness *reserve.Record
		for w, r := range records {
			// A holder that is working off a step back has a wall clock to go by too.
			if agrees(r, r.Written, now, maxSkew) || agrees(r, r.Written.Add(min(r.Wall.Duration(), 0)), now, maxSkew) {
				return records, nil
			}
			if r.RewrittenSince(first[w]) {
				witness = r
			}
		}
		if witness != nil {
			return nil, errSkew(now.Sub(witness.Written), "that of "+witness.Holder.String())
		}
		left := time.Until(deadline)
		if watch == 0 {
			return records, nil
		}
		if left <= 0 {
			c.bury(ctx, v, records)
			return v.Records(ctx)
		}
		if !warned {
			c.log.Warn("firn: no record agrees with this host's clock; watching whether their holders are alive",
				"for", watch.Round(time.Millisecond))
		}
		err := kv.Sleep(ctx, min(left, pollInterval(records)))
		if err == nil {
			records, err = v.Records(ctx)
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("%w: either %s died at %s or this host's clock is wrong, and it takes %s to tell; allow the start that long, or trust the clock with a negative MaxSkew: %w",
				firn.ErrClockSkew, suspect.Holder, reserve.Stamp(suspect.Written), watch.Round(time.Second), ctx.Err())
		}
		if err != nil {
			return nil, err
		}
	}
}

// bury marks some records of holders that have been watched and found silent as
// released, at the same mark, so that later starts need not watch them again. It
// leaves a record alone until its mark has passed: the holder may only be cut off, or
// have left the grant to a successor.
func (c *Claimer) bury(ctx context.Context, v *view, silent reserve.Records) {
	left := 16
	for w, r := range silent {
		if r.Released || v.FreeAt(r, 0) > c.now() {
			continue
		}
		if left--; v.NewGrant(c.writer, w, r).Release(ctx, 0) != nil || left == 0 {
			return
		}
	}
}

// longestSilence returns how long from now some holder could stay silent and
// yet be alive, and that holder's record.
func (c *Claimer) longestSilence(records reserve.Records) (longest time.Duration, suspect *reserve.Record) {
	for _, r := range records {
		if r.Released {
			continue
		}
		silence := r.Renew.Duration() + renewalSlack
		if r.Holder.Host == c.settings.Host { // the host's own clock tells how much of that has passed
			silence -= max(time.Since(r.Written.Add(r.System.Duration())), 0)
		}
		if silence > longest {
			longest, suspect = silence, r
		}
	}
	return longest, suspect
}

// ConfirmStep asks a witness whether the wall clock was right to jump forward
// to where r shows it. It returns no error if so, or if there is no witness. In
// that case silence is how long a holder that has not written lately could take
// to speak up. The records of own do not count.
func (c *Claimer) ConfirmStep(ctx context.Context, r clock.Reading, own []*Holding) (silence time.Duration, err error) {
	v, maxSkew, start := c.view.Load(), c.settings.MaxSkew, time.Now()
	steady := func() time.Time { return time.Unix(0, r.Now).Add(time.Since(start)) }
	wall := func() time.Time { return steady().Add(-r.Offset) }
	if skew, ok, err := c.storeSkew(ctx, wall); skew.Abs() > maxSkew {
		return 0, errSkew(skew, "the store's")
	} else if ok || err != nil {
		return 0, err
	}

	records, err := v.Records(ctx)
	if err != nil {
		return 0, err
	}
	maps.DeleteFunc(records, func(_ int64, rec *reserve.Record) bool { return wrote(own, rec) || c.forsook(rec) })
	b := ballot{wall: wall(), steady: steady(), maxSkew: maxSkew}
	if time.Since(b.wall).Abs() < time.Second {
		b.host = c.settings.Host
	}
	against, silence := b.count(records)
	if against != nil {
		return 0, errSkew(-r.Offset, "that of "+against.Holder.String())
	}
	return silence, nil
}

// A ballot asks other holders' records which of two times is right.
type ballot struct {
	wall, steady time.Time // after a step, and without it
	maxSkew      time.Duration
	host         string // whose system clock made the step, if it was a system clock
}

// count returns a record that speaks against the step, unless more speak for it. With
// no votes at all it returns how long a silent holder could take to cast one.
func (b ballot) count(records reserve.Records) (against *reserve.Record, silence time.Duration) {
	votes := 0
	for _, r := range records {
		theirWall := r.Written.Add(r.Wall.Duration())
		sameClock := b.host != "" && r.Holder.Host == b.host && (r.Wall-r.System).Duration().Abs() < time.Second
		switch {
		case r.Released || sameClock:
		case agrees(r, r.Written, b.wall, b.maxSkew):
			votes++
		case agrees(r, theirWall, b.steady, b.maxSkew):
			votes--
			against = r
		case !agrees(r, theirWall, b.wall, b.maxSkew):
			silence = max(silence, r.Renew.Duration()+renewalSlack)
		}
	}
	switch {
	case votes > 0:
		return nil, 0
	case against != nil:
		return against, 0
	}
	return nil, silence
}
