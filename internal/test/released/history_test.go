package released

import (
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/filestore"
)

// The history takes place on 1 January 2000, where the clock of a synctest bubble starts.
const (
	layoutSpec = "time=41,worker=10,seq=12,tick=1ms,epoch=915148800000" // from 1999
	pool       = "4-7"
	floor      = firn.ID(364*24*3_600_000)<<22 + 12345 // a day before
)

// The workers of the namespace "orders".
const (
	unusedWorker = 4 + iota
	releasedWorker
	heldWorker
	journalWorker
)

var (
	plainTag  = segment.Tag{Name: "invoice", Next: 1003, Step: 50, Offset: 3, Increment: 10, Description: "sales invoices"}
	hashedTag = segment.Tag{Name: "Orders/Zürich", Next: 502, Step: 20, Offset: 2, Increment: 4, Description: "Bestellungen"}
)

// writeRecords plays the history that left the records in testdata, in dir/store and
// dir/journal. It brings about every field that a record may leave out.
func writeRecords(t *testing.T, dir string) {
	storeDir := filepath.Join(dir, "store")
	run(t, newFirn(t), "init", "--store", "file:"+storeDir, "--namespace", "orders",
		"--layout", layoutSpec, "--workers", pool, "--above", floor.String())
	run(t, newFirn(t), "init", "--store", "file:"+storeDir, "--namespace", "witness", "--layout", layoutSpec)
	synctest.Test(t, func(t *testing.T) {
		store, err := filestore.Open(storeDir)
		check(t, err)
		writeWorkers(t, store, filepath.Join(dir, "journal"))
		writeTags(t, store)
		writeWitness(t, store)
	})
}

func writeWorkers(t *testing.T, store firn.Store, journal string) {
	use := func(store firn.Store, worker int, journal string) *atomicnode.Node {
		cfg := config(t, store, worker)
		cfg.Journal, cfg.Reserve = journal, time.Minute
		node := start(t, cfg)
		check(t, node.Fill(make([]firn.ID, 9)))
		return node
	}
	check(t, use(store, releasedWorker, "").Close())

	connection := faultstore.New(store, 0)
	crash(t, use(connection, heldWorker, ""), connection)

	check(t, use(store, journalWorker, "").Close()) // so that the journal's grant starts above zero
	check(t, use(store, journalWorker, journal).Close())
}

// writeWitness leaves the only record of the namespace "witness". Its holder has a
// wall clock that is an hour ahead of its host's and then steps back.
func writeWitness(t *testing.T, store firn.Store) {
	var ahead atomic.Int64
	ahead.Store(int64(time.Hour))
	connection := faultstore.New(store, 0)
	cfg := config(t, connection, 0)
	cfg.Namespace = "witness"
	cfg.Reserve = time.Minute
	cfg.Clock = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	node := start(t, cfg)
	ahead.Add(int64(-10 * time.Minute))
	pass(time.Minute) // for some renewals
	crash(t, node, connection)
}

func writeTags(t *testing.T, store firn.Store) {
	set := openSet(t, store)
	for _, tag := range []segment.Tag{plainTag, hashedTag} {
		check(t, set.Create(t.Context(), tag))
		counter, err := set.Counter(t.Context(), tag.Name)
		check(t, err)
		daily, err := set.Daily(t.Context(), tag.Name, segment.DailyFormat{})
		check(t, err)
		for range 3 {
			_, err = counter.Next()
			check(t, err)
			_, err = daily.Next()
			check(t, err)
		}
	}
	synctest.Wait()
	check(t, set.Close())
}

// crash ends a generator so that its worker stays held.
func crash(t *testing.T, node *atomicnode.Node, connection *faultstore.Store) {
	t.Helper()
	connection.Set(faultstore.Down)
	if node.Close() == nil {
		t.Fatal("a worker was given back without the store")
	}
}

// config is for one worker of the namespace "orders".
func config(t *testing.T, store firn.Store, worker int) firn.Config {
	t.Helper()
	layout, err := firn.ParseLayout(layoutSpec)
	check(t, err)
	return firn.Config{Store: store, Namespace: "orders", MustExist: true, Layout: layout, Workers: fmt.Sprint(worker), Logger: quiet}
}
