// Package servetest builds the firn binary and runs "firn serve" from it, on
// loopback, for the end-to-end tests and the benchmark.
package servetest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// patience bounds a start and a stop, generously enough for a loaded machine.
const patience = time.Minute

// A Binary is a built firn, and the variables to run it with.
type Binary struct {
	Path string
	Env  []string
}

// Build builds firn into dir.
func Build(dir string) (Binary, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/firn-id/firn").Output()
	if err != nil {
		return Binary{}, fmt.Errorf("finding firn's source: %w", err)
	}
	b := Binary{Path: filepath.Join(dir, "firn")}
	if runtime.GOOS == "windows" {
		b.Path += ".exe"
	}
	build := exec.Command("go", "build", "-ldflags=-w", "-o", b.Path, "./cmd/firn")
	build.Dir = string(bytes.TrimSpace(root))
	if out, err := build.CombinedOutput(); err != nil {
		return Binary{}, fmt.Errorf("building firn: %w\n%s", err, out)
	}
	return b, nil
}

// With returns b with more variables, each as NAME=value.
func (b Binary) With(env ...string) Binary { return Binary{b.Path, slices.Concat(b.Env, env)} }

// Command leaves out the caller's own FIRN_ settings.
func (b Binary) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(b.Path, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "FIRN_") })
	cmd.Env = append(cmd.Env, b.Env...)
	return cmd
}

// Run runs a command to its end and returns its standard output.
func (b Binary) Run(args ...string) (string, error) {
	out, err := b.Command(args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("firn %s: %w: %s", args[0], err, exit.Stderr)
	}
	return string(out), err
}

// A Server is a running "firn serve".
type Server struct {
	// HTTP, RESP and Pprof are addresses. Pprof is empty unless it was asked for.
	HTTP, RESP, Pprof string

	cmd    *exec.Cmd
	log    serverLog
	exited chan struct{} // closed once err is set
	err    error
}

// Serve starts a server on free ports and waits until it serves. The caller
// calls Stop or Kill.
func (b Binary) Serve(args ...string) (*Server, error) {
	s := &Server{
		cmd:    b.Command(append([]string{"serve", "--listen", "127.0.0.1:0", "--resp", "127.0.0.1:0"}, args...)...),
		log:    serverLog{serving: make(chan []string, 1)},
		exited: make(chan struct{}),
	}
	s.cmd.Stderr = &s.log
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		s.err = s.cmd.Wait()
		close(s.exited)
	}()
	select {
	case m := <-s.log.serving:
		s.HTTP, s.RESP, s.Pprof = m[1], m[2], m[3]
		return s, nil
	case <-s.exited:
	case <-time.After(patience):
		s.Kill()
	}
	return nil, fmt.Errorf("firn serve did not start: %w\n%s", s.err, s.Log())
}

// PID returns the server's process ID.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Stop sends SIGTERM and waits. It fails unless the exit status is 0.
func (s *Server) Stop() error {
	defer s.Kill()
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-s.exited:
		return s.err
	case <-time.After(patience):
		return errors.New("firn serve did not stop")
	}
}

// Kill sends SIGKILL and waits.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill() // it may have ended already
	<-s.exited
}

// Log returns the server's standard error so far.
func (s *Server) Log() string {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.log.text.String()
}

var servingLine = regexp.MustCompile(`serving" listen=(\S+) resp=(\S+) (?:pprof=(\S+) )?tls=`)

type serverLog struct {
	serving chan []string // gets the match of servingLine

	mu    sync.Mutex
	text  strings.Builder
	found bool
}

func (l *serverLog) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.Write(b)
	if !l.found {
		if m := servingLine.FindStringSubmatch(l.text.String()); m != nil {
			l.found = true
			l.serving <- m
		}
	}
	return len(b), nil
}
