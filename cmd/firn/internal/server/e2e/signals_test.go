//go:build unix

package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/testserver"
)

// launch starts a command, and returns what signals it and waits for its end.
func launch(t *testing.T, cmd *exec.Cmd) (end func(os.Signal)) {
	t.Helper()
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return func(signal os.Signal) {
		t.Helper()
		check(t, cmd.Process.Signal(signal))
		overdue := time.AfterFunc(30*time.Second, func() { _ = cmd.Process.Kill() })
		if _ = cmd.Wait(); !overdue.Stop() {
			t.Fatalf("%v did not end it", signal)
		}
	}
}

func pipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

func released(t *testing.T, b servetest.Binary) (all []bool) {
	t.Helper()
	var report struct{ Workers []struct{ Released bool } }
	if out, err := b.Run("workers", "--json"); err == nil {
		check(t, json.Unmarshal([]byte(out), &report))
	}
	for _, w := range report.Workers {
		all = append(all, w.Released)
	}
	return all
}

func wantReleased(t *testing.T, b servetest.Binary) {
	t.Helper()
	if got := released(t, b); len(got) == 0 || slices.Contains(got, false) {
		t.Errorf("whether each worker was given back: %v", got)
	}
}

// fill leaves no room in a pipe.
func fill(t *testing.T, w *os.File) {
	t.Helper()
	raw, err := w.SyscallConn()
	check(t, err)
	check(t, raw.Control(func(fd uintptr) {
		check(t, syscall.SetNonblock(int(fd), true))
		for err == nil {
			_, err = syscall.Write(int(fd), []byte{'\n'})
		}
		check(t, syscall.SetNonblock(int(fd), false))
	}))
}

func TestSIGTERMEndsNextOnABlockedPipe(t *testing.T) {
	for _, args := range []string{"next -n 9000000000", "next -n 9000000000 --tag long"} {
		t.Run(args, func(t *testing.T) {
			t.Parallel()
			b := newFirn(t)
			run(t, b, "init")
			run(t, b, "tags", "create", "long", "--start", "1000000000000000000")
			r, w := pipe(t)
			cmd := b.Command(strings.Fields(args)...)
			cmd.Stdout = w
			end := launch(t, cmd)
			w.Close()
			// The first batch fits the pipe, and the second does not.
			in := bufio.NewReaderSize(r, 16)
			_, err := in.Peek(1)
			check(t, err)
			run(t, b, "next") // gives it the time to block

			end(syscall.SIGTERM)
			out, err := io.ReadAll(in)
			check(t, err)
			if cmd.ProcessState.ExitCode() != 1 || !regexp.MustCompile(`^(\d{19}\n)+$`).Match(out) {
				t.Errorf("%v, and the output ends with %q", cmd.ProcessState, out[max(0, len(out)-50):])
			}
			wantReleased(t, b)
		})
	}
}

func TestSIGTERMEndsDecodeOnABlockedPipe(t *testing.T) {
	t.Parallel()
	fifo := filepath.Join(t.TempDir(), "ids")
	check(t, syscall.Mkfifo(fifo, 0o600))
	_, w := pipe(t)
	fill(t, w)
	cmd := built.Command("decode", "--file", fifo)
	cmd.Stdout, cmd.Stderr = w, w
	end := launch(t, cmd)
	ids, err := os.OpenFile(fifo, os.O_WRONLY, 0) // returns once decode runs
	check(t, err)
	_, err = ids.WriteString("1541815603606036480\n")
	check(t, err)
	ids.Close()
	run(t, built, "--version") // gives it the time to block

	if end(syscall.SIGTERM); cmd.ProcessState.ExitCode() != 1 {
		t.Error(cmd.ProcessState)
	}
}

func TestSIGTERMEndsAServerWhoseLogIsBlocked(t *testing.T) {
	t.Parallel()
	b := newFirn(t)
	run(t, b, "init")
	_, w := pipe(t)
	fill(t, w)
	cmd := b.Command("serve", "--listen", "127.0.0.1:0")
	cmd.Stderr = w
	end := launch(t, cmd)
	eventually(t, "the server has a worker", func() bool { return slices.Contains(released(t, b), false) })
	end(syscall.SIGTERM)
	wantReleased(t, b)
}

func TestSIGTERMSaysHowManyCountersKeepAGap(t *testing.T) {
	t.Parallel()
	db := testserver.StartWith(t, testserver.Redis, testserver.Options{})
	b := built.With("FIRN_STORE=" + db.URL())
	run(t, b, "init")
	s := serve(t, b)
	for _, tag := range []string{"a", "b", "c"} {
		run(t, b, "tags", "create", tag)
		eventually(t, "the tag gives a number", func() bool {
			_, err := get(web, "http://"+s.HTTP+"/v1/tags/"+tag+"/ids")
			return err == nil
		})
	}
	db.Kill()
	check(t, s.Stop())
	if !regexp.MustCompile(`(?m)^time=\S+ level=WARN .* 3 of 3 counters were not given back`).MatchString(s.Log()) {
		t.Errorf("the log does not count them:\n%s", s.Log())
	}
	for line := range strings.Lines(s.Log()) {
		if !strings.HasPrefix(line, "time=") {
			t.Errorf("a line that is not the server's logger's: %s", line)
		}
	}
}

// Go ends a panic as it does SIGQUIT.
func TestTheUnitRestartsAfterACrashButNotAWrongSetting(t *testing.T) {
	t.Parallel()
	unit, err := os.ReadFile("../../../../../deploy/firn.service")
	check(t, err)
	values := func(key string) (all []string) {
		for _, m := range regexp.MustCompile(`(?m)^`+key+`=([^%\n]*)$`).FindAllSubmatch(unit, -1) {
			all = append(all, string(m[1]))
		}
		return all
	}
	if !slices.Equal(values("Restart"), []string{"always"}) || !slices.Equal(values("RestartPreventExitStatus"), []string{"2"}) {
		t.Fatal("the unit does not restart after everything but status 2")
	}
	b := newFirn(t, "GOTRACEBACK=").With(values("Environment")...)
	wrong := b.Command("serve", "--max-connections=0")
	if _ = wrong.Run(); wrong.ProcessState.ExitCode() != 2 {
		t.Errorf("a wrong setting: %v", wrong.ProcessState)
	}

	cmd := exec.Command("sh", "-c", `ulimit -c 0; exec "$0" serve --listen 127.0.0.1:0`, b.Path)
	cmd.Env = b.Command().Env
	end := launch(t, cmd)
	eventually(t, "the server has a worker", func() bool { return slices.Contains(released(t, b), false) })
	if end(syscall.SIGQUIT); cmd.ProcessState.ExitCode() == 2 {
		t.Errorf("SIGQUIT: %v", cmd.ProcessState)
	}
}
