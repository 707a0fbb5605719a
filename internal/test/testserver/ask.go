package testserver

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// Ask sends commands, over one connection, through the server's own client
// program, and returns the bare answers. It serves PostgreSQL, MySQL, Redis and
// Sentinel, without a password or TLS.
func (s *Server) Ask(commands ...string) (string, error) {
	port, end := strconv.Itoa(s.members[0].port), ";\n"
	var argv []string
	switch s.kind {
	case Postgres, Patroni:
		argv = []string{besidePostgres("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", s.URL()}
	case MySQL:
		argv = []string{"mariadb", "--no-defaults", "-BN", "-h", "127.0.0.1", "-P", port, "-u", "firn", "firn"}
	case Redis, Sentinel:
		argv, end = []string{"redis-cli", "-h", "127.0.0.1", "-p", port, "--no-raw"}, "\n"
	default:
		return "", fmt.Errorf("testserver: cannot ask %s", s.kind)
	}
	ctx, cancel := context.WithTimeout(context.Background(), startLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin = strings.NewReader(strings.Join(commands, end) + end)
	out, err := cmd.CombinedOutput()
	answer := strings.TrimSpace(string(out))
	// Reading its input, redis-cli exits with 0 whatever happens.
	if err != nil || strings.Contains(answer, "(error) ") || strings.Contains(answer, "Could not connect") {
		return answer, fmt.Errorf("testserver: %s: %q failed: %s", s.kind, commands, cmp.Or(answer, fmt.Sprint(err)))
	}
	return answer, nil
}

func (s *Server) tell(commands ...string) error {
	_, err := s.Ask(commands...)
	return err
}

// awaitAnswer asks until the answer contains want.
func (s *Server) awaitAnswer(want string, commands ...string) error {
	return eventually(func() error {
		answer, err := s.Ask(commands...)
		if err == nil && !strings.Contains(answer, want) {
			err = fmt.Errorf("testserver: %s: %q gives %q, want %q", s.kind, commands, answer, want)
		}
		return err
	})
}

func eventually(try func() error) error {
	for deadline := time.Now().Add(startLimit); ; time.Sleep(50 * time.Millisecond) {
		if err := try(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
