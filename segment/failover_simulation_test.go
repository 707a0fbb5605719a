package segment_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/internal/test/replicated"
	"github.com/firn-id/firn/segment"
)

// A failoverRun has hosts that draw from an old tag, a new tag and dated numbers about
// midnight, and exit or are killed now and then, while their store fails over up to twice.
type failoverRun struct {
	cluster *replicated.Cluster
	guard   replicated.Guard
	outside bool          // the failovers break the terms of the promise
	clock   time.Duration // added to the time, to put midnight into the run
	over    chan struct{}
	running sync.WaitGroup

	mu        sync.Mutex
	failovers []failover
	lives     []*life
	problem   error
}

// A failover's replica has been behind from began on.
type failover struct {
	replicated.Failover
	began, promoted time.Time
}

// A life is one process.
type life struct {
	log          *logBook
	route        replicated.Route
	drawn        []drawing
	lost         uint64
	began, ended time.Time
	exited       bool // before the end of the run
	killed       bool
	warned       bool // Close said that numbers may repeat
}

type number struct {
	tag, day string
	n        int64
}

type drawing struct {
	number
	at time.Time
}

func upTo(r *rand.Rand, seconds float64) time.Duration {
	return time.Duration(r.Float64() * seconds * float64(time.Second))
}

func (f *failoverRun) fail(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.problem = cmp.Or(f.problem, err)
}

func (f *failoverRun) run(t *testing.T, r *rand.Rand, failovers int) {
	f.cluster, f.over, f.clock = replicated.NewWith(f.guard, 1+r.IntN(2)), make(chan struct{}), -upTo(r, 20)
	operator := newSet(t, segment.Config{Store: f.cluster.Connect(replicated.Next, 0)}, segment.Tag{Name: "old", Step: 3, Increment: 2})
	must(t, operator.SetFormat(t.Context(), "old", byDay, ""))
	var behind time.Time // since when the replica has been, if it is already
	seen := f.guard != replicated.Grace
	switch prelude := r.IntN(8); {
	case prelude == 0 && seen && f.guard != replicated.Wait: // cut off before firn first looks
		f.cluster.Stop(true)
		behind = time.Now()
	case prelude == 1 && seen: // once it is away, nobody can see how much of its lag it had made up
		f.cluster.Delay(upTo(r, 12))
		behind = time.Now()
	}
	for range 2 + r.IntN(3) {
		r := split(r)
		f.running.Go(func() {
			for f.live(t, r) {
			}
		})
	}

	time.Sleep(upTo(r, 8))
	if seen && behind.IsZero() && r.IntN(3) == 0 { // a blip, which may outlast firn's patience
		f.cluster.Stop(r.IntN(2) == 0)
		time.Sleep(upTo(r, 50))
		f.cluster.Mend()
		time.Sleep(upTo(r, []float64{2, 40}[r.IntN(2)]))
	}
	for range failovers {
		next := failover{Failover: f.guard.Inside(r), began: cmp.Or(behind, time.Now())}
		if f.outside {
			next.Lag, next.Linger = upTo(r, 40), upTo(r, 25)
		} else if r.IntN(8) == 0 {
			next.Lag = upTo(r, 300)
		}
		next.promoted, behind = time.Now().Add(next.Lag), time.Time{}
		f.failovers = append(f.failovers, next)
		f.cluster.FailOver(next.Failover)
		time.Sleep(upTo(r, 14))
	}
	time.Sleep(16 * time.Second)
	close(f.over)
	f.running.Wait()
}

// A mortalPool fails for good once its process is killed.
type mortalPool struct {
	*faultstore.Store
	firn.StoreClaimer
}

