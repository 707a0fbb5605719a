// Package fleet starts a thousand generators at once on each kind of server,
// and reports how soon all had a worker, how many store calls that took, and
// what Next costs there beside the memory store and the file store.
//
// With "-measure failover" it reports how long a start takes after each kind of
// failover, and with "-measure calls" how often generators and counters call the
// store while their reservations are young, and later. "-measure ranges" times a
// counter's reservation without and with a replica, and "-measure lent" starts
// generators through a lender.
//
// It runs the servers itself, on loopback, from Debian's packages or conda-forge's. Generators
// and server share the machine, so the times include the work of both.
package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/firn-id/firn/bench/internal/cli"
	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/test/testserver"
)

type options struct {
	generators, clients, counters int
	limit, round, old             time.Duration
	against                       string
}

// A measurement adds the rows of a table for one kind of server.
type measurement struct {
	usual       string // the servers, unless -servers names others
	possible    []testserver.Kind
	textColumns int
	heading     string
	rows        func(rows *table.Rows, kind testserver.Kind, o options) error
}

var (
	single = slices.Concat(testserver.All, []testserver.Kind{testserver.EtcdCluster, testserver.Kubernetes})
	groups = slices.Concat(testserver.Groups, []testserver.Kind{testserver.Patroni})
	either = []testserver.Kind{testserver.Postgres, testserver.MySQL, testserver.Redis}
)

var measurements = map[string]measurement{
	"starts":   {"postgres,mysql,redis,etcd,zk", single, 1, "clients\tstarted\tmedian\tlast\tcalls, mean\tcalls, most\tNext\tagainst memstore\tagainst files", crowdedStart},
	"failover": {"postgres,mysql,redis,sentinel,cluster", groups, 2, "after\ta free worker\ta crashed fixed worker", pauses},
	"ranges":   {"postgres,mysql,redis", either, 2, "set-up\ta range\tthe other build\tratio", ranges},
	"calls":    {"postgres", groups, 3, "holder\tage\twrites a minute\treads a minute", calls},
	"lent":     {"postgres", single, 1, "borrowers\tmedian\tlast\tNext\tagainst files", borrowed},
}

// Run takes one measurement on each server, and goes on after one that fails.
func Run(f cli.Flags, stdout io.Writer) error {
	if url := os.Getenv(drawerEnv); url != "" {
		return draw(url, stdout)
	}
	var o options
	f.StringVar(&o.against, "against", "", "another build of this `program`, whose ranges are timed in turn with this one's")
	f.IntVar(&o.generators, "n", 1000, "generators to start, at most 1024")
	f.IntVar(&o.clients, "clients", 0, "store clients that they share (default one each, as separate processes have;\n"+
		"but 10 on PostgreSQL, which forks for every connection and admits 100 by default)")
	f.DurationVar(&o.limit, "limit", 10*time.Second, "exit with 1 unless all have a worker within this time")
	f.DurationVar(&o.round, "round", 100*time.Millisecond, "length of each timed round of Next")
	f.IntVar(&o.counters, "counters", 20_000, "the idle counters of the set whose calls are counted")
	f.DurationVar(&o.old, "old", 5*time.Minute, "the age from which the calls of old holders are counted")
	name := f.String("measure", "starts", "starts, failover, calls, ranges or lent")
	servers := f.String("servers", "", "servers to try (default postgres,mysql,redis,etcd,zk, and etcd3 is a cluster of three;\n"+
		"kubernetes takes kube-apiserver and kubectl on the path;\n"+
		"for failover postgres,mysql,redis,sentinel,cluster; for calls and lent postgres; for ranges postgres,mysql,redis)")
	var m measurement
	var kinds []testserver.Kind
	err := f.Read(func() error {
		m = measurements[*name]
		for kind := range strings.SplitSeq(cmp.Or(*servers, m.usual), ",") {
			kinds = append(kinds, testserver.Kind(kind))
		}
		return cmp.Or(
			cli.Among("measure", slices.Sorted(maps.Keys(measurements)), *name),
			cli.Among("servers", m.possible, kinds...),
			cli.Within("n", o.generators, 1, 1024),
			cli.Within("clients", o.clients, 0, o.generators),
			cli.AtLeast("counters", o.counters, 0),
			cli.AtLeast("limit", o.limit, 1),
			cli.AtLeast("round", o.round, 1),
			cli.AtLeast("old", o.old, 1),
			cli.Program("against", o.against))
	})
	if err != nil {
		return err
	}

	fmt.Fprintf(stdout, "%s\n\n", cli.Machine())
	var rows table.Rows
	rows.Addf("server\t%s", m.heading)
	for _, kind := range kinds {
		if failure := m.rows(&rows, kind, o); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", kind, failure))
		}
	}
	fmt.Fprint(stdout, rows.Markdown(m.textColumns))
	return err
}
