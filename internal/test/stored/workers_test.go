package stored

import (
	"errors"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/store/filestore"
)

const otherEpoch = "time=41,worker=10,seq=12,tick=1ms,epoch=915148799999"

// configAt is config with a clock that starts at a given time, and is trusted.
func configAt(t *testing.T, store firn.Store, worker int, at time.Time) firn.Config {
	t.Helper()
	cfg := config(t, store, worker)
	cfg.Clock, cfg.MaxSkew = clockFrom(at), -1
	return cfg
}

func TestTheNamespaceKeepsItsLayoutAndPool(t *testing.T) {
	withStores(t, releases, func(t *testing.T, _ string, store *filestore.Store) {
		cfg := config(t, store, unusedWorker)
		cfg.Layout = parseLayout(t, otherEpoch)
		if err := startError(t, cfg); !errors.Is(err, firn.ErrLayoutMismatch) {
			t.Errorf("a start with another epoch: %v", err)
		}
		for _, outside := range []int{unusedWorker - 1, journalWorker + 1} {
			if err := startError(t, config(t, store, outside)); !errors.Is(err, firn.ErrNoWorker) {
				t.Errorf("a start on worker %d, outside the pool %s: %v", outside, pool, err)
			}
		}
	})
}

func TestIDsStayAboveTheFloor(t *testing.T) {
	withStores(t, releases, func(t *testing.T, _ string, store *filestore.Store) {
		before := config(t, store, unusedWorker).Layout.Decode(floor).Time.Add(-500 * time.Millisecond)
		want := idAt(uint64(floor>>22+1)<<12, unusedWorker)
		if id := next(t, start(t, configAt(t, store, unusedWorker, before))); id != want {
			t.Errorf("the first ID is %d; want %d, in the tick after the floor %d", id, want, floor)
		}
	})
}

// Both start half a second before the mark, which only a released worker allows.
func TestAWorkerGoesOnAtItsMark(t *testing.T) {
	const early = 500 * time.Millisecond
	for name, worker := range map[string]int{"released": releasedWorker, "held": heldWorker} {
		t.Run(name, func(t *testing.T) {
			withStores(t, releases, func(t *testing.T, _ string, store *filestore.Store) {
				r, began := readWorker(t, store, "orders", worker), time.Now()
				id := next(t, start(t, configAt(t, store, worker, r.Until.Add(-early))))
				if want := idAt(r.Mark, worker); id != want {
					t.Errorf("the first ID is %d; want %d, at the mark", id, want)
				}
				if waited := time.Since(began); (waited >= early) != (worker == heldWorker) {
					t.Errorf("the start took %v, %v before the mark", waited, early)
				}
			})
		})
	}
}

func TestTheRecordsAreReadWhole(t *testing.T) {
	withStores(t, releases, func(t *testing.T, _ string, store *filestore.Store) {
		space, err := reserve.Find(t.Context(), kv.NewClient(store), "orders", "orders/")
		check(t, err)
		records, err := space.Records(t.Context())
		check(t, err)
		if space.Layout.String() != layoutSpec || space.Pool.String() != pool || space.Floor != int64(floor) || len(records) != 3 {
			t.Errorf("want the layout %s, the pool %s, the floor %d and three workers: %+v, %v", layoutSpec, pool, floor, space, records)
		}
		for worker, got := range records {
			r := readWorker(t, store, "orders", int(worker))
			if *got.Mark != r.Mark || got.From != r.From || got.Released != r.Released || got.Holder != reserve.Holder(r.Holder) ||
				!got.Written.Equal(r.Written) || len(got.ParseTenures()) != len(r.Tenures) {
				t.Errorf("read %+v, stored %+v", got, r)
			}
		}
	})
}

// Its record has version 2, also in the journal.
func TestANamespaceWithShardsGoesOn(t *testing.T) {
	withStores(t, releases[1:], func(t *testing.T, commit string, store *filestore.Store) {
		r := readWorker(t, store, "sharded", releasedWorker)
		cfg := configAt(t, store, releasedWorker, r.Until.Add(-500*time.Millisecond))
		cfg.Namespace, cfg.Journal = "sharded", copyOf(t, commit, "journal")
		if err := startError(t, cfg); !errors.Is(err, firn.ErrLayoutMismatch) {
			t.Errorf("a start without shards: %v", err)
		}
		cfg.Layout = parseLayout(t, shardedSpec)
		least := firn.ID(r.Mark>>8<<22 | releasedWorker<<15 | r.Mark&0xff<<7)
		if id := next(t, start(t, cfg)); id < least {
			t.Errorf("the first ID is %d; want %d or more, from the mark on", id, least)
		}
	})
}
