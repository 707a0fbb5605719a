package cachedgen_test

import (
	"os/exec"
	"strings"
	"testing"
)

// A call would cost more than all that Local.Next does, and a fifth of the others.
func TestNextInlinesIntoItsCallers(t *testing.T) {
	out, err := exec.Command("go", "build", "-gcflags=-m", "./testdata/caller").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, call := range []string{
		"cachedgen.(*Generator).Next", "cachedgen.(*Local).Next", "cachedgen.(*block).take",
		"atomicnode.(*Node).Next", "cursor.(*Cursor).Peek", "cursor.(*Cursor).Advance",
		"cachedgen.(*Generator).NextContext", "atomicnode.(*Node).NextContext", "cursor.(*Cursor).Quiet",
		"cachedgen.(*Generator).next", "atomicnode.(*Node).next", "firn.Layout.WithShard",
	} {
		if !strings.Contains(string(out), "inlining call to "+call+"\n") {
			t.Errorf("%s does not inline; see go build -gcflags=-m=2", call)
		}
	}
}
