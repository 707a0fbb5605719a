package segment_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/test/replicated"
	"github.com/firn-id/firn/segment"
)

var seeingGuards = []replicated.Guard{replicated.Slots, replicated.Hosts, replicated.Wait}

// job starts a process without buffers, which waits up to patience for a number.
func (s site) job(route replicated.Route, patience time.Duration) node {
	return s.startOn(route, segment.Config{Reserve: -1, MaxWait: patience})
}

// wantWait wants a number to be held back for the first replica, and closes the job.
func (s site) wantWait(n node) {
	s.t.Helper()
	got, err := counter(s.t, n.Set, "t").Next()
	if got != 0 {
		s.t.Fatalf("handed out %d, which the replica lacks", got)
	}
	wantError(s.t, err, firn.ErrStoreUnavailable, "node1")
	must(s.t, n.Close())
}

// wantNumber returns how long a job took to get one.
func (s site) wantNumber(n node) time.Duration {
	s.t.Helper()
	began := time.Now()
	_, err := counter(s.t, n.Set, "t").Next()
	must(s.t, err)
	return time.Since(began)
}

func TestNoNumberGoesOutThatAReplicaLacks(t *testing.T) {
	const almost = kv.ReplicaPatience - time.Second
	blip := func(s site, lasts time.Duration) {
		s.cluster.Stop(true)
		n := s.job(replicated.Next, lasts)
		_, _ = counter(s.t, n.Set, "t").Next()
		must(s.t, n.Close())
		s.cluster.Mend()
	}
	for name, before := range map[string]func(site){
		"though the other has it":        func(s site) { s.wantNumber(s.job(replicated.Next, time.Second)) },
		"cut off before firn has looked": func(site) {},
		"back from a write-off":          func(s site) { blip(s, time.Minute) },
		"long after a blip":              func(s site) { blip(s, 10*time.Second); time.Sleep(time.Hour) },
		"just after a blip":              func(s site) { blip(s, 10*time.Second) },
	} {
		for _, guard := range seeingGuards {
			for _, away := range []bool{false, true} {
				bubble(t, fmt.Sprint(name, ", ", guard, ", away ", away), func(t *testing.T) {
					s := newSiteWith(t, guard, 2)
					before(s)
					s.cluster.Stop(away)
					s.wantWait(s.job(replicated.Next, almost))
				})
			}
		}
	}
}

func TestNoReplicaIsWrittenOffOnAnOldPrimary(t *testing.T) {
	for _, guard := range seeingGuards {
		bubble(t, string(guard), func(t *testing.T) {
			s := newSite(t, guard)
			behind := s.job(replicated.Old, time.Minute)
			s.draw(behind, 1)
			go s.cluster.FailOver(replicated.Failover{Linger: 5 * time.Minute})
			time.Sleep(time.Second)
			s.newcomer(2)
			if n, err := counter(t, behind.Set, "t").Next(); err == nil && n <= 11 {
				t.Errorf("the old primary has handed out %d", n)
			} else if guard == replicated.Wait {
				wantError(t, err, firn.ErrStoreUnavailable, "Sentinels")
			} else {
				must(t, err)
			}
			time.Sleep(5 * time.Minute)
		})
	}
}

func TestADeadReplicaHoldsUpRangesOnce(t *testing.T) {
	for _, guard := range seeingGuards {
		for _, away := range []bool{false, true} {
			bubble(t, fmt.Sprint(guard, ", away ", away), func(t *testing.T) {
				s := newSite(t, guard)
				s.cluster.Stop(away)
				n := s.job(replicated.Next, time.Minute)
				if took := s.wantNumber(n); took < kv.ReplicaPatience || took > kv.ReplicaPatience+2*time.Second {
					t.Errorf("the first number took %v", took)
				}
				s.draw(n, 2) // the wait has used up none
				for range 20 {
					time.Sleep(time.Minute)
					next := s.job(replicated.Next, time.Minute)
					if took, began := s.wantNumber(next), time.Now(); took > 0 || next.Close() != nil || time.Since(began) > 0 {
						t.Fatalf("a later job waited for %v, and stayed for %v", took, time.Since(began))
					}
				}
				if len(n.log.saying("without a replica")) != 1 {
					t.Errorf("the log says %v; want the write-off, once", n.log.at(slog.LevelInfo))
				}
			})
		}
	}
}

