package stored

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/store/filestore"
)

// A restart is a process that starts on a copy of the release's journal.
type restart struct {
	firn.Config
	entry workerRecord // as the release left it
}

// newRestart sets the clock back, so that the entry's mark is still ahead of it after
// a start has given up on the store.
func newRestart(t *testing.T, commit string, store firn.Store, worker int) restart {
	t.Helper()
	dir := copyOf(t, commit, "journal")
	entry := readWorker(t, openStore(t, dir), "orders/journal", journalWorker)
	cfg := configAt(t, store, worker, entry.Until.Add(-9*time.Second))
	cfg.Journal, cfg.MaxLead = dir, 10*time.Second
	return restart{cfg, entry}
}

func down(store firn.Store) firn.Store {
	connection := faultstore.New(store, 0)
	connection.Set(faultstore.Down)
	return connection
}

// The release's entries name no place, so nothing tells them from copies.
func TestAStartWithoutTheStoreIsToldWhyTheJournalIsOfNoUse(t *testing.T) {
	withStores(t, releases, func(t *testing.T, commit string, store *filestore.Store) {
		err := startError(t, newRestart(t, commit, down(store), journalWorker).Config)
		if !errors.Is(err, firn.ErrStoreUnavailable) || !strings.Contains(err.Error(), "earlier release") {
			t.Errorf("the start: %v", err)
		}
	})
}

func TestAStartWithTheStoreBeginsAboveTheJournalsGrant(t *testing.T) {
	withStores(t, releases, func(t *testing.T, commit string, store *filestore.Store) {
		r := newRestart(t, commit, store, journalWorker)
		node := start(t, r.Config)
		if id, least := next(t, node), idAt(r.entry.Backing.Mark, journalWorker); id < least {
			t.Errorf("the first ID is %d; want %d or more, above the grant", id, least)
		}
		check(t, node.Close())
		r.Store = down(store)
		next(t, start(t, r.Config))
	})
}

func TestTheJournalsMarkHoldsWhereTheStoreHasLostIt(t *testing.T) {
	withStores(t, releases, func(t *testing.T, commit string, store *filestore.Store) {
		check(t, os.Remove(store.Locate("orders/workers/7")))
		r := newRestart(t, commit, store, journalWorker)
		if id, want := next(t, start(t, r.Config)), idAt(r.entry.Mark, journalWorker); id != want {
			t.Errorf("the first ID is %d; want %d, at the entry's mark", id, want)
		}
	})
}

func TestTwoCopiesOfTheJournalTakeTwoWorkers(t *testing.T) {
	withStores(t, releases, func(t *testing.T, commit string, store *filestore.Store) {
		var workers [2]int64
		for i := range workers {
			r := newRestart(t, commit, store, journalWorker)
			r.Workers = pool
			workers[i] = r.Layout.Decode(next(t, start(t, r.Config))).Worker
		}
		if workers[0] == workers[1] || slices.Contains(workers[:], journalWorker) {
			t.Errorf("they took the workers %v, where the journal has %d", workers, journalWorker)
		}
	})
}

func TestTheJournalKeepsItsCopyOfTheNamespace(t *testing.T) {
	withStores(t, releases, func(t *testing.T, commit string, store *filestore.Store) {
		otherLayout := newRestart(t, commit, down(store), journalWorker)
		otherLayout.Layout = parseLayout(t, otherEpoch)
		belowFloor := newRestart(t, commit, down(store), journalWorker)
		belowFloor.Clock = clockFrom(belowFloor.Layout.Decode(floor).Time.Add(-time.Hour))

		for want, r := range map[string]restart{
			layoutSpec:     otherLayout,
			pool:           newRestart(t, commit, down(store), journalWorker+1),
			floor.String(): belowFloor,
		} {
			if err := startError(t, r.Config); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("want a start refused because of %s: %v", want, err)
			}
		}
	})
}
