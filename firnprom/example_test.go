package firnprom_test

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/firnprom"
	"github.com/firn-id/firn/store/memstore"
)

func ExampleNewCollector() {
	gen, err := atomicnode.New(context.Background(), firn.Config{Store: memstore.New()})
	if err != nil {
		log.Fatal(err)
	}
	defer gen.Close()

	registry := prometheus.NewRegistry()
	registry.MustRegister(firnprom.NewCollector(gen))

	// A service would serve promhttp.HandlerFor(registry, …) instead.
	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range families {
		if f.GetName() == "firn_workers_held" {
			fmt.Println(f.GetName(), f.GetMetric()[0].GetGauge().GetValue())
		}
	}
	// Output: firn_workers_held 1
}
