package claim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/internal/workers"
)

const (
	// A process that keeps losing races moves on to the next kind of worker,
	// since the list it goes by is out of date, and only then lists again.
	lowerTries, upperTries = 4, 16
	// parallelClaims is how many extras' records are written at a time.
	parallelClaims = 32
	// minPatience is how far ahead a mark can be and still be waited for, at the
	// least: the default Reserve, and a minute for the lead and the skew.
	minPatience = 6 * time.Minute
	// manyRecords is the number in each half of the allowed workers from which on
	// crashes make no new ones. Records are never deleted, and each start reads all.
	manyRecords = 512
	// spread is how many free workers a start draws from. Two claims that cannot see each
	// other then seldom meet: on copies of one store, or on both sides of a failover.
	spread = 64
)

// A choice is the search for a worker in the store or in the journal.
type choice struct {
	*Claimer
	request
	space    *reserve.Space
	allowed  workers.Set
	patience time.Duration // how far ahead a mark can be and still be waited for
}

func (c *Claimer) choose(space *reserve.Space, allowed workers.Set, req request) choice {
	return choice{c, req, space, allowed, max(minPatience, c.settings.MaxLead+c.view.Load().reserve+time.Minute)}
}

func (c choice) freeAt(r *reserve.Record) int64 { return c.space.FreeAt(r, c.settings.MaxLead) }

// free returns up to limit free workers of each kind in a set, in the order of
// preference. Released ones come first. Expired ones come after unused ones, since
// their holders may only be cut off, unless there are many records. Within a kind the
// order is random, so that processes that start together seldom collide.
//
// Unused ones make the first kind up to spread.
func (c choice) free(set, except workers.Set, records reserve.Records, limit int) []int64 {
	now, used := c.now(), 0
	var released, unused, expired []int64
	for w, r := range records {
		if !set.Has(w) {
			continue
		}
		used++
		switch {
		case except.Has(w) || c.freeAt(r) > now:
		case r.Released:
			released = append(released, w)
		default:
			expired = append(expired, w)
		}
	}
	size, wanted := set.Len(), max(limit, spread)
	small := size <= 4*int64(len(records)+wanted)
	for i := int64(0); small && i < size || !small && len(unused) < wanted; i++ {
		w := set.At(i)
		if !small {
			w = set.At(rand.Int64N(size))
		}
		if records[w] == nil && !except.Has(w) && (small || !slices.Contains(unused, w)) {
			unused = append(unused, w)
		}
	}

	if short := wanted - len(released); short > 0 && used < manyRecords {
		released, unused = append(released, shuffled(unused)[:min(short, len(unused))]...), nil
	}
	kinds := [][]int64{released, unused, expired}
	if used >= manyRecords {
		kinds = [][]int64{released, expired, unused}
	}
	var all []int64
	for _, kind := range kinds {
		all = append(all, shuffled(kind)[:min(len(kind), limit)]...)
	}
	return all
}

func shuffled(s []int64) []int64 {
	rand.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
	return s
}

// acquire takes a worker, going by records at first. prepare returns the keeper
// that is to claim one, or nil to pass it over. While none is free, acquire waits
// for the mark of any holder that may be dead; once all have shown themselves alive
// it returns firn.ErrNoWorker.
func (c choice) acquire(ctx context.Context, records reserve.Records, prepare func(worker int64, from *reserve.Record) *keeper) (*keeper, error) {
	var watch reserve.Records // as they were when the wait began
	for {
		lower, upper := c.allowed.Halves()
		candidates := slices.Concat(
			c.free(lower, c.avoid, records, lowerTries),
			c.free(upper, c.avoid, records, upperTries),
			c.free(c.avoid.Intersect(c.allowed), workers.Set{}, records, lowerTries))
		var notYet error // for a silent holder's worker; another may be had sooner
		for _, w := range candidates {
			k := prepare(w, records[w])
			if k == nil {
				c.allowed = c.allowed.Without(w)
				continue
			}
			switch err := k.claim(ctx); {
			case kv.IsNotYet(err) && records[w] != nil && !records[w].Released:
				notYet = err
			case !errors.Is(err, reserve.ErrTaken):
				return k, err
			}
		}
		if notYet != nil {
			return nil, notYet
		}

		pause := kv.Jitter(20 * time.Millisecond)
		why := fmt.Errorf("%w: other processes took each one first", firn.ErrNoWorker)
		if len(candidates) == 0 {
			if watch == nil {
				watch = records
			}
			if pause, why = c.outlook(records, watch); pause == 0 {
				return nil, why
			}
			c.onWait(why)
		}
		err := kv.Sleep(ctx, pause)
		if err == nil {
			records, err = c.space.Records(ctx)
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("%w: %w", why, ctx.Err())
		}
		if err != nil {
			return nil, err
		}
	}
}

