package servetest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A Source is a folder with the code of a commit.
type Source string

// SourceOf unpacks a commit until the test ends. Outside a clone that has the commit it
// skips the test, or fails it if CI is "true".
func SourceOf(t testing.TB, commit string) Source {
	t.Helper()
	dir := t.TempDir()
	archive := filepath.Join(dir, "source.tar")
	out, err := exec.Command(Need(t, "git"), "rev-parse", "--show-toplevel").CombinedOutput()
	if err == nil {
		out, err = exec.Command("git", "-C", string(bytes.TrimSpace(out)), "archive", "-o", archive, commit).CombinedOutput()
	}
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("this is no clone with the commit %s: %s", commit, out)
	} else if err != nil {
		t.Fatalf("git: %v\n%s", err, out)
	}
	Source(dir).run(t, Need(t, "tar"), "-xf", archive)
	return Source(dir)
}

// Go runs the go command there, with that commit's own dependencies.
func (s Source) Go(t testing.TB, args ...string) {
	t.Helper()
	s.run(t, "go", args...)
}

// Build builds the program in the folder pkg to path.
func (s Source) Build(t testing.TB, pkg, path string) Binary {
	t.Helper()
	s.Go(t, "build", "-trimpath", "-ldflags=-w", "-o", path, pkg) // without the folder's name, the build cache serves
	return Binary{Path: path}
}

func (s Source) run(t testing.TB, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = string(s), append(os.Environ(), "GOFLAGS=", "GOWORK=off")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}
