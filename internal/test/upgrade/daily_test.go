package upgrade

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/filestore"
)

// startDaily starts testdata/daily, and returns how to draw from it and how to stop it.
func startDaily(t *testing.T, b servetest.Binary, dir string) (draw func() []string, stop func()) {
	cmd := b.Command(dir)
	cmd.Stderr = t.Output()
	in, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		in.Close()
		check(t, cmd.Wait())
	})
	t.Cleanup(stop)
	lines := bufio.NewScanner(out)
	return func() []string {
		fmt.Fprintln(in, drawn)
		lines.Scan() // the tally reports a short answer
		return strings.Fields(lines.Text())
	}, stop
}

// This is the step that CHANGELOG.md gives for Set.Daily.
func TestAPatternTakesOverFromARunningDaily(t *testing.T) {
	source, dir := releasedSource(t), t.TempDir()
	check(t, os.CopyFS(filepath.Join(string(source), "daily"), os.DirFS("testdata/daily")))
	daily := source.Build(t, "./daily", filepath.Join(t.TempDir(), "daily.exe"))

	store, err := filestore.Open(dir)
	check(t, err)
	set, err := segment.New(t.Context(), segment.Config{Store: store, MaxWait: patience, MaxStep: 50})
	check(t, err)
	defer set.Close()
	check(t, set.Create(t.Context(), segment.Tag{Name: "order", Step: 7}))

	y, form := newTally(t), regexp.MustCompile(`^SO-\d{14}$`)
	add := func(numbers []string) {
		if y.add("number", numbers); len(numbers) > 0 && !form.MatchString(numbers[0]) {
			t.Errorf("%q is not of the form %v", numbers[0], form)
		}
	}
	old, stop := startDaily(t, daily, dir)
	add(old())

	check(t, set.SetFormat(t.Context(), "order", "SO-{yyyyMMdd}{6}", "UTC"))
	orders, err := set.Dated(t.Context(), "order")
	check(t, err)
	for round := range 6 {
		if round == 3 { // it gives its numbers back, and opens the tag with the format there
			stop()
			old, _ = startDaily(t, daily, dir)
		}
		var both sync.WaitGroup
		both.Go(func() { add(old()) })
		numbers := make([]string, drawn)
		err := orders.Fill(numbers)
		both.Wait()
		check(t, err)
		add(numbers)
	}
}
