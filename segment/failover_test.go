package segment_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/test/replicated"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

// A site is a replicated store with the tag "t", whose step is 10.
type site struct {
	t       *testing.T
	cluster *replicated.Cluster
}

func newSite(t *testing.T, guard replicated.Guard) site { return newSiteWith(t, guard, 1) }

func newSiteWith(t *testing.T, guard replicated.Guard, replicas int) site {
	s := site{t, replicated.NewWith(guard, replicas)}
	must(t, s.start().Create(t.Context(), segment.Tag{Name: "t", Step: 10}))
	return s
}

// A node is a process at a site.
type node struct {
	*segment.Set
	log *logBook
	cut *atomic.Bool // its reads fail
}

type cutPool struct {
	*replicated.Pool
	cut *atomic.Bool
}

func (p cutPool) Load(ctx context.Context, key string) ([]byte, error) {
	if p.cut.Load() {
		return nil, errors.New("cut off")
	}
	return p.Pool.Load(ctx, key)
}

func (s site) start() node { return s.startWith(segment.Config{MaxStep: 10}) }

func (s site) startWith(cfg segment.Config) node { return s.startOn(replicated.Next, cfg) }

func (s site) startOn(route replicated.Route, cfg segment.Config) node {
	n := node{log: new(logBook), cut: new(atomic.Bool)}
	cfg.Store, cfg.Logger = cutPool{s.cluster.Connect(route, 0), n.cut}, slog.New(n.log)
	n.Set = newSet(s.t, cfg)
	return n
}

// draw wants the next numbers of "t" from n.
func (s site) draw(n node, numbers ...int64) {
	s.t.Helper()
	wantNext(s.t, counter(s.t, n.Set, "t"), numbers...)
	synctest.Wait()
}

// lose fails over to a replica that lacks what writes wrote. It takes 100 ms and down.
func (s site) lose(down time.Duration, writes func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		s.cluster.FailOver(replicated.Failover{Lag: 100 * time.Millisecond, Down: down, Hang: true})
	}()
	synctest.Wait()
	writes()
	<-done
}

// newcomer starts a process that outwaits the grace, and wants its first number.
func (s site) newcomer(first int64) node {
	s.t.Helper()
	n := s.startWith(segment.Config{MaxStep: 10, MaxWait: time.Minute})
	s.draw(n, first)
	return n
}

// wantLost wants n to have counted lost writes, and to have logged that many errors.
func (s site) wantLost(n node, lost uint64, errs int) {
	s.t.Helper()
	if stats, logged := n.Stats(), n.log.at(slog.LevelError); len(stats) != 1 || stats[0].LostWrites != lost || len(logged) != errs {
		s.t.Errorf("got %+v and the errors %v; want %d lost writes and %d errors", stats, logged, lost, errs)
	}
}

func TestASlowPrimaryIsRepairedInTheGrace(t *testing.T) {
	const ms = time.Millisecond
	for _, calls := range []struct{ before, after time.Duration }{{0, 1100 * ms}, {0, 1900 * ms}, {1200 * ms, 2300 * ms}} {
		bubble(t, fmt.Sprint(calls.before, " then ", calls.after), func(t *testing.T) {
			s := newSite(t, replicated.Grace)
			pool := s.cluster.Connect(replicated.Next, 0)
			a := node{Set: newSet(t, segment.Config{Store: pool, MaxStep: 10, Logger: slog.New(new(logBook))})}
			s.cluster.Stop(false)
			s.draw(a, 1)
			pool.Slow(calls.before)
			time.Sleep(5 * time.Second)
			pool.Slow(calls.after)
			s.cluster.FailOver(replicated.Failover{})
			s.newcomer(11)
			pool.Slow(0)
		})
	}
}