// live runs one process, and reports whether the run goes on.
func (f *failoverRun) live(t *testing.T, r *rand.Rand) bool {
	l := &life{log: new(logBook), began: time.Now()}
	if r.IntN(5) == 0 {
		l.route = replicated.Cut
	}
	pool := f.cluster.Connect(l.route, r.Uint64())
	if r.IntN(4) == 0 {
		pool.Hanging()
	}
	link := faultstore.New(pool, 0)
	set := newSet(t, segment.Config{
		Store:   mortalPool{link, pool},
		MaxStep: []int64{2, 8, 40}[r.IntN(3)],
		Reserve: []time.Duration{-1, time.Second, 0}[r.IntN(3)],
		Clock:   func() time.Time { return time.Now().Add(f.clock) },
		Logger:  slog.New(l.log),
	})
	lifetime := time.After(upTo(r, []float64{10, 60, 2000}[r.IntN(3)]))
	what, pause := r.IntN(3), []float64{3, 8, 40}[r.IntN(3)]
	for running := true; running; {
		if r.IntN(8) == 0 {
			what = r.IntN(3)
		}
		row := []int64{1, 1, 5}[r.IntN(3)]
		if what != 1 { // the others have an increment
			row = 1
		}
		switch n, err := drawOne(t.Context(), set, what, row); {
		case err == nil:
			for range row {
				l.drawn = append(l.drawn, drawing{n, time.Now()})
				n.n++
			}
		case !errors.Is(err, firn.ErrStoreUnavailable) && !errors.Is(err, segment.ErrUnknownTag):
			f.fail(err)
		}
		select {
		case <-time.After(upTo(r, pause)):
		case <-lifetime:
			running, l.exited = false, true
		case <-f.over:
			running = false
		}
	}

	if l.killed = l.exited && r.IntN(3) == 0; l.killed {
		link.Set(faultstore.Down)
	}
	f.running.Go(func() { // its successor does not wait for it
		l.ended = time.Now()
		if l.warned = errors.Is(set.Close(), kv.ErrMayRepeat); !l.killed {
			l.ended = time.Now()
		}
		for _, st := range set.Stats() {
			l.lost += st.LostWrites
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.lives = append(f.lives, l)
	})
	return l.exited
}

// exempt returns from when on the promise does not cover what a process drew, or zero if it
// covers all. It goes by what happened, not by what firn made of it.
func (f *failoverRun) exempt(l *life) time.Time {
	const noticed = 9 * time.Second // from when a process can find the new primary until it has
	for i, fo := range f.failovers {
		// The replica is written off from here on, until the process learns of its promotion.
		from, until := fo.began.Add(kv.ReplicaPatience), fo.promoted.Add(min(fo.Down+noticed, fo.Linger))
		repairs := !l.exited
		switch {
		case f.guard == replicated.Wait:
			until, repairs = fo.promoted.Add(min(noticed, fo.Linger)), false
		case f.guard == replicated.Grace && !l.killed && fo.Lag <= 10*time.Second:
			continue
		case f.guard == replicated.Grace:
			from, until = fo.began, fo.promoted.Add(max(fo.Linger, fo.Down))
		case l.route == replicated.Cut:
			// It cannot repair if this failover cuts it off, or the next one does before it has noticed.
			repaired := fo.promoted.Add(max(fo.Linger, fo.Down) + noticed)
			cuts := func(next failover) bool { return next.Linger > kv.Linger && next.began.Before(repaired) }
			until, repairs = fo.promoted.Add(fo.Linger), repairs && !slices.ContainsFunc(f.failovers[i:], cuts)
		}
		if !repairs && !until.Before(from) && !l.began.After(until) && !l.ended.Before(from) {
			return from
		}
	}
	return time.Time{}
}

// drawOne returns the first of so many numbers in a row.
func drawOne(ctx context.Context, set *segment.Set, what int, row int64) (number, error) {
	if what == 2 {
		d, err := set.Dated(ctx, "old")
		if err != nil {
			return number{}, err
		}
		text, err := d.Next()
		if err != nil {
			return number{}, err
		}
		n, err := strconv.ParseInt(text[8:], 10, 64)
		return number{"old", text[:8], n}, err
	}
	tag := []string{"old", "new"}[what]
	c, err := set.Counter(ctx, tag)
	if errors.Is(err, segment.ErrUnknownTag) { // as a program that creates its tags when it starts
		_ = set.Ensure(ctx, segment.Tag{Name: tag, Step: 3})
		c, err = set.Counter(ctx, tag)
	}
	if err != nil {
		return number{}, err
	}
	if row > 1 {
		first, _, err := c.Take(ctx, row)
		return number{tag, "", first}, err
	}
	n, err := c.Next()
	return number{tag, "", n}, err
}

// A tally sums up runs.
type tally struct{ seeds, drawn, lost, exempt, repeated int }

// judge adds the run to sum, and returns the first broken promise.
func (f *failoverRun) judge(sum *tally) error {
	sum.seeds++
	drawnBy, drawnAt := map[number]*life{}, map[number]time.Time{}
	// On SQL, only a process that the promise does not cover can have made an overlap.
	calm := f.guard != replicated.Wait && !f.outside && !slices.ContainsFunc(f.lives, func(l *life) bool { return l.warned || !f.exempt(l).IsZero() })
	for _, l := range f.lives {
		sum.drawn, sum.lost = sum.drawn+len(l.drawn), sum.lost+int(l.lost)
		switch alarms := l.log.at(slog.LevelError); {
		case len(f.failovers) == 0 && l.lost > 0:
			return errors.New("a store that lost nothing was reported")
		case len(alarms) > 0 && calm:
			return fmt.Errorf("a false alarm: %v", alarms[0])
		case len(alarms) > 0 && l.lost == 0 && !l.warned:
			return fmt.Errorf("%v was not counted", alarms[0])
		}
		exempt := f.exempt(l)
		for _, d := range l.drawn {
			if f.outside && l.exited || !f.outside && !exempt.IsZero() && !d.at.Before(exempt) || l.warned && !l.killed && l.log.names(d.number) {
				sum.exempt++
				continue
			}
			other, at := drawnBy[d.number], drawnAt[d.number]
			if drawnBy[d.number], drawnAt[d.number] = l, d.at; other == nil {
				continue
			}
			if sum.repeated++; !f.outside || other == l {
				return fmt.Errorf("%v %w, at %s and %s, in %v:\n%v\n%v", d.number, errRepeated, d.at.Format(instant), at.Format(instant), f.failovers, l, other)
			}
			if !l.log.names(d.number) && !other.log.names(d.number) {
				return fmt.Errorf("%v came twice, and no error names it: %v, %v", d.number, l.log.at(slog.LevelWarn), other.log.at(slog.LevelWarn))
			}
		}
	}
	return f.problem
}

const instant = "15:04:05.000000"

func (f failover) String() string {
	return fmt.Sprintf("%+v from %s", f.Failover, f.began.Format(instant))
}

func (l *life) String() string {
	return fmt.Sprintf("from %s to %s, route %d, killed %v: %v", l.began.Format(time.TimeOnly), l.ended.Format(time.TimeOnly), l.route, l.killed, l.log.at(slog.LevelWarn))
}

// A seed does not fix the order of goroutines within one instant, so one that failed may
// need -count to fail again.
func TestFailoverSimulation(t *testing.T) {
	seeds := startSeeds(t) / 2
	for _, c := range []struct {
		guard   replicated.Guard
		outside bool
	}{{replicated.Grace, false}, {replicated.Slots, false}, {replicated.Hosts, false}, {replicated.Wait, false}, {replicated.Grace, true}} {
		t.Run(map[bool]string{false: string(c.guard), true: "outside the promise"}[c.outside], func(t *testing.T) {
			t.Parallel()
			var sum tally
			for seed := range seeds {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						f := failoverRun{guard: c.guard, outside: c.outside}
						f.run(t, rand.New(rand.NewPCG(uint64(seed), 1)), min(seed%8, 1+seed%2))
						must(t, f.judge(&sum))
					})
				})
			}
			t.Logf("%+v", sum)
			if n := sum.seeds; n >= 50 && (sum.drawn-sum.exempt < 20*n || c.guard != replicated.Wait && sum.lost < n/4 || c.outside && sum.repeated < n/50) {
				t.Error("too little happened to prove anything")
			}
		})
	}
}