func TestJobsThatLeaveSoonGetPastADeadReplica(t *testing.T) {
	for _, guard := range seeingGuards {
		bubble(t, string(guard), func(t *testing.T) {
			s := newSite(t, guard)
			s.cluster.Stop(true)
			for range 2 {
				time.Sleep(time.Minute)
				n := s.job(replicated.Next, 2*time.Second)
				_, _ = counter(t, n.Set, "t").Next()
				must(t, n.Close())
			}
			time.Sleep(time.Minute)
			s.wantNumber(s.job(replicated.Next, 2*time.Second))
		})
	}
}

func TestASteadyLagCostsItsTimeAndNoNumbers(t *testing.T) {
	for _, guard := range seeingGuards {
		for _, lag := range []time.Duration{3 * time.Second, 20 * time.Second} {
			bubble(t, fmt.Sprint(guard, lag), func(t *testing.T) {
				s := newSite(t, guard)
				s.cluster.Delay(lag)
				n := s.job(replicated.Next, time.Minute)
				for want := range int64(10) {
					began := time.Now()
					s.draw(n, want+1)
					if took := time.Since(began); took < lag || took > lag+time.Second && lag < 5*time.Second || took > 2*lag+2*time.Second {
						t.Fatalf("number %d took %v", want+1, took)
					}
				}
				if said := n.log.saying("without a replica"); len(said) > 0 {
					t.Errorf("a replica that keeps up is written off: %v", said)
				}
			})
		}
	}
}

func TestAProcessThatRunsOutlastsAnyLag(t *testing.T) {
	for _, guard := range []replicated.Guard{replicated.Grace, replicated.Slots, replicated.Hosts} {
		bubble(t, string(guard), func(t *testing.T) {
			s := newSite(t, guard)
			a := s.startOn(replicated.Old, segment.Config{MaxStep: 10, MaxWait: time.Minute})
			f := replicated.Failover{Lag: 5 * time.Minute, Linger: 5 * time.Minute}
			if guard == replicated.Grace {
				f.Linger = kv.Linger
			}
			go s.cluster.FailOver(f)
			synctest.Wait()
			s.draw(a, 1)
			time.Sleep(f.Lag)
			synctest.Wait() // for the promotion, which is due at the same instant
			s.newcomer(11)
			s.wantLost(a, 1, 0)
			time.Sleep(f.Linger)
		})
	}
}

func TestCloseStaysWhereNothingCanConfirm(t *testing.T) {
	closeTakes := func(n node) (time.Duration, error) {
		began := time.Now()
		err := n.Close()
		return time.Since(began), err
	}
	bubble(t, "and repairs meanwhile", func(t *testing.T) {
		s := newSite(t, replicated.Grace)
		a := s.job(replicated.Old, time.Second)
		go s.cluster.FailOver(replicated.Failover{Lag: 10 * time.Second, Linger: kv.Linger})
		synctest.Wait()
		s.draw(a, 1, 2, 3)
		must(t, a.Close())
		s.newcomer(4)
		if said := a.log.saying("staying until"); len(said) != 1 {
			t.Errorf("the log says %v; want the wait, once", a.log.at(slog.LevelInfo))
		}
	})
	bubble(t, "until the rereads are done, though the new primary has no replica", func(t *testing.T) {
		cluster := replicated.New(replicated.Grace)
		c := newCrowd(t, lone{cluster.Connect(replicated.Next, 0)}, 1)
		site{t, cluster}.lose(0, func() { wantNext(t, c.open().counters[0], 1) })
		c.set(0, only(func(c call) bool { return !probes(c) }, hang))
		wantError(t, c.Close(), kv.ErrMayRepeat, `1 to 1 of tag "0"`)
	})
	bubble(t, "only for what is young and was drawn from", func(t *testing.T) {
		s := newSite(t, replicated.Grace)
		young, old, idle := s.start(), s.start(), s.start()
		s.draw(old, 1)
		time.Sleep(time.Minute)
		s.draw(old, 2, 3, 4) // which fetches the next range
		counter(t, idle.Set, "t")
		synctest.Wait()
		s.draw(young, 31)
		for n, want := range map[*node]time.Duration{&old: 0, &idle: 0} {
			if took, err := closeTakes(*n); took != want || err != nil {
				t.Errorf("Close took %v, and gave %v", took, err)
			}
		}
		if took, err := closeTakes(young); took < kv.WatchFor || took > kv.WatchFor+kv.WatchEvery || err != nil {
			t.Errorf("Close took %v, and gave %v", took, err)
		}
	})
	for guard, stays := range map[replicated.Guard]bool{replicated.Grace: true, replicated.Slots: false, replicated.Wait: false} {
		bubble(t, "a primary that hangs, under "+string(guard), func(t *testing.T) {
			s := newSite(t, guard)
			a := s.startWith(segment.Config{Reserve: -1})
			s.draw(a, 1)
			time.Sleep(time.Minute)
			s.draw(a, 2, 3)
			go s.cluster.FailOver(replicated.Failover{Down: time.Minute, Hang: true})
			synctest.Wait()
			switch took, err := closeTakes(a); {
			case stays:
				wantError(t, err, kv.ErrMayRepeat, `2 to 3 of tag "t"`)
				if took > 22*time.Second || !a.log.names(number{tag: "t", n: 3}) {
					t.Errorf("Close took %v, and the log says %v", took, a.log.at(slog.LevelWarn))
				}
			case err != nil || took > 2*time.Second:
				t.Errorf("with confirmed numbers, Close took %v and gave %v", took, err)
			}
			time.Sleep(time.Minute)
		})
	}
}

