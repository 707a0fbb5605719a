package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
)

func init() {
	measurements["lent"] = measurement{"postgres", "borrowers\tmedian\tlast\tNext\tagainst files", borrowed}
}

// borrowed writes the row for a server that one "firn serve" lends.
func borrowed(table io.Writer, kind testserver.Kind, o options) error {
	const wide = "time=41,worker=1,seq=21" // so that the layout's rate is not what is measured
	server, err := testserver.Launch(kind, testserver.Options{})
	if err != nil {
		return err
	}
	defer server.Stop()
	dir, err := os.MkdirTemp("", "firn-lent-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, err := servetest.Build(dir)
	if err != nil {
		return err
	}
	token := rand.Text()
	if err := os.Setenv(lend.TokenVariable, token); err != nil {
		return err
	}
	urls := map[string]string{}
	for name, layout := range map[string]string{"default": "twitter", "cost": wide} {
		if err := spaces.Init(server.URL(), layout, name); err != nil {
			return err
		}
		lender, err := binary.With(lend.TokenVariable+"="+token).Serve("--lend-store", "--store", server.URL(), "--namespace", name, "--layout", layout)
		if err != nil {
			return err
		}
		defer lender.Kill()
		urls[name] = "http://" + lender.HTTP
	}

	costs, err := costsOn([]string{urls["cost"], "file:" + dir + "/store"}, wide, o.round)
	if err != nil {
		return err
	}
	o.clients = o.generators
	s, err := stampede(urls["default"], o)
	if err != nil {
		return err
	}
	fmt.Fprintf(table, "%s\t%d\t%.2f s\t%.2f s\t%.2f ns\t%.2f\t\n", kind, len(s.times), median(s.times).Seconds(), slices.Max(s.times).Seconds(),
		median(costs[0]), median(costs[0])/median(costs[1]))
	return nil
}

// costsOn times Next on each store, in rounds that take turns and have renewals inside them.
func costsOn(urls []string, spec string, round time.Duration) ([][]float64, error) {
	const rounds = 21
	layout, err := firn.ParseLayout(spec)
	if err != nil {
		return nil, err
	}
	gens, costs := make([]*cachedgen.Generator, len(urls)), make([][]float64, len(urls))
	for i, url := range urls {
		s, err := store.Open(context.Background(), url)
		if err != nil {
			return nil, err
		}
		defer s.Close()
		if gens[i], err = start(firn.Config{Store: s, Namespace: "cost", Layout: layout, Reserve: time.Second}, time.Minute); err != nil {
			return nil, err
		}
		defer gens[i].Close()
	}
	for turn := range rounds * len(gens) {
		i := turn % len(gens)
		cost, err := timeNext(gens[i], round)
		if err != nil {
			return nil, err
		}
		costs[i] = append(costs[i], cost)
	}
	return costs, nil
}