// pollInterval is how often to list the records while waiting for a change.
func pollInterval(records reserve.Records) time.Duration {
	return kv.Jitter(100*time.Millisecond + time.Duration(len(records))*time.Millisecond)
}

// outlook says why no worker is free, and how long to wait before looking
// again: zero if waiting is of no use. A holder whose record has changed since
// watch is alive.
func (c choice) outlook(records, watch reserve.Records) (time.Duration, error) {
	soonest, live, ours := int64(-1), int64(-1), 0
	for w, r := range records {
		if !c.allowed.Has(w) {
			continue
		}
		if !r.Released && r.Holder == c.writer.Holder {
			ours++
		}
		if !r.Released && r.RewrittenSince(watch[w]) {
			live = w
		} else if soonest < 0 || c.freeAt(r) < c.freeAt(records[soonest]) {
			soonest = w
		}
	}
	problem := fmt.Errorf("%w among %.80s in namespace %s", firn.ErrNoWorker, c.allowed, c.space.Name)
	if ours > 1 || ours == 1 && c.allowed.Len() == 1 {
		problem = fmt.Errorf("%w (this process holds %d: share one generator, and Close it when done)", problem, ours)
	}
	if soonest >= 0 {
		r := records[soonest]
		wait := time.Duration(c.freeAt(r) - c.now())
		reserved := fmt.Errorf("%w: worker %d, last written by %s, is reserved for another %s", problem, soonest, r.Holder, wait.Round(time.Millisecond))
		if wait <= c.patience {
			return max(min(wait, pollInterval(records)), time.Microsecond), reserved
		}
		if live < 0 && wait <= minPatience {
			return 0, reserved
		}
		if live < 0 {
			return 0, fmt.Errorf("%w; check this host's clock and that one's, or allow more workers", reserved)
		}
	}
	if live < 0 {
		return 0, problem
	}
	return 0, fmt.Errorf("%w: worker %d is held by %s, which is alive; stop a holder or allow more workers",
		problem, live, records[live].Holder)
}

// Extras takes up to n more workers, from the upper half of the allowed ones and
// with a horizon of seconds. It leaves an eighth of them free for processes that
// have none, and never takes one of held. A store's error shows in Stats.
func (c *Claimer) Extras(ctx context.Context, held []int64, n int) []*Holding {
	v := c.view.Load()
	records, err := v.Records(ctx)
	if err != nil {
		return nil
	}
	choice := c.choose(v.Space, v.allowed, request{})
	spare, now := v.allowed.Len()-v.allowed.Len()/8, c.now()
	for w, r := range records {
		if v.allowed.Has(w) && choice.freeAt(r) > now {
			spare--
		}
	}
	n = int(max(min(int64(n), spare), 0))
	_, upper := v.allowed.Halves()
	candidates := choice.free(upper, workers.Of(held...), records, n)
	candidates = candidates[:min(len(candidates), n)]

	extras := make([]*Holding, len(candidates))
	turns := make(chan struct{}, parallelClaims)
	var claims sync.WaitGroup
	for i, w := range candidates {
		turns <- struct{}{}
		claims.Go(func() {
			defer func() { <-turns }()
			k := c.newKeeper(v.NewGrant(c.writer, w, records[w]), upperHorizon, min(v.reserve, upperHorizon))
			if k.role = extraRole; ctx.Err() == nil && k.claim(ctx) == nil {
				extras[i] = c.newHolding(k)
			}
		})
	}
	claims.Wait()
	return slices.DeleteFunc(extras, func(h *Holding) bool { return h == nil })
}
