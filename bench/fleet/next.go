package main

import (
	"context"
	"os"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/filestore"
	"github.com/firn-id/firn/store/memstore"
)

// nextCost returns the median nanoseconds of Next on the server, in memory and on
// files, from rounds that take turns.
func nextCost(url string, round time.Duration) (medians []float64, err error) {
	const rounds = 9
	// The sequence is wide, so that the layout's rate is not what is measured.
	const spec = "time=41,worker=1,seq=21"
	if err := spaces.Init(url, spec, "cost"); err != nil {
		return nil, err
	}
	ctx := context.Background()
	server, err := store.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	layout, err := firn.ParseLayout(spec)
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
	var gens [3]*cachedgen.Generator
	for i, s := range []firn.Store{server, memstore.New(), files} {
		// The reservation is short, so that renewals fall inside the rounds.
		cfg := firn.Config{Store: s, Namespace: "cost", Layout: layout, Reserve: time.Second, Logger: quiet}
		if gens[i], err = cachedgen.New(ctx, cfg); err != nil {
			return nil, err
		}
		defer gens[i].Close()
	}
	var costs [len(gens)][]float64
	for i := range len(gens) * rounds {
		cost, err := timeNext(gens[i%len(gens)], round)
		if err != nil {
			return nil, err
		}
		costs[i%len(gens)] = append(costs[i%len(gens)], cost)
	}
	return []float64{median(costs[0]), median(costs[1]), median(costs[2])}, nil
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
