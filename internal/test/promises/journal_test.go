package promises

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/store/filestore"
	"github.com/firn-id/firn/store/memstore"
)

func journalConfig(w *world) (firn.Config, *faultstore.Store) {
	link := faultstore.New(w.store, 1)
	return firn.Config{Layout: slowLayout, MaxWorkers: 1, Store: link, Journal: filepath.Join(w.TempDir(), "journal")}, link
}

func TestAJournalStartsWithoutTheStore(t *testing.T) {
	for name, outage := range outages {
		t.Run(name, func(t *testing.T) {
			inBubbles(t, func(w *world) {
				cfg, link := journalConfig(w)
				link.Set(outage)
				w.refused(cfg, 0, firn.ErrStoreUnavailable, "journal")
				link.Set(faultstore.Faults{})
				p := w.start(cfg)
				worker := p.nextParts().Worker

				link.Set(outage)
				for range 3 {
					p.fill(15_000)
					p.stop()
					p = w.startAt(cfg, -500*ms)
					p.wantLog("started from the journal")
				}
				p.fill(15_000)
				w.refused(cfg, 0, firn.ErrStoreUnavailable, "alive")
				time.Sleep(time.Minute)
				p.fails(firn.ErrStoreUnavailable)

				link.Set(faultstore.Faults{})
				time.Sleep(11 * time.Second)
				if got := p.nextParts().Worker; got != worker || p.Stats().LostWrites > 0 {
					w.Errorf("went on with worker %d, not %d: %+v", got, worker, p.Stats())
				}
				p.stop()
				link.Set(outage)
				time.Sleep(10 * time.Minute)
				w.refused(cfg, 0, firn.ErrStoreUnavailable, "no reservation")
			})
		})
	}
}

func TestACallerDoesNotSpinAtTheEndOfAJournalsGrant(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg, link := journalConfig(w)
		w.start(cfg).stop()
		link.Set(faultstore.Down)
		p := w.start(cfg)
		time.Sleep(p.Stats().ReserveLeft - time.Second)
		p.next()
		time.Sleep(time.Second)
		// A caller that spins would stop the bubble's time, and so hang the test.
		ctx, stop := context.WithCancel(w.Context())
		defer stop()
		limit := p.reads.Load() + 2000
		p.onRead.Store(new(func() {
			if p.reads.Load() > limit {
				stop()
			}
		}))
		if _, err := p.NextContext(ctx); ctx.Err() != nil || !errors.Is(err, firn.ErrStoreUnavailable) {
			w.Errorf("after %d readings of the clock: %v", p.reads.Load()-limit+2000, err)
		}
	})
}

func TestTwoProcessesOnOneJournal(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg, link := journalConfig(w)
		a, b := w.start(cfg), w.start(cfg)
		if a.nextParts().Worker == b.nextParts().Worker {
			w.Fatal("both hold one worker")
		}
		b.stop()
		// With a fast clock a successor takes a's entry for a dead one's.
		link.Set(faultstore.Down)
		cfg.Workers = fmt.Sprint(a.Stats().Workers[0])
		c := w.startAt(cfg, 3500*ms)
		for range 50 {
			c.fill(1600)
			ids := make([]firn.ID, 1600)
			if a.Err() == nil && a.Fill(ids) == nil {
				w.note(ids...)
			}
			time.Sleep(100 * ms)
		}
		if a.Stats().WorkersLost != 1 {
			w.Errorf("%+v", a.Stats())
		}
	})
}

func TestAJournalYieldsToAStranger(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg, _ := journalConfig(w)
		cfg.Workers = "0-1"
		w.start(cfg).stop()
		time.Sleep(2 * time.Minute)
		w.start(firn.Config{Layout: cfg.Layout, Workers: "0"}).fill(1000)
		if p := w.start(cfg); p.layout.Decode(p.fill(1000)[0]).Worker != 1 {
			w.Error("went on with a worker that a stranger holds")
		}
	})
}

func TestABadJournalIsRefused(t *testing.T) {
	inBubble(t, "cached", func(w *world) {
		file := filepath.Join(w.TempDir(), "file")
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			w.Fatal(err)
		}
		w.refused(firn.Config{Journal: file}, 0, nil, "journal", file)
	})
}

func TestAJournalMendsAStoreThatCameBackEmpty(t *testing.T) {
	inBubbles(t, func(w *world) {
		store := newReplaceable(w)
		cfg, link := journalConfig(w)
		w.start(cfg).stop()
		link.Set(faultstore.Down)
		p := w.start(cfg)
		time.Sleep(time.Second)
		store.replace(memstore.New())
		link.Set(faultstore.Faults{})
		time.Sleep(2 * time.Second)
		w.start(firn.Config{Layout: cfg.Layout, MustExist: true})
		if s := p.Stats(); s.LostWrites != 1 {
			w.Errorf("%+v", s)
		}
	})
}

func TestSwitchGoesOnThroughTheJournal(t *testing.T) {
	inBubbles(t, func(w *world) {
		p := w.start(firn.Config{Workers: "7", OnRollback: firn.Switch, Journal: w.TempDir()})
		p.next()
		p.step(-5 * ms)
		p.next()
	})
}

func TestAJournalEntryFarAheadIsPassedOver(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg := firn.Config{Journal: w.TempDir()}
		p := w.startAt(cfg, 50*time.Second)
		p.next()
		p.stop()
		if took := timed(func() { w.start(cfg).next() }); took > 0 {
			w.Errorf("waited %v, though the store has free workers", took)
		}
	})
}

