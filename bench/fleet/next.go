package main

import (
	"context"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/memstore"
)

// nextCost returns the median nanoseconds of Next on the server and in memory,
// from rounds that take turns.
func nextCost(url string, round time.Duration) (there, inMemory float64, err error) {
	const rounds = 9
	// The sequence is wide, so that the layout's rate is not what is measured.
	const spec = "time=41,worker=1,seq=21"
	if err := spaces.Init(url, spec, "cost"); err != nil {
		return 0, 0, err
	}
	ctx := context.Background()
	server, err := store.Open(ctx, url)
	if err != nil {
		return 0, 0, err
	}
	defer server.Close()
	layout, err := firn.ParseLayout(spec)
	if err != nil {
		return 0, 0, err
	}
	var gens [2]*cachedgen.Generator
	for i, s := range []firn.Store{server, memstore.New()} {
		// The reservation is short, so that renewals fall inside the rounds.
		cfg := firn.Config{Store: s, Namespace: "cost", Layout: layout, Reserve: time.Second, Logger: quiet}
		if gens[i], err = cachedgen.New(ctx, cfg); err != nil {
			return 0, 0, err
		}
		defer gens[i].Close()
	}
	var costs [2][]float64
	for i := range 2 * rounds {
		cost, err := timeNext(gens[i%2], round)
		if err != nil {
			return 0, 0, err
		}
		costs[i%2] = append(costs[i%2], cost)
	}
	return median(costs[0]), median(costs[1]), nil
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
