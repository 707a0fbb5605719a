// Command fleet starts a thousand generators at once on each kind of server,
// and reports how soon all had a worker, how many store calls that took, and
// what Next costs there beside the memory store and the file store.
//
// With "-measure failover" it reports how long a start takes after each kind of
// failover, and with "-measure calls" how often generators and counters call the
// store while their reservations are young, and later. "-measure ranges" times a
// counter's reservation without and with a replica.
//
// It runs the servers itself, on loopback, from Debian's packages or conda-forge's. Generators
// and server share the machine, so the times include the work of both.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/firn-id/firn/internal/test/testserver"
)

type options struct {
	generators, clients, counters int
	limit, round, old             time.Duration
	against                       string
}

// A measurement writes the rows of a table for one kind of server.
type measurement struct {
	servers, heading string
	rows             func(table io.Writer, kind testserver.Kind, o options) error
}

var measurements = map[string]measurement{
	"starts":   {"postgres,mysql,redis,etcd,zk", "clients\tstarted\tmedian\tlast\tcalls, mean\tcalls, most\tNext\tagainst memstore\tagainst files", crowdedStart},
	"failover": {"postgres,mysql,redis,sentinel,cluster", "after\ta free worker\ta crashed fixed worker", pauses},
	"ranges":   {"postgres,mysql,redis", "set-up\ta range\tthe other build\tratio", ranges},
	"calls":    {"postgres", "holder\tage\twrites a minute\treads a minute", calls},
}

func main() {
	if url := os.Getenv(drawerEnv); url != "" {
		if err := draw(url); err != nil {
			log.Fatal(err)
		}
		return
	}
	var o options
	flag.StringVar(&o.against, "against", "", "another build of this `program`, whose ranges are timed in turn with this one's")
	flag.IntVar(&o.generators, "n", 1000, "generators to start, at most 1024")
	flag.IntVar(&o.clients, "clients", 0, "store clients that they share (default one each, as separate processes have;\n"+
		"but 10 on PostgreSQL, which forks for every connection and admits 100 by default)")
	flag.DurationVar(&o.limit, "limit", 10*time.Second, "exit with 1 unless all have a worker within this time")
	flag.DurationVar(&o.round, "round", 100*time.Millisecond, "length of each timed round of Next")
	flag.IntVar(&o.counters, "counters", 20_000, "the idle counters of the set whose calls are counted")
	flag.DurationVar(&o.old, "old", 5*time.Minute, "the age from which the calls of old holders are counted")
	name := flag.String("measure", "starts", "starts, failover, calls or ranges")
	servers := flag.String("servers", "", "servers to try (default postgres,mysql,redis,etcd,zk, and etcd3 is a cluster of three;\n"+
		"kubernetes takes kube-apiserver and kubectl on the path;\n"+
		"for failover postgres,mysql,redis,sentinel,cluster; for calls postgres; for ranges postgres,mysql,redis)")
	flag.Parse()
	m, known := measurements[*name]
	if !known || o.old <= 0 || flag.NArg() > 0 || o.generators < 1 || o.generators > 1024 || o.clients < 0 || o.clients > o.generators || o.round <= 0 {
		flag.Usage()
		os.Exit(2)
	}

	fmt.Printf("%s/%s, %d CPUs, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "server\t%s\t\n", m.heading)
	var failures []error
	for kind := range strings.SplitSeq(cmp.Or(*servers, m.servers), ",") {
		if err := m.rows(table, testserver.Kind(kind), o); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", kind, err))
		}
	}
	if err := errors.Join(append(failures, table.Flush())...); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// crowdedStart writes a server's row of the table, if it gets that far.
func crowdedStart(table io.Writer, kind testserver.Kind, o options) error {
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
	if len(s.times) == 0 {
		return err
	}
	last, total := slices.Max(s.times), uint64(0)
	for _, calls := range s.calls {
		total += calls
	}
	if err == nil && last > o.limit {
		err = fmt.Errorf("the last generator took more than %v", o.limit)
	}
	fmt.Fprintf(table, "%s\t%d\t%d\t%.2f s\t%.2f s\t%.1f\t%d\t%.2f ns\t%.2f\t%.2f\t\n", kind, o.clients, len(s.times),
		median(s.times).Seconds(), last.Seconds(),
		float64(total)/float64(len(s.calls)), slices.Max(s.calls), cost[0], cost[0]/cost[1], cost[0]/cost[2])
	return err
}

func median[T float64 | time.Duration](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
