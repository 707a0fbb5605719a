package reserve

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/clock"
)

// renewalSlack is how late a live holder's renewal may be.
const renewalSlack = 2 * time.Second

// agrees reports whether a holder whose clock read at when it wrote r could be
// alive at now, on a clock within maxSkew of ours.
func (r *record) agrees(at, now time.Time, maxSkew time.Duration) bool {
	age := now.Sub(at)
	return age >= -maxSkew && age <= r.renewal()+maxSkew
}

// storeSkew returns how far at least the clock is ahead of the store's, or
// false if the store has no clock.
func (s *Space) storeSkew(ctx context.Context, read func() time.Time) (time.Duration, bool, error) {
	before := read()
	there, err := s.client.now(ctx)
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

// Vet checks the clock against a witness before a process leases, and returns
// the latest records it read.
//
// The witness is the store's clock. Without one it is the records: a recent one
// that agrees settles the matter. Failing that, a holder's record looks the same
// whether the holder is long dead or this clock is wrong, so Vet watches until
// each has missed a renewal.
func (s *Space) Vet(ctx context.Context, t Terms, maxSkew time.Duration) (Records, error) {
	read := func() time.Time { return time.Unix(0, t.Clock.Read().Now) }
	if maxSkew < 0 {
		return s.Records(ctx)
	}
	if skew, ok, err := s.storeSkew(ctx, read); err != nil {
		return nil, err
	} else if skew.Abs() > maxSkew {
		return nil, errSkew(skew, "the store's")
	} else if ok {
		return s.Records(ctx)
	}

	first, err := s.Records(ctx)
	if err != nil {
		return nil, err
	}
	watch, suspect := longestSilence(first)
	deadline := time.Now().Add(watch)
	for records, warned := first, false; ; warned = true {
		now := read()
		var witness *record
		for w, r := range records {
			// A holder that is working off a step back has a wall clock to go by too.
			if r.agrees(r.Written, now, maxSkew) || r.agrees(r.Written.Add(min(millis(r.WallMillis), 0)), now, maxSkew) {
				return records, nil
			}
			if r.rewrittenSince(first[w]) {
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
			s.bury(ctx, t, records)
			return s.Records(ctx)
		}
		if !warned {
			t.Logger.Warn("firn: no record agrees with this host's clock; watching whether their holders are alive",
				"namespace", s.Name, "for", watch.Round(time.Millisecond))
		}
		err := Sleep(ctx, min(left, pollInterval(records)))
		if err == nil {
			records, err = s.Records(ctx)
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("%w: either %s died at %s or this host's clock is wrong, and it takes %s to tell; allow the start that long, or trust the clock with a negative MaxSkew: %w",
				firn.ErrClockSkew, suspect.Holder, stamp(suspect.Written), watch.Round(time.Second), ctx.Err())
		}
		if err != nil {
			return nil, err
		}
	}
}

// bury marks some records of holders that have been watched and found dead as
// released, at the same mark, so that later starts need not watch them again.
func (s *Space) bury(ctx context.Context, t Terms, dead Records) {
	left := 16
	for w, r := range dead {
		if r.Released {
			continue
		}
		if left--; s.newGrant(t, w, r, 0).Release(ctx, 0) != nil || left == 0 {
			return
		}
	}
}

// longestSilence returns how long from now some holder could stay silent and
// yet be alive, and that holder's record.
func longestSilence(records Records) (longest time.Duration, suspect *record) {
	for _, r := range records {
		if r.Released {
			continue
		}
		silence := r.renewal() + renewalSlack
		if r.Holder.Host == Hostname() { // the host's own clock tells how much of that has passed
			silence -= max(time.Since(r.Written.Add(millis(r.SystemMillis))), 0)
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
func (s *Space) ConfirmStep(ctx context.Context, r clock.Reading, maxSkew time.Duration, own []*Grant) (silence time.Duration, err error) {
	start := time.Now()
	steady := func() time.Time { return time.Unix(0, r.Now).Add(time.Since(start)) }
	wall := func() time.Time { return steady().Add(-r.Offset) }
	if skew, ok, err := s.storeSkew(ctx, wall); skew.Abs() > maxSkew {
		return 0, errSkew(skew, "the store's")
	} else if ok || err != nil {
		return 0, err
	}

	records, err := s.Records(ctx)
	if err != nil {
		return 0, err
	}
	onSystemClock := time.Since(wall()).Abs() < time.Second
	var against *record
	votes := 0
	for _, rec := range records {
		theirWall := rec.Written.Add(millis(rec.WallMillis))
		sameClock := onSystemClock && rec.Holder.Host == Hostname() && millis(rec.WallMillis-rec.SystemMillis).Abs() < time.Second
		switch {
		case rec.Released || sameClock || slices.ContainsFunc(own, func(g *Grant) bool { return rec.writtenBy(g.name) }):
		case rec.agrees(rec.Written, wall(), maxSkew):
			votes++
		case rec.agrees(theirWall, steady(), maxSkew):
			votes--
			against = rec
		case !rec.agrees(theirWall, wall(), maxSkew):
			silence = max(silence, rec.renewal()+renewalSlack)
		}
	}
	switch {
	case votes > 0:
		return 0, nil
	case against != nil:
		return 0, errSkew(-r.Offset, "that of "+against.Holder.String())
	}
	return silence, nil
}
