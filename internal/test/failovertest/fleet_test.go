package failovertest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/testserver"
)

// A fleet is the processes on one store, and what they have drawn.
type fleet struct {
	t       *testing.T
	role    role
	ctx     context.Context // its end tells the processes to close and exit
	cancel  context.CancelFunc
	running sync.WaitGroup
	late    bool // it took longer than is promised to recover

	mu       sync.Mutex
	spawned  []*process
	drawer   map[string]*process // by line of output
	repeats  map[sort]int
	examples []string
	notes    []string
}

type process struct {
	name   string
	cmd    *exec.Cmd
	input  io.WriteCloser
	log    bytes.Buffer
	ready  chan struct{} // closed once it waits for begin, or has ended
	ended  chan struct{}
	counts map[sort]int // under the fleet's mu

	prints  sort // of the firn command, whose lines do not say
	mayFail atomic.Bool
}

func newFleet(t *testing.T, r role) *fleet {
	f := &fleet{t: t, role: r, drawer: map[string]*process{}, repeats: map[sort]int{}}
	f.ctx, f.cancel = context.WithCancel(t.Context())
	t.Cleanup(f.stop)
	return f
}

func (f *fleet) note(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.notes = append(f.notes, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (f *fleet) spawn(name string, r role) (*process, error) {
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.CommandContext(f.ctx, os.Args[0])}
	p.cmd.Env = append(os.Environ(), roleEnv+"="+string(encoded), "GOMAXPROCS=2")
	p.cmd.Cancel = func() error {
		_ = testserver.Resume(p.cmd.Process) // fails only if it has ended
		return p.input.Close()
	}
	if p.input, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return p, f.start(name, p)
}

// next starts "firn next --tag". Whatever it prints counts, however it ends.
func (f *fleet) next(firn servetest.Binary, s sort, count int) *process {
	cmd := firn.Command("next", "--store", f.role.URL, "--tag", tag, "--count", fmt.Sprint(count), fmt.Sprint("--dated=", s == dated))
	p := &process{cmd: exec.CommandContext(f.ctx, cmd.Path, cmd.Args[1:]...), prints: s}
	p.cmd.Env = cmd.Env
	p.mayFail.Store(true)
	must(f.t, f.start("firn next", p))
	return p
}

func (f *fleet) start(name string, p *process) error {
	p.ready, p.ended, p.counts = make(chan struct{}), make(chan struct{}), map[sort]int{}
	p.cmd.Stderr, p.cmd.WaitDelay = &p.log, patience
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := p.cmd.Start(); err != nil {
		return err
	}
	p.name = fmt.Sprint(name, " ", p.cmd.Process.Pid)
	f.mu.Lock()
	f.spawned = append(f.spawned, p)
	f.mu.Unlock()
	f.running.Go(func() {
		defer close(p.ended)
		lines := bufio.NewScanner(out)
		if p.prints == "" {
			lines.Scan()
		}
		close(p.ready)
		for lines.Scan() {
			if p.prints == "" {
				f.collect(p, lines.Text())
			} else {
				f.collect(p, fmt.Sprint(p.prints, " ", tag, " ", lines.Text()))
			}
		}
		if err := p.cmd.Wait(); !p.cmd.ProcessState.Success() && !p.mayFail.Load() {
			f.t.Errorf("%s: %v\n%s", p.name, err, &p.log)
		}
	})
	return nil
}

func (f *fleet) collect(p *process, line string) {
	name, _, _ := strings.Cut(line, " ")
	f.mu.Lock()
	defer f.mu.Unlock()
	p.counts[sort(name)]++
	if first := f.drawer[line]; first != nil {
		if f.repeats[sort(name)]++; f.repeats[sort(name)] <= 3 {
			f.examples = append(f.examples, fmt.Sprintf("%s %s: from %s, and now from %s", time.Now().Format("15:04:05.000"), line, first.name, p.name))
		}
	}
	f.drawer[line] = p
}

func (f *fleet) repeatedEverySort() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.repeats) == len(sorts)
}

