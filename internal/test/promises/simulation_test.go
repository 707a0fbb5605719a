package promises

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/store/memstore"
)

var seeds = flag.Int("seeds", 1000, "how many seeds each simulation runs; a tenth of that under -short")

// TestSimulation runs hosts that share one store and few workers through clock
// steps, pauses, kills, and faults of the store and of their journals, and checks
// promises 1 to 4 on every ID. A seed fixes the settings and each actor's choices, but not the order of
// goroutines within one instant, so a failing seed may need -count to fail again.
func TestSimulation(t *testing.T) {
	eachSeed(t, simulate).want(t, append([]string{
		"IDs", "sharded IDs", "ordered quiet calls", "calls by the coarse clock", "extras",
		"workers lost", "store errors", "steps back", "steps forward", "crashes", "pauses", "waits", "makers named",
	}, journalEvents...)...)
}

// eachSeed runs a simulation in a bubble for each seed, and returns what they counted.
func eachSeed(t *testing.T, run func(w *world, seed uint64, total *tally)) *tally {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // the heap is small, and collecting it took a quarter of the time
	total := new(tally)
	t.Run("seed", func(t *testing.T) {
		for seed := range uint64(rounds(*seeds)) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				total.add("seeds", 1)
				inBubble(t, "", func(w *world) { run(w, seed, total) })
			})
		}
	})
	t.Logf("%v", total.counts)
	return total
}

// want fails a simulation that never came to one of the events.
func (t *tally) want(test *testing.T, events ...string) {
	for _, event := range events {
		if t.counts[event] == 0 && t.counts["seeds"] >= 100 { // fewer need not see everything
			test.Errorf("the simulation saw no %s", event)
		}
	}
}

type tally struct {
	mu     sync.Mutex
	counts map[string]uint64
}

func (t *tally) add(event string, n uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]uint64{}
	}
	t.counts[event] += n
}

func pick[T comparable](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func simulate(w *world, seed uint64, total *tally) {
	rng := rand.New(rand.NewPCG(seed, 0))
	cfg := firn.Config{
		Layout: bubbleLayout(pick(rng, "time=41,worker=1,seq=4", "time=41,worker=2,seq=3", "time=41,worker=4,seq=2",
			"time=41,seq=3,worker=3", "time=39,a=1,seq=5,b=1,tick=10ms", "time=41,worker=3,seq=8", "time=35,worker=3,seq=7,tick=200ms",
			"time=41,worker=3,seq=4,shard=7,caller=shard", "time=41,seq=3,worker=2,shard=2,caller=shard",
			"time=39,a=1,seq=5,b=1,shard=1,caller=shard,tick=10ms")),
		MaxLead: pick(rng, 5*ms, 40*ms, 200*ms), MaxAge: pick(rng, 10*ms, 50*ms), MaxWait: pick(rng, 20*ms, 300*ms),
		Reserve: pick(rng, 100*ms, 300*ms, time.Second), MaxSkew: pick(rng, -1, -1, 500*ms),
	}
	rushed := seed%40 == 0 // few, since it takes 40,000 calls to start the coarse clock
	if rushed {
		cfg.Layout = bubbleLayout([]string{"time=41,worker=3,seq=11", "time=41,worker=3,seq=11,shard=5,caller=shard"}[seed/40%2])
	}
	end := time.Now().Add(3 * time.Second)
	var hosts sync.WaitGroup
	var journal firn.Store
	var name string
	for i := range 2 + rng.Uint64N(3) {
		if i == 0 || rng.IntN(3) > 0 { // otherwise it is a second process on the same host
			name, journal = fmt.Sprint("host-", i), pick[firn.Store](rng, nil, memstore.New())
		}
		h := &host{w: w, total: total, cfg: cfg, name: name, journal: journal, rushed: rushed && i == 0, rng: rand.New(rand.NewPCG(seed, i+1)), link: faultstore.New(w.store, seed<<8|i)}
		hosts.Go(func() {
			for time.Now().Before(end) && !w.Failed() {
				h.live(end)
			}
			h.link.Wait()
		})
	}
	hosts.Wait()
	w.checkMakers(total)
	total.add("IDs", uint64(len(w.issued)))
}

// A host runs one process after another, and plays tricks on each.
type host struct {
	w     *world
	total *tally
	cfg   firn.Config
	rng   *rand.Rand
	link  *faultstore.Store

	name    string
	journal firn.Store        // nil for none
	disk    *faultstore.Store // the present process's way to it

	rushed bool         // its callers are at times fast enough for the coarse clock
	reads  atomic.Int64 // of the wall clock

	mu          sync.Mutex
	shift       time.Duration // of the wall clock
	least, most time.Duration // the shifts that the process has lived under
	stepped     time.Time
	stepsBack   int
	pausedUntil time.Time
	highest     firn.ID // of the calls that have returned
	calls       int     // of Next, in the millisecond callsAt
	callsAt     int64
	agedOut     time.Time // when on the generator's clock no block can be left
}

// gate holds up any goroutine of a paused process that touches the outside
// world, and then returns the wall clock.
func (h *host) gate() time.Time {
	h.reads.Add(1)
	for {
		h.mu.Lock()
		left, shift := time.Until(h.pausedUntil), h.shift
		h.mu.Unlock()
		if left <= 0 {
			return time.Now().Add(shift)
		}
		time.Sleep(left)
	}
}

type gatedStore struct {
	firn.Store
	h *host
}

func (s gatedStore) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	s.h.gate()
	defer s.h.gate()
	return s.Store.CompareAndSwap(ctx, key, old, new)
}

