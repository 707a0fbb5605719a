package firn_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firn-id/firn"
)

func TestTheReadmesProgramPrintsAnID(t *testing.T) {
	readme, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, program, _ := strings.Cut(string(readme), "```go")
	program, _, _ = strings.Cut(program, "```")

	dir := t.TempDir()
	source, binary := filepath.Join(dir, "main.go"), filepath.Join(dir, "main.exe")
	if err := os.WriteFile(source, []byte(program), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", "-o", binary, source).CombinedOutput(); err != nil {
		t.Fatalf("the program does not compile: %v\n%s", err, out)
	}

	var stderr strings.Builder
	run := exec.Command(binary)
	run.Dir, run.Stderr = dir, &stderr
	out, err := run.Output()
	if err != nil {
		t.Fatalf("the program failed: %v\n%s", err, &stderr)
	}
	if id, err := firn.ParseID(strings.TrimSpace(string(out))); err != nil || id == 0 {
		t.Errorf("the program printed %q, want an ID", out)
	}
}
