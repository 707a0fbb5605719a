package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// startLimit is generous because a loaded machine must not fail a test.
const startLimit = 2 * time.Minute

// A member is one process of a server.
type member struct {
	port     int // for clients
	sidePort int // for peers or for probes
	argv     []string
	attr     *syscall.SysProcAttr
	log      string

	process *os.Process
	exited  chan struct{} // closed once process has been waited for
}

func (m *member) command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = "/"
	cmd.SysProcAttr = m.attr
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	return cmd
}

// run runs a set-up program as the member's user.
func (m *member) run(argv ...string) error {
	if out, err := m.command(argv...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", argv[0], err, out)
	}
	return nil
}

func (m *member) start() error {
	log, err := os.Create(m.log)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := m.command(m.argv...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	m.process, m.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	return nil
}

func (m *member) running() bool {
	select {
	case <-m.exited:
		return false
	default:
		return m.process != nil
	}
}

func (m *member) output() string {
	out, _ := os.ReadFile(m.log)
	return string(out)
}

func (m *member) await(ready func(*member) bool) error {
	for deadline := time.Now().Add(startLimit); !ready(m); time.Sleep(20 * time.Millisecond) {
		late := time.Now().After(deadline)
		if m.running() && !late {
			continue
		}
		// After a kill, PostgreSQL can find its old shared memory attached for a moment longer.
		if out := m.output(); late || !strings.Contains(out, "pre-existing shared memory block") {
			return fmt.Errorf("%s did not come up:\n%s", m.argv[0], out[max(0, len(out)-4000):])
		}
		if err := m.start(); err != nil {
			return err
		}
	}
	return nil
}

// kill is a crash of the member and of the children it has forked.
func (m *member) kill() {
	if !m.running() {
		return
	}
	// Stopped, it neither forks nor reaps, so the list stays true.
	_ = Pause(m.process)
	awaitState(m.process.Pid, "TZ") // a fork under way still ends
	list, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", m.process.Pid))
	var children []int
	for _, field := range strings.Fields(string(list)) {
		pid, _ := strconv.Atoi(field)
		if child, err := os.FindProcess(pid); pid > 0 && err == nil {
			_ = child.Kill()
			_ = child.Release()
			children = append(children, pid)
		}
	}
	// PostgreSQL does not start while an old child has its shared memory.
	for _, pid := range children {
		awaitState(pid, "Z")
	}
	_ = m.process.Kill()
	<-m.exited
}

// awaitState waits until a process is gone or in one of the states of /proc: T is stopped, and Z dead.
func awaitState(pid int, states string) {
	for deadline := time.Now().Add(startLimit); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if _, rest, ok := strings.Cut(string(stat), ") "); err != nil || !ok || strings.Contains(states, rest[:1]) {
			return
		}
	}
}

func (m *member) stop(signal syscall.Signal) {
	if !m.running() {
		return
	}
	_ = m.process.Signal(signal)
	select {
	case <-m.exited:
	case <-time.After(10 * time.Second):
		m.kill()
	}
}