func (h *host) someFaults() faultstore.Faults {
	return pick(h.rng, faultstore.Faults{}, faultstore.Faults{}, faultstore.Down, faultstore.Faults{Hang: 0.1},
		faultstore.Faults{Fail: 0.1, LoseReply: 0.2, LateWrite: 0.2, Slow: 0.3, MaxDelay: 30 * ms},
		faultstore.Faults{LateWrite: 0.5, MaxDelay: 500 * ms}, faultstore.Faults{LoseReply: 0.5})
}

// live runs one process from its start to its end.
func (h *host) live(end time.Time) {
	rng := h.rng
	h.mu.Lock()
	h.shift = pick(rng, 0, 0, h.shift, 30*ms, -300*ms, 2*time.Second, -2*time.Second)
	h.least, h.most, h.stepsBack, h.highest, h.agedOut = h.shift, h.shift, 0, 0, time.Time{}
	h.mu.Unlock()
	kind := pick(rng, "atomic", "cached", "cached")
	h.cfg.Store, h.cfg.Clock, h.cfg.OnRollback = gatedStore{h.link, h}, h.gate, pick(rng, policies...)
	h.link.Set(h.someFaults())

	h.disk = faultstore.New(h.journal, rng.Uint64())
	defer h.disk.Wait()
	if h.cfg.Journal = ""; h.journal != nil {
		h.cfg.Journal = "journal"
		h.disk.Set(pick(rng, faultstore.Faults{}, faultstore.Faults{}, h.someFaults()))
	}
	h.cfg.Logger = slog.New(logTally{h.total})
	machine := settings.Machine{Host: h.name, OpenDir: func(string) (firn.Store, error) { return gatedStore{h.disk, h}, nil }}
	if rng.IntN(3) == 0 { // as a pod that keeps its disk
		machine.Host = fmt.Sprint(h.name, "-", rng.Uint32())
	}

	starting, cancel := context.WithTimeout(settings.On(h.w.Context(), machine), 500*ms)
	gen, err := newGenerator(starting, kind, h.cfg)
	cancel()
	if err != nil {
		h.checkError(err)
		time.Sleep(10 * ms)
		return
	}
	var callers sync.WaitGroup
	for range 2 {
		c := &caller{host: h, hostname: machine.Host, gen: gen, rng: rand.New(rand.NewPCG(rng.Uint64(), 0)), spec: layout.Of(h.cfg.Layout)}
		callers.Go(c.run)
	}
	for i := rng.IntN(12); i >= 0 && time.Now().Before(end); i-- {
		time.Sleep(time.Duration(rng.Int64N(int64(300 * ms))))
		h.trick()
		h.total.add("extras", uint64(max(len(gen.Stats().Workers)-1, 0)))
	}

	if rng.IntN(2) == 0 { // a kill: nothing of Close reaches the store or the journal
		h.link.Set(faultstore.Down)
		h.disk.Set(faultstore.Down)
		h.total.add("crashes", 1)
	}
	s := gen.Stats()
	_ = gen.Close() // it fails with the store
	callers.Wait()
	time.Sleep(h.cfg.MaxWait) // a give-back that a pause held up must not outlive the process
	if s.LostWrites > 0 {
		h.w.Errorf("%d lost writes were reported of a store that lost none", s.LostWrites)
	}
	for event, n := range map[string]uint64{
		"workers lost": s.WorkersLost, "store errors": s.StoreErrors, "steps back": s.StepsBack, "steps forward": s.StepsForward, "waits": s.Waits,
	} {
		h.total.add(event, n)
	}
}

func (h *host) trick() {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch h.rng.IntN(6) {
	case 0, 1:
		step := pick(h.rng, -ms, -5*ms, -16*ms, -150*ms, -2600*ms, -time.Hour, 3*ms, 150*ms, 2600*ms, -h.shift)
		h.shift, h.stepped = h.shift+step, time.Now()
		h.least, h.most = min(h.least, h.shift), max(h.most, h.shift)
		if step < 0 {
			h.stepsBack++
		}
	case 2:
		h.pausedUntil = time.Now().Add(pick(h.rng, 20*ms, 400*ms, 1500*ms))
		h.total.add("pauses", 1)
	case 3, 4:
		h.link.Set(h.someFaults())
	case 5:
		h.disk.Set(pick(h.rng, faultstore.Faults{}, h.someFaults()))
	}
}

// A logTally counts the lines that tell of a journal's rarer paths.
type logTally struct{ total *tally }

func (logTally) Enabled(context.Context, slog.Level) bool { return true }
func (l logTally) WithAttrs([]slog.Attr) slog.Handler     { return l }
func (l logTally) WithGroup(string) slog.Handler          { return l }

func (l logTally) Handle(_ context.Context, line slog.Record) error {
	for _, event := range journalEvents {
		if strings.Contains(line.Message, event) {
			l.total.add(event, 1)
		}
	}
	return nil
}

var journalEvents = []string{"started from the journal", "moving to a worker that it does not know", "going on without the journal"}

// checkError holds an error to promise 2: it names its cause.
func (h *host) checkError(err error) {
	causes := []error{firn.ErrClosed, firn.ErrBusy, firn.ErrNoWorker, firn.ErrStoreUnavailable, firn.ErrClockRollback, firn.ErrClockSkew}
	if !slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) }) {
		h.w.Errorf("an error without a known cause: %v", err)
	}
}

// boundsLocked returns the earliest and the latest that the generator's clock can
// read, worked out from the tricks alone.
func (h *host) boundsLocked() (earliest, latest time.Time) {
	least, most := h.least, h.most
	if seen := h.stepped.Add(3 * ms); h.cfg.MaxSkew < 0 && time.Now().After(seen) && time.Now().After(h.pausedUntil.Add(3*ms)) {
		least = h.shift // every step forward is followed
		if h.cfg.OnRollback == firn.Switch {
			most = h.shift
		}
	}
	return time.Now().Add(least), time.Now().Add(most)
}
