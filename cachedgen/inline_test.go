package cachedgen_test

import (
	"os/exec"
	"strings"
	"testing"
)

// A call would cost more than all that Local.Next does.
func TestLocalNextInlines(t *testing.T) {
	out, err := exec.Command("go", "build", "-gcflags=-m", ".").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "can inline (*Local).Next\n") {
		t.Errorf("Local.Next does not inline (%v); see go build -gcflags=-m=2", err)
	}
}
