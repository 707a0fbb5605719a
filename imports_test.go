package firn_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestTheCoreLinksOnlyThreeLibraries(t *testing.T) {
	allowed := []string{"github.com/firn-id/firn", "go.uber.org/atomic", "github.com/valyala/fastrand", "golang.org/x/sys"}
	for _, goos := range []string{"linux", "darwin", "windows"} {
		cmd := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}",
			".", "./clock", "./atomicnode", "./ring", "./cachedgen", "./store/memstore", "./store/filestore")
		cmd.Env = append(cmd.Environ(), "GOOS="+goos)
		out, err := cmd.Output()
		if err != nil || len(out) == 0 {
			t.Fatalf("go list: %v", err)
		}
		for _, module := range strings.Fields(string(out)) {
			if !slices.Contains(allowed, module) {
				t.Errorf("on %s the core links %s", goos, module)
			}
		}
	}
}
