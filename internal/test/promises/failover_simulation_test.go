package promises

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/internal/test/lenders"
	"github.com/firn-id/firn/internal/test/replicated"
	"github.com/firn-id/firn/store/memstore"
)

// A fleet's callers use most of each tick, so two holders of a worker collide at once.
const fleetTick = 500 * ms

var fleetLayout = bubbleLayout("time=35,worker=3,seq=2,tick=500ms")

// TestFailovers runs hosts, some with journals, whose processes start, stop, stall and
// are killed while their store fails over once or twice within promise 6.
// In every fourth run they borrow the store, and keep changing between two lenders.
func TestFailovers(t *testing.T) {
	total := eachSeed(t, func(w *world, seed uint64, total *tally) {
		f := newFleet(w, seed, total)
		f.lent = seed%4 == 0
		f.journals, f.stalls, f.cfg.MaxWorkers = true, true, pick(f.rng, 1, 4)
		f.run(f.guard.Inside)
		first := map[firn.ID]*member{}
		for _, m := range f.members {
			for _, id := range m.issued {
				if other := first[id]; other != nil {
					w.Fatalf("%+v came twice; %s\n%s\n%s", fleetLayout.Decode(id), f.story, m.log.String(), other.log.String())
				}
				first[id] = m
			}
			w.note(m.issued...)
			// A claim that no replica confirmed, and a journal's grant, may look used and not be.
			if len(m.spans(overlapLine)) > 0 && f.guard != replicated.Wait && !f.journalled {
				w.Errorf("an overlap was reported where there was none:\n%s", m.log.String())
			}
		}
	})
	total.want(t, "IDs", "extras", "lost a renewal", "shows no other holder", "waiting for the store to take claims",
		"started from the journal", "lost a worker")
}

// TestOverlapsAreReported loses more than promise 6 allows. Each ID that two processes
// have issued, and both are still running, must lie in a span that the log gives.
func TestOverlapsAreReported(t *testing.T) {
	total := eachSeed(t, func(w *world, seed uint64, total *tally) {
		f := newFleet(w, seed, total)
		f.cfg.MaxWorkers, f.guarded = 1, seed%4 < 2
		f.run(func(rng *rand.Rand) replicated.Failover {
			return replicated.Failover{Lag: pick(rng, 5*time.Second, 40*time.Second, 90*time.Second), Linger: pick(rng, 0, 25*time.Second)}
		})
		var spans [][2]firn.ID
		for _, m := range f.members {
			found := m.spans(overlapLine)
			if spans = append(spans, found...); len(found) > 0 && m.lostWrites == 0 {
				w.Errorf("an overlap was logged and not counted:\n%s", m.log.String())
			}
		}
		first := map[firn.ID]*member{}
		for _, m := range slices.DeleteFunc(f.members, func(m *member) bool { return !m.survived }) {
			for _, id := range m.issued {
				other := first[id]
				if first[id] = m; other == nil {
					continue
				}
				total.add("duplicates", 1)
				if !slices.ContainsFunc(spans, func(s [2]firn.ID) bool { return s[0] <= id && id <= s[1] }) {
					w.Fatalf("%+v came twice, and no log says so:\n%s\n%s", fleetLayout.Decode(id), m.log.String(), other.log.String())
				}
			}
		}
	})
	total.want(t, "duplicates", overlapLine)
}

const overlapLine = "two processes have held one worker"

var fleetEvents = []string{
	overlapLine, "lost a renewal", "shows no other holder", "waiting for the store to take claims", "started from the journal", "lost a worker",
}

// A fleet is hosts on a store that fails over.
type fleet struct {
	w     *world
	total *tally
	rng   *rand.Rand
	cfg   firn.Config

	guard            replicated.Guard
	cluster          *replicated.Cluster
	guarded          bool // the processes know that the store offers claims
	lent             bool // they reach it through lenders
	journals, stalls bool // may be drawn
	journalled       bool // some host has a journal

	story    string
	trouble  time.Time     // when the replica first lags
	promoted time.Time     // and when it is promoted
	over     chan struct{} // closed when no process is to start or stop any more
	ended    chan struct{}

	mu      sync.Mutex
	members []*member
}

