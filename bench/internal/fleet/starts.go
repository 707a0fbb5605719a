package fleet

import (
	"fmt"
	"slices"

	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/test/testserver"
)

// crowdedStart adds a server's row of the table, if it gets that far.
func crowdedStart(rows *table.Rows, kind testserver.Kind, o options) error {
	if o.clients == 0 {
		if o.clients = o.generators; kind == testserver.Postgres {
			o.clients = min(o.generators, 10)
		}
	}
	// The SQL servers' defaults admit about a hundred clients.
	connections := fmt.Sprint("--max_connections=", min(8*o.clients, o.generators)+200)
	server, err := testserver.Launch(kind, testserver.Options{
		Settings: map[testserver.Kind][]string{testserver.Postgres: {connections}, testserver.MySQL: {connections}}[kind],
	})
	if err != nil {
		return err
	}
	defer server.Stop()

	url := server.URL()
	if kind == testserver.Postgres { // or else each client first asks for TLS, on a connection of its own
		url = testserver.WithParam(url, "sslmode=disable")
	}
	cost, err := nextCost(url, o.round)
	if err != nil {
		return err
	}
	s, err := stampede(url, o)
	if len(s.seconds) == 0 {
		return err
	}
	last, total := slices.Max(s.seconds), uint64(0)
	for _, calls := range s.calls {
		total += calls
	}
	if err == nil && last > o.limit.Seconds() {
		err = fmt.Errorf("the last generator took more than %v", o.limit)
	}
	rows.Addf("%s\t%d\t%d\t%.2f s\t%.2f s\t%.1f\t%d\t%.2f ns\t%.2f\t%.2f", kind, o.clients, len(s.seconds),
		s.seconds.Median(), last,
		float64(total)/float64(len(s.calls)), slices.Max(s.calls), cost[0], cost[0]/cost[1], cost[0]/cost[2])
	return err
}