func TestALostReservationIsPutBack(t *testing.T) {
	for _, down := range []time.Duration{0, 30 * time.Second} {
		bubble(t, fmt.Sprint("the promotion takes ", down), func(t *testing.T) {
			s := newSite(t, replicated.Grace)
			a := s.start()
			s.lose(down, func() { s.draw(a, 1) })
			s.newcomer(11)
			s.wantLost(a, 1, 0)
			if said := a.log.saying("puts it back"); len(said) != 1 || said[0].first != 1 || said[0].last != 10 {
				t.Errorf("the log says %v; want the numbers 1 to 10, once", said)
			}
		})
	}
	bubble(t, "Close comes before the next look", func(t *testing.T) {
		s := newSite(t, replicated.Grace)
		a := s.start()
		s.lose(0, func() { s.draw(a, 1) })
		must(t, a.Close())
		s.newcomer(11)
	})
	bubble(t, "the first record of a day", func(t *testing.T) {
		s := newSite(t, replicated.Grace)
		a := s.start()
		must(t, a.SetFormat(t.Context(), "t", byDay, ""))
		s.lose(0, func() { wantText(t, openDated(t, a.Set), "20000101000001") })
		b := s.startWith(segment.Config{MaxWait: time.Minute})
		wantText(t, openDated(t, b.Set), "20000101000011")
		s.wantLost(a, 1, 0)
		s.draw(a, 1) // the tag's own counter shares the entry
		s.wantLost(a, 1, 0)
	})
	bubble(t, "the first record of a tag", func(t *testing.T) {
		s := site{t, replicated.New(replicated.Grace)}
		a := s.start()
		s.lose(0, func() {
			must(t, a.Create(t.Context(), segment.Tag{Name: "t", Step: 10, Increment: 2, Offset: 2}))
			s.draw(a, 2)
		})
		time.Sleep(kv.WatchEvery)
		s.draw(s.newcomer(22), 24)
	})
	bubble(t, "the repair is lost too", func(t *testing.T) {
		s := newSite(t, replicated.Grace)
		a := s.start()
		s.lose(30*time.Second, func() { s.draw(a, 1) })
		s.cluster.FailOver(replicated.Failover{Lag: 9 * time.Second})
		s.newcomer(11)
	})
	bubble(t, "another's repair covers it, and is lost once that one has left", func(t *testing.T) {
		s := newSite(t, replicated.Grace)
		a, b := s.start(), s.start()
		s.lose(30*time.Second, func() { s.draw(a, 1); s.draw(b, 11); a.cut.Store(true) })
		s.lose(0, func() { time.Sleep(time.Millisecond); b.cut.Store(true); a.cut.Store(false) })
		s.newcomer(11)
	})
	bubble(t, "nothing is given back from a repaired record", func(t *testing.T) {
		s := newSite(t, replicated.Grace)
		a, b := s.start(), s.start()
		s.lose(0, func() { s.draw(a, 1); s.draw(b, 11) })
		must(t, b.Close())
		must(t, a.Close())
		s.newcomer(21)
	})
	bubble(t, "a lost give-back is no overlap", func(t *testing.T) {
		s := newSite(t, replicated.Grace)
		before, a := s.start(), s.start()
		s.draw(before, 1)
		time.Sleep(2 * kv.WatchFor) // so that its Close need not stay
		s.lose(0, func() { must(t, before.Close()); s.draw(a, 2) })
		s.newcomer(12)
		s.draw(a, 3)
		s.wantLost(a, 1, 0)
	})
}

func TestAnOverlapIsReported(t *testing.T) {
	// overlap has a hold 1 to 10, and miss the grace after the store has lost that.
	overlap := func(t *testing.T) (site, node) {
		s := newSite(t, replicated.Grace)
		a := s.start()
		s.lose(0, func() { s.draw(a, 1); a.cut.Store(true) })
		return s, a
	}
	bubble(t, "by both holders, who drop those numbers", func(t *testing.T) {
		s, a := overlap(t)
		b := s.newcomer(1)
		a.cut.Store(false)
		time.Sleep(kv.WatchFor)
		s.lose(0, func() {}) // b has lost nothing, so it looks only when it fetches, closes or sees a failover
		time.Sleep(kv.Grace + kv.WatchEvery)
		for _, n := range []node{a, b} {
			s.wantLost(n, 1, 1)
			if said := n.log.saying("reserved the same numbers"); len(said) != 1 || said[0].first != 1 || said[0].last != 10 {
				t.Errorf("the log says %v; want the numbers 1 to 10, once", said)
			}
			if got, err := counter(t, n.Set, "t").Next(); got <= 10 || err != nil {
				t.Errorf("Next() = %d, %v; want a number above the overlap", got, err)
			}
		}
	})
	bubble(t, "after the record has forgotten the rival's range", func(t *testing.T) {
		s := newSite(t, replicated.Grace)
		a := s.start()
		s.draw(a, 1)
		s.draw(a, 2)
		s.lose(0, func() { s.draw(a, 3); a.cut.Store(true) }) // fetches 11 to 19
		busy := segment.Config{Reserve: -1, MaxWait: time.Minute}
		rivals := []node{s.startWith(busy), s.startWith(busy)}
		for n := range int64(100) {
			s.draw(rivals[n%2], 11+n)
		}
		a.cut.Store(false)
		time.Sleep(kv.WatchFor)
		s.wantLost(a, 1, 1)
		if !a.log.names(number{tag: "t", n: 11}) || !a.log.names(number{tag: "t", n: 19}) {
			t.Errorf("the log says %v; want the numbers 11 to 19", a.log.at(slog.LevelWarn))
		}
		s.draw(a, 111)
	})
}

