package faulttest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
)

const (
	fleetSize = 8
	// patience is how long a test waits for what must happen, on a loaded machine.
	patience = 90 * time.Second
)

// A fleet is the processes on one store. Only the test's goroutine calls it.
type fleet struct {
	t         *testing.T
	env       []string
	processes [fleetSize]*process

	mu     sync.Mutex
	issued []firn.ID
}

type process struct {
	cmd    *exec.Cmd
	stderr bytes.Buffer
	leases atomic.Int64
	ended  chan struct{} // closed once all its output has been read
}

func startFleet(t *testing.T, url string, env ...string) *fleet {
	must(t, spaces.Init(url, fleetLayout))
	f := &fleet{t: t, env: append(env, urlEnv+"="+url, "GOMAXPROCS=2")}
	t.Cleanup(f.stop)
	for i := range f.processes {
		f.spawn(i)
	}
	f.awaitLeases("the start")
	return f
}

func (f *fleet) spawn(i int) {
	p := &process{cmd: exec.Command(os.Args[0]), ended: make(chan struct{})}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), f.env...), &p.stderr
	_, err := p.cmd.StdinPipe()
	must(f.t, err)
	out, err := p.cmd.StdoutPipe()
	must(f.t, err)
	must(f.t, p.cmd.Start())
	f.processes[i] = p
	go func() {
		defer close(p.ended)
		f.collect(p, bufio.NewReader(out))
		_ = p.cmd.Wait() // every process ends badly
	}()
}

func (f *fleet) collect(p *process, out io.Reader) {
	var word [8]byte
	for {
		if _, err := io.ReadFull(out, word[:]); err != nil {
			return
		}
		id := firn.ID(binary.LittleEndian.Uint64(word[:]))
		if id == leasedMarker {
			p.leases.Add(1)
			continue
		}
		f.mu.Lock()
		f.issued = append(f.issued, id)
		f.mu.Unlock()
	}
}

// awaitLeases waits until every process has started another generator.
func (f *fleet) awaitLeases(after string) {
	f.t.Helper()
	var before [fleetSize]int64
	for i, p := range f.processes {
		before[i] = p.leases.Load()
	}
	deadline := time.After(patience)
	for i, p := range f.processes {
		for p.leases.Load() == before[i] {
			select {
			case <-p.ended:
				f.t.Fatalf("after %s, process %d ended: %s", after, i, &p.stderr)
			case <-deadline:
				f.t.Fatalf("after %s, process %d got no worker in %v", after, i, patience)
			case <-time.After(20 * ms):
			}
		}
	}
}

func (f *fleet) kill(i int) {
	p := f.processes[i]
	if p == nil {
		return
	}
	_ = p.cmd.Process.Kill()
	<-p.ended
	f.processes[i] = nil
	for line := range strings.Lines(p.stderr.String()) {
		if !strings.HasPrefix(line, "redis: ") { // the client's own log
			f.t.Errorf("process %d: %s", i, line)
		}
	}
}

func (f *fleet) stop() {
	for i := range f.processes {
		f.kill(i)
	}
}

// harass kills and replaces two processes, and stops two others for longer than
// their reservations last.
func (f *fleet) harass() {
	victims := rand.Perm(fleetSize)
	for _, i := range victims[:2] {
		must(f.t, testserver.Pause(f.processes[i].cmd.Process))
	}
	for _, i := range victims[2:4] {
		time.Sleep(300*ms + rand.N(300*ms))
		f.kill(i)
		f.spawn(i)
	}
	for _, i := range victims[:2] {
		must(f.t, testserver.Resume(f.processes[i].cmd.Process))
	}
}

// duplicates counts the repeats among the IDs issued so far.
func (f *fleet) duplicates() (repeats, total int) {
	f.mu.Lock()
	ids := slices.Clone(f.issued)
	f.mu.Unlock()
	slices.Sort(ids)
	return len(ids) - len(slices.Compact(ids)), len(ids)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
