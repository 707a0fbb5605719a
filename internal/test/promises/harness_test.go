package promises

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/store/memstore"
)

const ms = time.Millisecond

type generator interface {
	firn.Generator
	NextContext(context.Context) (firn.ID, error)
	Stats() firn.Stats
	Err() error
	Close() error
}

var kinds = []string{"atomic", "cached"}

func newGenerator(ctx context.Context, kind string, cfg firn.Config) (generator, error) {
	if kind == "atomic" {
		return atomicnode.New(ctx, cfg)
	}
	return cachedgen.New(ctx, cfg)
}

func mustLayout(spec string) firn.Layout {
	l, err := firn.ParseLayout(spec)
	if err != nil {
		panic(err)
	}
	return l
}

// bubbleLayout adds an epoch before 2000, when a synctest bubble starts.
func bubbleLayout(spec string) firn.Layout { return mustLayout(spec + ",epoch=1999-01-01") }

// A world is a store, and every ID that has been issued from it.
type world struct {
	*testing.T
	kind  string
	store firn.Store
	// machine is where the next process starts.
	machine settings.Machine

	mu     sync.Mutex
	issued []firn.ID
	makers []making // in the simulation
}

// newWorld fails the test at its end if an ID has come twice.
func newWorld(t *testing.T, kind string) *world {
	w := &world{T: t, kind: kind, store: memstore.New()}
	t.Cleanup(func() { checkDistinct(t, w.issued) })
	return w
}

func checkDistinct(t *testing.T, ids []firn.ID) {
	slices.Sort(ids)
	for i, id := range ids {
		if id <= 0 || i > 0 && id == ids[i-1] {
			t.Fatalf("ID %d is a duplicate or not positive", id)
		}
	}
}

// inBubbles runs test once for each generator, on synthetic time.
func inBubbles(t *testing.T, test func(*world)) {
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { inBubble(t, kind, test) })
	}
}

func inBubble(t *testing.T, kind string, test func(*world)) {
	synctest.Test(t, func(t *testing.T) { test(newWorld(t, kind)) })
}

func (w *world) note(ids ...firn.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.issued = append(w.issued, ids...)
}

// A process is a generator with its own wall clock, log and link to the store.
type process struct {
	generator
	w      *world
	layout firn.Layout
	link   *faultstore.Store
	shift  atomic.Int64
	reads  atomic.Int64
	onRead atomic.Pointer[func()]
	log    logBuffer
}

type logBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

// try starts a process whose wall clock is shift ahead.
func (w *world) try(cfg firn.Config, shift time.Duration) (*process, error) {
	p := &process{w: w, link: faultstore.New(w.store, 1)}
	p.shift.Store(int64(shift))
	if cfg.Layout == (firn.Layout{}) {
		cfg.Layout = bubbleLayout("twitter")
	}
	if cfg.Store == nil {
		cfg.Store = p.link
	}
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.NewTextHandler(&p.log, nil))
	}
	cfg.Clock = func() time.Time {
		p.reads.Add(1)
		if f := p.onRead.Load(); f != nil {
			(*f)()
		}
		return p.wall()
	}
	gen, err := newGenerator(settings.On(w.Context(), w.machine), w.kind, cfg)
	if err != nil {
		return nil, err
	}
	p.generator, p.layout = gen, cfg.Layout
	w.Cleanup(func() { _ = gen.Close() })
	return p, nil
}

func (w *world) startAt(cfg firn.Config, shift time.Duration) *process {
	w.Helper()
	p, err := w.try(cfg, shift)
	if err != nil {
		w.Fatal(err)
	}
	return p
}

func (w *world) start(cfg firn.Config) *process {
	w.Helper()
	return w.startAt(cfg, 0)
}

// refused wants a start to fail with target, if not nil, and to say each of words.
func (w *world) refused(cfg firn.Config, shift time.Duration, target error, words ...string) {
	w.Helper()
	_, err := w.try(cfg, shift)
	w.wantError(err, target, words...)
}

func (w *world) wantError(err, target error, words ...string) {
	w.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		w.Fatalf("got %v, want %v %q", err, target, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			w.Errorf("%q does not say %q", err, word)
		}
	}
}

// rounds returns n, or a tenth under -short, which is for the race detector and other slow builds.
func rounds(n int) int {
	if testing.Short() {
		return (n + 9) / 10
	}
	return n
}

// timed returns how long f took.
func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

func (p *process) wall() time.Time      { return time.Now().Add(time.Duration(p.shift.Load())) }
func (p *process) step(d time.Duration) { p.shift.Add(int64(d)) }

// crash ends the process without a word to the store.
func (p *process) crash() {
	p.link.Set(faultstore.Down)
	_ = p.Close()
}

func (p *process) stop() {
	p.w.Helper()
	if err := p.Close(); err != nil {
		p.w.Fatal(err)
	}
}

func (p *process) next() firn.ID {
	p.w.Helper()
	id, err := p.Next()
	if err != nil {
		p.w.Fatal(err)
	}
	p.w.note(id)
	return id
}

func (p *process) nextParts() firn.Parts {
	p.w.Helper()
	return p.layout.Decode(p.next())
}

func (p *process) fill(n int) []firn.ID {
	p.w.Helper()
	ids := make([]firn.ID, n)
	if err := p.Fill(ids); err != nil {
		p.w.Fatal(err)
	}
	if !slices.IsSorted(ids) {
		p.w.Error("Fill does not ascend")
	}
	p.w.note(ids...)
	return ids
}

// fails wants Next, Fill and Err to agree on target.
func (p *process) fails(target error, words ...string) {
	p.w.Helper()
	id, err := p.Next()
	p.w.wantError(err, target, words...)
	ids := []firn.ID{1, 2}
	p.w.wantError(p.Fill(ids), target)
	p.w.wantError(p.Err(), target)
	if id != 0 || ids[0] != 0 || ids[1] != 0 {
		p.w.Errorf("failed calls gave %d and %v", id, ids)
	}
}

func (p *process) wantTime(want time.Time) {
	p.w.Helper()
	if got := p.nextParts().Time; got.Sub(want).Abs() > 2*ms {
		p.w.Errorf("the ID's time is %v, want %v", got, want)
	}
}

func (p *process) wantLog(text string) {
	p.w.Helper()
	synctest.Wait()
	if log := p.log.String(); !strings.Contains(log, text) {
		p.w.Errorf("the log does not say %q:\n%s", text, log)
	}
}
