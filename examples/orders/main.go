// Command orders is a small order service that takes its IDs from firn on its
// hot path, with no call to another service. Every order gets a time-ordered ID
// for programs, and for people a dated order number and a dense invoice number.
// The ID carries the customer's shard, so either finds the order's table among 128.
//
//	go run ./examples/orders -dir /tmp/orders
//	curl -d '{"customer":1001,"item":"skis","quantity":2}' localhost:8081/orders
//	curl localhost:8081/orders/ID
//	curl localhost:8081/customers/1001/orders
//
// The firn command tells which copy made an ID, and how to read one in SQL:
//
//	firn decode --holder --store file:/tmp/orders --namespace orders ID
//	firn layout time=41,worker=7,seq=8,shard=7,caller=shard --sql mysql
//
// Copies that share the directory never give out the same ID or number.
// For copies on several hosts, put pgstore or the like in filestore's place, and create
// the namespace there once, with "firn init". The orders are kept in memory; a real
// service would use the ID as a primary key.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/firnprom"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/filestore"
)

func main() {
	addr := flag.String("listen", "localhost:8081", "the address to listen on")
	dir := flag.String("dir", "", "the directory of firn's records")
	if flag.Parse(); *dir == "" {
		log.Fatal("give a directory, such as -dir /tmp/orders")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ln, err := net.Listen("tcp", *addr)
	if err == nil {
		log.Println("listening on", ln.Addr())
		err = run(ctx, ln, *dir)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// run serves until ctx ends.
func run(ctx context.Context, ln net.Listener, dir string) error {
	st, err := filestore.Open(dir)
	if err != nil {
		return err
	}

	layout, err := firn.ParseLayout(layoutSpec)
	if err != nil {
		return err
	}
	// One generator for the life of the process. Close gives its worker back.
	ids, err := cachedgen.New(ctx, firn.Config{Store: st, Namespace: "orders", Layout: layout})
	if err != nil {
		return err
	}
	defer ids.Close()

	counters, err := segment.New(ctx, segment.Config{Store: st, Namespace: "orders"})
	if err != nil {
		return err
	}
	defer counters.Close()
	// A server that has been emptied refuses this, so the numbers do not start again.
	for _, tag := range []segment.Tag{{Name: "order"}, {Name: "invoice", Next: 1001}} {
		if err := counters.Ensure(ctx, tag); err != nil {
			return err
		}
	}
	// The format is stored, so the firn command and its server give the same series.
	if err := counters.SetFormat(ctx, "order", "SO-{yyyyMMdd}{6}", "UTC"); err != nil {
		return err
	}
	numbers, err := counters.Dated(ctx, "order")
	if err != nil {
		return err
	}
	invoices, err := counters.Counter(ctx, "invoice")
	if err != nil {
		return err
	}

	metrics := prometheus.NewRegistry()
	metrics.MustRegister(firnprom.NewCollector(ids), firnprom.NewSetCollector(counters))
	mux := newShop(layout, ids, numbers.Next, invoices.Next).routes()
	mux.Handle("GET /readyz", ready(ids))
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))

	srv := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- srv.Serve(ln) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		// The requests in hand finish before the generator closes.
		return srv.Shutdown(context.Background())
	}
}