func TestIdleCountersCostOneProbe(t *testing.T) {
	tags := 20_000
	if testing.Short() {
		tags /= 10
	}
	for guard, want := range map[replicated.Guard]int{replicated.Grace: 30, replicated.Slots: 0} {
		bubble(t, string(guard), func(t *testing.T) {
			c := newCrowd(t, replicated.New(guard).Connect(replicated.Next, 0), tags).open()
			c.set(0, nil)
			time.Sleep(kv.WatchFor + kv.WatchEvery + time.Millisecond)
			if calls, _, _, _ := c.counts(); calls > 8 {
				t.Errorf("young counters cost %d calls in 17 s", calls)
			}
			c.set(0, nil)
			time.Sleep(time.Minute)
			if calls, _, _, _ := c.counts(); calls != want {
				t.Errorf("old counters cost %d calls a minute; want %d", calls, want)
			}
		})
	}
}

// A store of somebody else's keeps the grace, and answers no probe.
func TestWithoutAProbeTheRowsAreWatched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, replicated.Grace)
		spy := &spyStore{Store: mute{s.cluster.Connect(replicated.Old, 0)}}
		a := newSet(t, segment.Config{Store: watchedStore{spy}, MaxStep: 10})
		go s.cluster.FailOver(replicated.Failover{Lag: 10 * time.Second, Linger: kv.Linger})
		synctest.Wait()
		wantNext(t, counter(t, a, "t"), 1)
		time.Sleep(10 * time.Second)
		s.newcomer(11)
		time.Sleep(2 * kv.WatchFor)
		calls := spy.calls.Load()
		if time.Sleep(time.Minute); spy.calls.Load() != calls {
			t.Errorf("%d calls while nothing is young", spy.calls.Load()-calls)
		}
	})
}

// lone shows no replica after a failover.
type lone struct{ firn.Store }

func (l lone) Load(ctx context.Context, key string) ([]byte, error) {
	value, err := l.Store.Load(ctx, key)
	if key == names.AboutKey && bytes.Contains(value, []byte(`"history":"1/`)) {
		return []byte(`{"history":"1"}`), nil
	}
	return value, err
}

type mute struct{ firn.Store }

func (m mute) Load(ctx context.Context, key string) ([]byte, error) {
	if key == names.AboutKey {
		return nil, nil
	}
	return m.Store.Load(ctx, key)
}

// A wrapper has only the three methods of firn.Store.
type wrapper struct{ firn.Store }

func TestAWrapperKeepsClaimsAndTheWatch(t *testing.T) {
	bubble(t, "a range waits", func(t *testing.T) {
		s := newSite(t, replicated.Slots)
		s.cluster.Stop(true)
		_, err := counter(t, newSet(t, segment.Config{Store: wrapper{s.cluster.Connect(replicated.Next, 0)}}), "t").Next()
		wantError(t, err, firn.ErrStoreUnavailable, "node1")
	})
	bubble(t, "a lost one is put back", func(t *testing.T) {
		s := newSite(t, replicated.Grace)
		a := newSet(t, segment.Config{Store: wrapper{s.cluster.Connect(replicated.Next, 0)}, MaxStep: 10})
		s.lose(0, func() { wantNext(t, counter(t, a, "t"), 1) })
		s.newcomer(11)
	})
}
