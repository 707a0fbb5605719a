package firn_test

import (
	"bytes"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestTheCoreLinksOnlyThreeLibraries(t *testing.T) {
	allowed := []string{"github.com/firn-id/firn", "go.uber.org/atomic", "github.com/valyala/fastrand", "golang.org/x/sys"}
	for _, goos := range []string{"linux", "darwin", "windows"} {
		cmd := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}",
			".", "./clock", "./atomicnode", "./ring", "./cachedgen", "./namespace", "./store/memstore", "./store/filestore", "./store/httpstore")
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

// layers lists the packages from the top down. A package may import from its own
// layer and from those below it. "dir/..." stands for dir and all under it.
var layers = [][]string{
	{"cmd/firn/...", "examples/..."},
	{"atomicnode", "cachedgen", "firnprom", "firntest", "internal/leafdb", "namespace", "segment/...", "store/...", "veil"},
	{"internal/engine/..."},
	{"internal/claim", "internal/lend", "internal/roll"},
	{"internal/reserve"},
	{"internal/kv", "internal/settings"},
	{
		".", "clock", "ring", "internal/carry", "internal/checkup", "internal/inline", "internal/layout", "internal/mysqlrole",
		"internal/names", "internal/series", "internal/word", "internal/workers",
	},
}

// scaffolding may import anything, and only tests and scaffolding may import it.
var scaffolding = []string{"internal/test/...", "store/internal/trial"}

func matches(patterns []string, pkg string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		dir, tree := strings.CutSuffix(pattern, "/...")
		return pkg == dir || tree && strings.HasPrefix(pkg, dir+"/")
	})
}

// depth returns the index of a package's layer, or -1.
func depth(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return matches(layer, pkg) })
}

func TestImportsRunDownwards(t *testing.T) {
	for _, file := range sourceFiles(t) {
		pkg := path.Dir(file)
		if matches(scaffolding, pkg) {
			continue
		}
		if depth(pkg) < 0 {
			t.Errorf("%s: package %s is in no layer; add it to the layers in imports_test.go", file, pkg)
			continue
		}
		for _, imported := range ownImports(t, file) {
			switch {
			case matches(scaffolding, imported):
				t.Errorf("%s imports %s, which is only for tests", file, imported)
			case depth(imported) >= 0 && depth(imported) < depth(pkg):
				t.Errorf("%s imports %s, which is in a layer above it", file, imported)
			}
		}
	}
}

func TestTheEngineKnowsNoJournal(t *testing.T) {
	err := fs.WalkDir(os.DirFS("."), "internal/engine", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(file)
		if bytes.Contains(bytes.ToLower(append(text, file...)), []byte("journal")) {
			t.Errorf("%s mentions the journal, which is internal/claim's business", file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// sourceFiles returns this module's Go files for all platforms and build tags,
// without the tests.
func sourceFiles(t *testing.T) (files []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS("."), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return err
		}
		if entry.IsDir() {
			_, err := os.Stat(path.Join(file, "go.mod"))
			if otherModule := err == nil; otherModule || entry.Name() == "testdata" || entry.Name()[0] == '.' {
				return fs.SkipDir
			}
		} else if strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
			files = append(files, file)
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d source files: %v", len(files), err)
	}
	return files
}

// ownImports returns the folders of this module that a file imports.
func ownImports(t *testing.T, file string) (pkgs []string) {
	t.Helper()
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range parsed.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		if dir, ok := strings.CutPrefix(imported+"/", "github.com/firn-id/firn/"); ok {
			pkgs = append(pkgs, path.Clean(dir))
		}
	}
	return pkgs
}
