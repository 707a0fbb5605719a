package stored

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/testserver"
)

var record = flag.String("record", "", "have this `COMMIT` write its folder in testdata")

func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("it runs with -record")
	}
	dir, err := filepath.Abs(filepath.Join("testdata", *record))
	check(t, err)
	check(t, os.Mkdir(dir, 0o777))
	source := servetest.SourceOf(t, *record)
	old := source.Build(t, "./cmd/firn", filepath.Join(t.TempDir(), "firn.exe"))
	run := func(t *testing.T, url string, args ...string) {
		_, err := old.With("FIRN_STORE="+url, "FIRN_NAMESPACE=orders").Run(args...)
		check(t, err)
	}
	create := []string{"init", "--layout", layoutSpec, "--workers", pool, "--above", floor.String()}

	run(t, "file:"+filepath.Join(dir, "store"), create...)
	writer := filepath.Join(string(source), "writer")
	check(t, os.Mkdir(writer, 0o777))
	files := []string{"facts_test.go"}
	for _, commit := range releases[:slices.Index(releases, *record)+1] {
		files = append(files, filepath.Join("testdata", "writer", commit+"_test.go"))
	}
	for _, file := range files {
		code, err := os.ReadFile(file)
		check(t, err)
		check(t, os.WriteFile(filepath.Join(writer, filepath.Base(file)), code, 0o666))
	}
	source.Go(t, "test", "./writer", "-args", "-to", dir)

	use := func(t *testing.T, url string) {
		run(t, url, create...)
		run(t, url, "next", "--layout", layoutSpec, "--workers", "5", "--max-wait", "1m")
		run(t, url, "tags", "create", "invoice", "--start", "1001")
		run(t, url, "next", "--tag", "invoice", "-n", "3", "--max-wait", "1m")
	}
	use(t, "sqlite:"+filepath.Join(dir, sqliteFile))
	for kind, d := range dumps {
		t.Run(string(kind), func(t *testing.T) {
			var s *testserver.Server
			if kind == testserver.Redis { // with a replica for the roll to list
				s = testserver.StartGroup(t, kind).Primary()
			} else {
				s = testserver.Start(t, kind)
			}
			use(t, s.URL())
			check(t, os.WriteFile(filepath.Join(dir, d.file), d.take(t, s), 0o666))
		})
	}
}