func newFleet(w *world, seed uint64, total *tally) *fleet {
	rng := rand.New(rand.NewPCG(seed, 6))
	f := &fleet{w: w, total: total, rng: rng, guarded: true, over: make(chan struct{}), ended: make(chan struct{})}
	f.guard = pick(rng, replicated.Grace, replicated.Slots, replicated.Hosts, replicated.Wait)
	f.cluster = replicated.NewWith(f.guard, 1+rng.IntN(2))
	f.cfg = firn.Config{
		Layout: fleetLayout, Workers: pick(rng, "0", "0-1", "0-1", "0-3"), MaxWait: fleetTick,
		Reserve: pick(rng, 0, 0, 2*time.Second, 20*time.Second, 30*time.Second),
	}
	f.trouble = time.Now().Add(pick(rng, 0, 3*time.Second, 12*time.Second, 25*time.Second))
	return f
}

func (f *fleet) run(draw func(*rand.Rand) replicated.Failover) {
	failovers := []replicated.Failover{draw(f.rng), draw(f.rng)}[:1+f.rng.IntN(2)]
	f.promoted = f.trouble.Add(failovers[0].Lag)
	var hosts sync.WaitGroup
	for i := range 2 + f.rng.Uint64N(3) {
		rng, host := rand.New(rand.NewPCG(f.rng.Uint64(), 0)), settings.Machine{Host: fmt.Sprint("host-", i)}
		var journal firn.Store
		if f.journals && rng.IntN(4) == 0 {
			journal, f.journalled = memstore.New(), true
		}
		hosts.Go(func() {
			for f.sleep(f.over, time.Duration(rng.Int64N(int64(3*time.Second)))) {
				f.live(rng, host, journal)
			}
		})
	}
	time.Sleep(time.Until(f.trouble))
	for _, failover := range failovers {
		f.story += fmt.Sprintf("%s at %s: %+v; ", f.guard, time.Now().Format(time.TimeOnly), failover)
		f.cluster.FailOver(failover)
		time.Sleep(pick(f.rng, 0, 3*time.Second, 12*time.Second))
	}
	time.Sleep(pick(f.rng, 15*time.Second, 45*time.Second))
	close(f.over)
	time.Sleep(5 * time.Second)
	close(f.ended)
	hosts.Wait()
	time.Sleep(time.Second) // a give-back that hangs outlasts Close
}

// sleep returns false, early, once end is closed.
func (f *fleet) sleep(end <-chan struct{}, d time.Duration) bool {
	select {
	case <-end:
		return false
	case <-time.After(d):
		return true
	}
}

// A member is one process of a fleet.
type member struct {
	cfg        firn.Config
	log        logBuffer
	issued     []firn.ID
	lostWrites uint64
	survived   bool
}