func TestACounterSaysThatItWaits(t *testing.T) {
	for guard, cause := range map[replicated.Guard]string{replicated.Grace: "grace", replicated.Wait: "node1", replicated.Slots: "node1"} {
		start := func(t *testing.T) (site, node) {
			s := newSite(t, guard)
			a := s.start()
			s.draw(a, 1)
			if guard != replicated.Grace {
				s.cluster.Stop(true)
			} else {
				s.lose(0, func() {})
			}
			return s, a
		}
		bubble(t, "for "+cause+" under "+string(guard), func(t *testing.T) {
			s, a := start(t)
			s.draw(a, 2, 3, 4, 5, 6, 7, 8, 9, 10)
			c := counter(t, a.Set, "t")
			_, err := c.Next()
			wantError(t, err, firn.ErrStoreUnavailable, cause)
			time.Sleep(kv.ReplicaPatience)
			if n, err := c.Next(); n <= 10 || err != nil {
				t.Errorf("Next() = %d, %v after the wait", n, err)
			}
			if said := a.log.at(slog.LevelWarn); len(said) != 1+len(a.log.saying("without a replica")) || len(a.log.saying("waits")) != 1 || c.Stats().StoreErrors != 0 {
				t.Errorf("got %+v and the log %v; want one line about the wait, and no store error", c.Stats(), said)
			}
			s.wantLost(a, 0, 0)
		})
		bubble(t, "a raise for "+cause+" under "+string(guard), func(t *testing.T) {
			s, a := start(t)
			must(t, a.Create(t.Context(), segment.Tag{Name: "u"}))
			brief, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			wantError(t, a.Raise(brief, "t", 100), firn.ErrStoreUnavailable, cause)
			wantError(t, a.Raise(t.Context(), "t", 99), segment.ErrInvalid, "up to 100")
			must(t, a.Raise(t.Context(), "t", 200))
			s.draw(s.start(), 200)
		})
	}
}

// Others may hold far more of a flushed tag than the first to notice.
func TestAnOldTagIsNotRecreated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &swappableStore{memstore.New()}
		cfg := segment.Config{Store: watchedStore{store}, Reserve: -1}
		set := newSet(t, cfg, segment.Tag{Name: "t"})
		time.Sleep(time.Hour)
		c := counter(t, set, "t")
		wantNext(t, c, 1)
		synctest.Wait()
		store.Store = memstore.New()
		_, err := c.Next()
		wantError(t, err, segment.ErrUnknownTag, "gone")
		time.Sleep(kv.WatchFor)
		if tags, _ := set.List(t.Context()); len(tags) != 0 || c.Stats().LostWrites != 1 {
			t.Errorf("got the tags %v and %+v; want none, and one lost write", tags, c.Stats())
		}
	})
}

func TestARecordWithoutReceiptsIsNoLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const key = "default/tags/name/t"
		s := newSite(t, replicated.Grace)
		a, pool := s.start(), s.cluster.Connect(replicated.Next, 0)
		s.draw(a, 1)
		old, err := pool.Load(t.Context(), key)
		must(t, err)
		var fields map[string]any
		must(t, json.Unmarshal(old, &fields))
		delete(fields, "history") // as an older firn reserves
		fields["next"] = 21
		value, err := json.Marshal(fields)
		must(t, err)
		_, err = pool.CompareAndSwap(t.Context(), key, old, value)
		must(t, err)
		time.Sleep(kv.WatchEvery * 2)
		s.newcomer(21)
		time.Sleep(kv.WatchFor)
		s.wantLost(a, 0, 0)
	})
}
