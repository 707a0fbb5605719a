package promises

import (
	"encoding/json"
	"strconv"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/store/memstore"
	"github.com/firn-id/firn/veil"
)

var shardedLayout = bubbleLayout("time=41,worker=7,seq=8,shard=7,caller=shard")

func (w *world) withShard(id firn.ID, key uint64) firn.ID {
	w.Helper()
	id, err := shardedLayout.WithShard(id, key)
	if err != nil {
		w.Fatal(err)
	}
	return id
}

func TestShardedIDsStayAboveAnObservedOne(t *testing.T) {
	inBubble(t, "atomic", func(w *world) {
		for _, worker := range []int{4, 5, 6} {
			p := w.start(firn.Config{Layout: shardedLayout, Workers: strconv.Itoa(worker)})
			for i, seq := range []int64{0, 100, 255} {
				at := time.Now().Add(time.Duration(i+1) * 10 * ms)
				seen, _ := shardedLayout.Compose(firn.Parts{Time: at, Worker: 5, Sequence: seq})
				seen = w.withShard(seen, 127)
				if err := p.generator.(*atomicnode.Node).Observe(seen); err != nil {
					w.Fatal(err)
				}
				if id := w.withShard(p.next(), 0); id <= seen {
					w.Errorf("worker %d issued %d after observing %d", worker, id, seen)
				}
			}
			p.stop()
		}
	})
}

func TestShardedIDsStayAboveTheFloor(t *testing.T) {
	inBubbles(t, func(w *world) {
		floor, _ := shardedLayout.Compose(firn.Parts{Time: time.Now().Add(100 * ms), Worker: 127, Sequence: 255})
		floor = w.withShard(floor, 127)
		if _, err := reserve.Init(w.Context(), w.store, "default", reserve.Setup{Layout: layout.Of(shardedLayout), Floor: int64(floor)}); err != nil {
			w.Fatal(err)
		}
		if id := w.withShard(w.start(firn.Config{Layout: shardedLayout}).next(), 0); id <= floor {
			w.Errorf("%d is not above the floor, %d", id, floor)
		}
	})
}

func TestShardedLayoutsTakeExtraWorkers(t *testing.T) {
	inBubble(t, "cached", func(w *world) {
		p := w.start(firn.Config{Layout: shardedLayout, MaxLead: 100 * ms})
		workers := map[int64]bool{}
		for range 300 {
			for _, id := range p.fill(1000) {
				workers[shardedLayout.Decode(w.withShard(id, 127)).Worker] = true
			}
			time.Sleep(ms)
		}
		if len(workers) < 2 {
			w.Errorf("four times a worker's rate came from %v", workers)
		}
	})
}

func TestNextWithAShardAllocatesNothing(t *testing.T) {
	onTheSystemClock(t, firn.Config{Layout: shardedLayout}, func(w *world, gen generator) {
		var key uint64
		allocs := testing.AllocsPerRun(5000, func() {
			id, err := gen.Next()
			if key++; err == nil {
				_, err = shardedLayout.WithShard(id, key)
			}
			if err != nil {
				w.Fatal(err)
			}
		})
		if allocs != 0 {
			w.Errorf("%v allocations", allocs)
		}
	})
}

func TestAShardSurvivesAVeil(t *testing.T) {
	inBubble(t, "cached", func(w *world) {
		cipher, err := veil.New(make([]byte, 16), shardedLayout, "order")
		if err != nil {
			w.Fatal(err)
		}
		for key, id := range w.start(firn.Config{Layout: shardedLayout}).fill(300) {
			id = w.withShard(id, uint64(key))
			public, _ := cipher.Veil(id)
			if back, err := cipher.Unveil(public); back != id || err != nil {
				w.Fatalf("%d came back as %d, %v", id, back, err)
			}
		}
	})
}

func TestRecordsHaveVersionsThatTheReleaseReads(t *testing.T) {
	inBubble(t, "cached", func(w *world) {
		journal := memstore.New()
		w.machine = settings.Machine{Host: "host", OpenDir: func(string) (firn.Store, error) { return journal, nil }}
		w.start(firn.Config{Layout: shardedLayout, Workers: "7", Journal: "journal"}).stop()
		for prefix, store := range map[string]firn.Store{"default/": w.store, "default/journal/": journal} {
			for key, want := range map[string]int{"namespace": 2, "workers/7": 1} {
				var record struct{ V int }
				data, _ := store.Load(w.Context(), prefix+key)
				if err := json.Unmarshal(data, &record); err != nil || record.V != want {
					w.Errorf("%s%s is %s; want version %d", prefix, key, data, want)
				}
			}
		}
	})
}

func TestAShardedNamespaceRefusesTheLayoutsLikeIt(t *testing.T) {
	inBubble(t, "cached", func(w *world) {
		w.start(firn.Config{Layout: shardedLayout}).stop()
		for _, other := range []string{"time=41,worker=7,seq=8,shard=7", "time=41,worker=7,seq=8"} {
			w.refused(firn.Config{Layout: bubbleLayout(other)}, 0, firn.ErrLayoutMismatch)
		}
	})
}
