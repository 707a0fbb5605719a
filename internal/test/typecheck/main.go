// Typecheck checks the types of packages and of all that they import, from
// source and without cgo, for the platform that GOOS and GOARCH name:
//
//	GOOS=windows GOARCH=arm64 typecheck ./...
//
// "go build" and "go vet" would find the same errors, but generate the code of
// every driver on the way, which takes minutes for each platform.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// A listed package is what "go list" says of it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	Standard        bool
}

var checked = map[string]*types.Package{"unsafe": types.Unsafe}

func main() {
	log.SetFlags(0)
	list := exec.Command("go", append([]string{"list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,Standard"}, os.Args[1:]...)...)
	list.Env, list.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	out, err := list.Output()
	// A package is listed after those that it imports.
	for packages := json.NewDecoder(bytes.NewReader(out)); err == nil && packages.More(); {
		var p listed
		if err = packages.Decode(&p); err == nil && checked[p.ImportPath] == nil {
			checked[p.ImportPath], err = p.check()
		}
	}
	if err != nil {
		log.Fatalf("%s/%s: %v", build.Default.GOOS, build.Default.GOARCH, err)
	}
}

var positions = token.NewFileSet()

func (p listed) check() (*types.Package, error) {
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	config := types.Config{Importer: p, Sizes: types.SizesFor("gc", build.Default.GOARCH), IgnoreFuncBodies: p.Standard}
	return config.Check(p.ImportPath, positions, files, nil)
}

// Import implements [types.Importer] for p's own imports.
func (p listed) Import(path string) (*types.Package, error) {
	if vendored, ok := p.ImportMap[path]; ok {
		path = vendored
	}
	if checked[path] == nil {
		return nil, fmt.Errorf("go list left out %s", path)
	}
	return checked[path], nil
}
