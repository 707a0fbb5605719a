package upgrade

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/test/servetest"
)

// serveCopies has one program write a journal, and then each of the others serve from it or
// from a copy of it, all at once and on one store.
func serveCopies(t *testing.T, writer servetest.Binary, servers ...servetest.Binary) {
	store, journal := "--store=file:"+t.TempDir(), t.TempDir()
	run(t, writer, "init", store)
	run(t, writer, "next", store, "--journal", journal)
	journals := []string{journal}
	for range servers[1:] {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, os.DirFS(journal)))
		journals = append(journals, dir)
	}
	var addresses []string
	for i, b := range servers {
		s, err := b.Serve(store, "--journal", journals[i])
		check(t, err)
		t.Cleanup(s.Kill)
		addresses = append(addresses, s.HTTP)
	}

	const rounds, batch = 30, 10_000
	client, id := http.Client{Timeout: time.Minute}, regexp.MustCompile(`\d{15,}`)
	distinct, total := map[string]bool{}, 0
	for range rounds {
		bodies := make([][]byte, len(addresses))
		var all sync.WaitGroup
		for i, address := range addresses {
			all.Go(func() {
				reply, err := client.Get("http://" + address + "/v1/ids?n=10000")
				if err == nil {
					defer reply.Body.Close()
					bodies[i], err = io.ReadAll(reply.Body)
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		for _, body := range bodies {
			for _, text := range id.FindAll(body, -1) {
				distinct[string(text)] = true
				total++
			}
		}
	}
	if want := rounds * batch * len(servers); total != want || len(distinct) != want {
		t.Errorf("%d duplicates in %d IDs; want none in %d", total-len(distinct), total, want)
	}
}

func TestServersOnCopiesOfAJournalRepeatNoID(t *testing.T) {
	present := newFirn(t)
	serveCopies(t, present, present, present)
}

func TestCopiesOfAJournalRepeatNoIDBesideTheRelease(t *testing.T) {
	release, present := buildRelease(t), newFirn(t)
	serveCopies(t, release, present, present)
	serveCopies(t, release, release, present)
	serveCopies(t, release, present, release)
}