// breakJournal puts a file where the journal's directory was, until the result is called.
func breakJournal(w *world, dir string) (mend func()) {
	if err := errors.Join(os.Rename(dir, dir+".away"), os.WriteFile(dir, nil, 0o600)); err != nil {
		w.Fatal(err)
	}
	return func() {
		if err := errors.Join(os.Remove(dir), os.Rename(dir+".away", dir)); err != nil {
			w.Fatal(err)
		}
	}
}

func TestIDsGoOnWithoutAJournalThatFails(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg, link := journalConfig(w)
		p := w.start(cfg)
		known := p.nextParts().Worker
		mend := breakJournal(w, cfg.Journal)
		for range 200 {
			if took := timed(func() { p.next() }); took > 0 {
				w.Fatalf("a call waited for %v", took)
			}
			time.Sleep(50 * ms)
		}
		p.wantLog("the journal " + cfg.Journal)
		if log := p.log.String(); p.nextParts().Worker == known || strings.Contains(log, "the store is") || strings.Contains(log, "store unavailable") {
			w.Errorf("it kept worker %d, or blames the store:\n%s", known, log)
		}

		// A successor may take the entry again, and must find its grant untouched.
		mend()
		link.Set(faultstore.Down)
		w.start(cfg).fill(10_000)
		p.fill(10_000)
	})
}

func TestAFixedWorkerWaitsForItsJournalAndSaysSo(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg, _ := journalConfig(w)
		cfg.Workers = "3"
		p := w.start(cfg)
		mend := breakJournal(w, cfg.Journal)
		time.Sleep(4 * time.Second)
		p.fails(firn.ErrStoreUnavailable, "the journal "+cfg.Journal)
		if s := p.Stats(); s.ReserveLeft != 0 || s.LastStoreError != nil {
			w.Errorf("%+v", s)
		}
		mend()
		p.next()
	})
}

func TestAFullPoolGoesBackToItsJournal(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg, _ := journalConfig(w)
		cfg.Workers = "0-1"
		p := w.start(cfg)
		w.start(firn.Config{Layout: cfg.Layout, Workers: cfg.Workers})
		mend := breakJournal(w, cfg.Journal)
		time.Sleep(4 * time.Second)
		mend()
		p.next()
	})
}

func TestStartsThatShareAnExpiredEntryBothSucceed(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg, _ := journalConfig(w)
		w.start(cfg).stop()
		time.Sleep(time.Hour)
		cfg.Store = hooked{w.store, func() { time.Sleep(20 * ms) }}
		ctx, cancel := context.WithTimeout(w.Context(), 3*time.Second)
		defer cancel()
		cfg.Logger = quiet
		var both sync.WaitGroup
		for range 2 {
			time.Sleep(10 * ms)
			both.Go(func() {
				gen, err := newGenerator(ctx, w.kind, cfg)
				if err != nil {
					w.Error(err)
					return
				}
				if time.Sleep(5 * time.Second); gen.Stats().WorkersLost > 0 || gen.Stats().StoreCalls > 12 {
					w.Errorf("%+v", gen.Stats())
				}
				_ = gen.Close() // tested elsewhere
			})
		}
		both.Wait()
	})
}

func TestAWrongClockInAnOutageDoesNotSpoilTheJournal(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg, link := journalConfig(w)
		cfg.Workers, cfg.MaxSkew = "3", -1
		p := w.start(cfg)
		p.next()
		link.Set(faultstore.Down)
		p.step(24 * time.Hour)
		time.Sleep(2 * time.Second)
		mend := breakJournal(w, cfg.Journal) // a kill leaves the entry as it is
		p.crash()
		mend()
		link.Set(faultstore.Faults{})
		time.Sleep(2 * time.Minute)
		w.start(cfg).wantTime(time.Now())
	})
}

func TestAnEntryThatAnEarlierReleaseLeftFarAheadIsHarmless(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg, _ := journalConfig(w)
		cfg.Workers = "3"
		w.start(cfg).stop()
		local, err := filestore.Open(cfg.Journal)
		if err != nil {
			w.Fatal(err)
		}
		const key = "default/journal/workers/3"
		old, _ := local.Load(w.Context(), key)
		aDayAhead := (366 * 24 * time.Hour).Milliseconds() << 4
		ahead := regexp.MustCompile(`"v":1,"mark":"\d+"`).ReplaceAll(old, fmt.Appendf(nil, `"v":1,"mark":"%d"`, aDayAhead))
		if ok, err := local.CompareAndSwap(w.Context(), key, old, ahead); !ok || bytes.Equal(old, ahead) {
			w.Fatal(err, string(old))
		}
		time.Sleep(2 * time.Minute)
		w.start(cfg).wantTime(time.Now())
	})
}

func TestAStartThatCannotEnterTheJournalGivesItsWorkerBack(t *testing.T) {
	inBubbles(t, func(w *world) {
		cfg, _ := journalConfig(w)
		cfg.Store = hooked{w.store, sync.OnceFunc(func() { w.Cleanup(breakJournal(w, cfg.Journal)) })}
		w.refused(cfg, 0, nil, "journal")
		w.wantStates("[free]")
	})
}

// A hooked store calls a function before each write of a worker's record.
type hooked struct {
	firn.Store
	hook func()
}

func (s hooked) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	if strings.Contains(key, "/workers/") {
		s.hook()
	}
	return s.Store.CompareAndSwap(ctx, key, old, new)
}
