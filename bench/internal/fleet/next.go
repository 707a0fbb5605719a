package fleet

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/bench/internal/stats"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/filestore"
	"github.com/firn-id/firn/store/memstore"
)

// wide keeps the layout's rate from being what is measured.
const wide = "time=41,worker=1,seq=21"

// nextCost returns the median nanoseconds of Next on the server, in memory and on files.
func nextCost(url string, round time.Duration) ([]float64, error) {
	if err := spaces.Init(url, wide, "cost"); err != nil {
		return nil, err
	}
	return costBesideFiles(url, 9, round, memstore.New())
}

// costBesideFiles returns the median nanoseconds of Next on the store at url, on the
// others and on files, from rounds that take turns.
func costBesideFiles(url string, rounds int, round time.Duration, others ...firn.Store) (medians []float64, _ error) {
	server, err := store.Open(context.Background(), url)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	layout, err := firn.ParseLayout(wide)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "firn-fleet-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	files, err := filestore.Open(dir)
	if err != nil {
		return nil, err
	}
	var gens []*cachedgen.Generator
	for _, s := range slices.Concat([]firn.Store{server}, others, []firn.Store{files}) {
		// The reservation is short, so that renewals fall inside the rounds.
		gen, err := start(firn.Config{Store: s, Namespace: "cost", Layout: layout, Reserve: time.Second}, time.Minute)
		if err != nil {
			return nil, err
		}
		defer gen.Close()
		gens = append(gens, gen)
	}
	costs, err := stats.InTurn(rounds, len(gens), func(i int) (float64, error) { return timeNext(gens[i], round) })
	for _, cost := range costs {
		medians = append(medians, cost.Median())
	}
	return medians, err
}

func timeNext(gen *cachedgen.Generator, round time.Duration) (nanos float64, err error) {
	const batch = 1 << 16
	calls, began := 0, time.Now()
	for ; calls == 0 || time.Since(began) < round; calls += batch {
		for range batch {
			if _, err := gen.Next(); err != nil {
				return 0, err
			}
		}
	}
	return float64(time.Since(began)) / float64(calls), nil
}