// A crew is processes that draw every sort until the fleet stops.
type crew []*process

// hire returns a crew that has connected, and waits for begin.
func (f *fleet) hire(name string, size int) crew { return f.hireAs(name, size, f.role) }

func (f *fleet) hireAs(name string, size int, r role) (c crew) {
	for range size {
		p, err := f.spawn(name, r)
		must(f.t, err)
		c = append(c, p)
	}
	for _, p := range c {
		<-p.ready
	}
	return c
}

func (c crew) begin() {
	for _, p := range c {
		fmt.Fprintln(p.input)
	}
}

// rest makes a crew that has begun draw nothing, until the next begin.
func (c crew) rest() { c.begin() }

// dismiss makes a crew close and exit.
func (c crew) dismiss() {
	for _, p := range c {
		p.input.Close()
	}
}

func (c crew) kill(t *testing.T) {
	for _, p := range c {
		p.mayFail.Store(true)
	}
	c.signal(t, (*os.Process).Kill)
}

func (c crew) ended() bool {
	for _, p := range c {
		select {
		case <-p.ended:
		default:
			return false
		}
	}
	return true
}

func (c crew) signal(t *testing.T, send func(*os.Process) error) {
	for _, p := range c {
		must(t, send(p.cmd.Process))
	}
}

// visit runs one short process after another until the fleet stops.
func (f *fleet) visit(sorts []sort) {
	r := f.role
	r.Sorts, r.Once = sorts, true
	f.running.Go(func() {
		for ; ; time.Sleep(200 * ms) {
			p, err := f.spawn("visitor", r)
			if err != nil {
				if f.ctx.Err() == nil {
					f.t.Error(err)
				}
				return
			}
			crew{p}.begin()
			<-p.ended
		}
	})
}

// drawing returns a condition: that for each sort, want members of a crew have drawn
// more than least values since this call.
func (f *fleet) drawing(c crew, want, least int, sorts ...sort) func() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := map[*process]map[sort]int{}
	for _, p := range c {
		before[p] = maps.Clone(p.counts)
	}
	return func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return !slices.ContainsFunc(sorts, func(s sort) bool {
			idle := func(p *process) bool { return p.counts[s]-before[p][s] <= least }
			return len(slices.DeleteFunc(slices.Clone(c), idle)) < want
		})
	}
}

func (f *fleet) await(what string, happened func() bool) {
	f.t.Helper()
	if !within(patience, happened) {
		f.stop()
		f.t.Fatalf("waited %v for %s\n%s", patience, what, f.story())
	}
	f.note("saw %s", what)
}

// settle returns a crew whose members have all drawn every sort of their role.
func (f *fleet) settle(name string, size int, r role) crew {
	f.t.Helper()
	c := f.hireAs(name, size, r)
	started := f.drawing(c, size, 0, r.Sorts...)
	c.begin()
	f.await("the start of each "+name, started)
	return c
}

// goesOn waits until everybody has drawn more than the buffers hold.
func (f *fleet) goesOn(crews ...crew) {
	f.t.Helper()
	all := slices.Concat(crews...)
	f.await("new values for everybody", f.drawing(all, len(all), 30, sorts...))
}

func (f *fleet) stop() {
	f.cancel()
	f.running.Wait()
}

// tally sums up a fleet that has stopped.
func (f *fleet) tally() string {
	return fmt.Sprintf("%d processes drew %d values, and repeated %v", len(f.spawned), len(f.drawer), f.repeats)
}

// story tells what a fleet that has stopped went through.
func (f *fleet) story() string {
	lines := slices.Concat([]string{f.tally()}, f.notes, f.examples)
	for _, p := range f.spawned {
		if p.log.Len() > 0 {
			lines = append(lines, fmt.Sprintf("%s drew %v and logged:\n%.3000s", p.name, p.counts, &p.log))
		}
	}
	return strings.Join(lines, "\n")
}