// live runs one process from its start to its end.
func (f *fleet) live(rng *rand.Rand, host settings.Machine, journal firn.Store) {
	pool := f.cluster.Connect(replicated.Any, rng.Uint64())
	if f.stalls && rng.IntN(4) == 0 {
		pool.Hanging()
	}
	var store firn.Store = pool
	if f.lent {
		store = lenders.Fickle(pool, f.cluster.Connect(replicated.Any, rng.Uint64()), rng.Uint64())
	}
	link, disk := &stalling{Store: faultstore.New(store, 0), Pool: pool}, faultstore.New(journal, 0)
	m := &member{cfg: f.cfg}
	m.cfg.Store, m.cfg.Logger = link, slog.New(slog.NewTextHandler(&m.log, nil))
	if !f.guarded {
		m.cfg.Store, m.cfg.MaxSkew = link.Store, -1
	}
	if journal != nil {
		m.cfg.Journal, host.OpenDir = "journal", func(string) (firn.Store, error) { return disk, nil }
	}
	// Under a grace, whoever loses a write has to reach the new primary in time.
	from := time.Now().Add(pick(rng, ms, 5*time.Second, 20*time.Second))
	if f.stalls && rng.IntN(2) == 0 && (f.guard == replicated.Wait || from.Before(f.trouble)) {
		link.from, link.until = from, f.promoted.Add(pick(rng, ms, ms, time.Second, time.Minute))
	}

	starting, cancel := context.WithTimeout(settings.On(f.w.Context(), host), pick(rng, 200*ms, 200*ms, 200*ms, 200*ms, 11*time.Second))
	gen, err := newGenerator(starting, pick(rng, kinds...), m.cfg)
	cancel()
	if err == nil {
		m.survived = f.draw(rng, m, gen)
		if !m.survived && rng.IntN(3) == 0 { // a kill
			link.Set(faultstore.Down)
			disk.Set(faultstore.Down)
		}
		_ = gen.Close() // it fails with the store
		m.lostWrites = gen.Stats().LostWrites
	}
	link.drain()
	if strings.Contains(m.log.String(), cloneLine) {
		f.w.Errorf("a clone was reported where there was none:\n%s", m.log.String())
	}
	for _, event := range fleetEvents {
		f.total.add(event, uint64(strings.Count(m.log.String(), event)))
	}
	f.total.add("IDs", uint64(len(m.issued)))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.members = append(f.members, m)
}

// draw takes IDs for a process's life, and reports whether that lasted to the end.
func (f *fleet) draw(rng *rand.Rand, m *member, gen generator) bool {
	end, size := time.Now().Add(pick(rng, 0, 2*time.Second, 9*time.Second, 40*time.Second, time.Hour)), pick(rng, 3, 3, 3, 7)
	for {
		if ids := make([]firn.ID, size); gen.Fill(ids) == nil {
			m.issued = append(m.issued, ids...)
		}
		f.total.add("extras", uint64(max(len(gen.Stats().Workers)-1, 0)))
		if !time.Now().Before(end) {
			return false
		}
		if !f.sleep(f.ended, fleetTick) {
			return true
		}
	}
}

var spanAttrs = regexp.MustCompile(`span.first_id=(\d+) span.last_id=(\d+)`)

// spans returns the IDs to search, from the lines of the log that say text.
func (m *member) spans(text string) (spans [][2]firn.ID) {
	for line := range strings.Lines(m.log.String()) {
		if found := spanAttrs.FindStringSubmatch(line); found != nil && strings.Contains(line, text) {
			first, _ := strconv.ParseInt(found[1], 10, 64)
			last, _ := strconv.ParseInt(found[2], 10, 64)
			spans = append(spans, [2]firn.ID{firn.ID(first), firn.ID(last)})
		}
	}
	return spans
}

// A stalling link holds up a process's swaps for a while, and then sends them, as a
// process does that was paused just before.
type stalling struct {
	*faultstore.Store
	Pool        *replicated.Pool
	from, until time.Time
	stalled     atomic.Int32
}

// drain waits for the stalled swaps, which outlast Close.
func (s *stalling) drain() {
	for s.stalled.Load() > 0 {
		time.Sleep(max(time.Until(s.until), ms))
	}
}

func (s *stalling) Now(ctx context.Context) (time.Time, error) { return s.Pool.Now(ctx) }

func (s *stalling) WithClaim(ctx context.Context, term time.Duration) context.Context {
	return s.Pool.WithClaim(ctx, term)
}

func (s *stalling) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	if now := time.Now(); now.After(s.from) && now.Before(s.until) {
		s.stalled.Add(1)
		defer s.stalled.Add(-1)
		time.Sleep(time.Until(s.until))
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
	}
	return s.Store.CompareAndSwap(ctx, key, old, new)
}
