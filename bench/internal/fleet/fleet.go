// Package fleet measures generators and counters on real stores: a thousand starts
// at once, starts after a failover or through a lender, the calls of young and old
// holders, and a counter's reservation without and with a replica.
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
	against, measure, servers     string
}

// A measurement adds the rows of a table for one kind of server.
type measurement struct {
	usual, others string // the servers by default, and those that -servers may name as well
	textColumns   int
	heading       string
	rows          func(rows *table.Rows, kind testserver.Kind, o options) error
}

var measurements = map[string]measurement{
	"starts":   {"postgres,mysql,redis,etcd,zk", ",etcd3,kubernetes", 1, "clients\tstarted\tmedian\tlast\tcalls, mean\tcalls, most\tNext\tagainst memstore\tagainst files", crowdedStart},
	"failover": {"postgres,mysql,redis,sentinel,cluster", ",patroni", 2, "after\ta free worker\ta crashed fixed worker", pauses},
	"ranges":   {"postgres,mysql,redis", "", 2, "set-up\ta range\tthe other build\tratio", ranges},
	"calls":    {"postgres", ",mysql,redis,sentinel,cluster,patroni", 3, "holder\tage\twrites a minute\treads a minute", calls},
	"lent":     {"postgres", ",mysql,redis,etcd,zk,etcd3,kubernetes", 1, "borrowers\tmedian\tlast\tNext\tagainst files", borrowed},
}

// Define adds the section's flags, and returns what runs it.
func Define(f *cli.Flags) func(stdout io.Writer) error {
	if os.Getenv(drawerEnv) != "" {
		return draw
	}
	o := new(options)
	f.Program(&o.against, "against", "another build of this `program`, whose ranges are timed in turn with this one's")
	f.Count(&o.generators, "n", 1000, 1, 1024, "generators to start, at most 1024")
	f.Count(&o.clients, "clients", 0, 0, 0, "store clients that they share (default one each, as separate processes have;\n"+
		"but 10 on PostgreSQL, which forks for every connection and admits 100 by default)")
	f.Length(&o.limit, "limit", 10*time.Second, 1, 0, "exit with 1 unless all have a worker within this time")
	f.Length(&o.round, "round", 100*time.Millisecond, 1, 0, "length of each timed round of Next")
	f.Count(&o.counters, "counters", 20_000, 0, 0, "the idle counters of the set whose calls are counted")
	f.Length(&o.old, "old", 5*time.Minute, 1, 0, "the age from which the calls of old holders are counted")
	f.StringVar(&o.measure, "measure", "starts", "starts, failover, calls, ranges or lent")
	f.StringVar(&o.servers, "servers", "", "servers to try (default postgres,mysql,redis,etcd,zk, and etcd3 is a cluster of three;\n"+
		"kubernetes takes kube-apiserver and kubectl on the path;\n"+
		"for failover postgres,mysql,redis,sentinel,cluster; for calls and lent postgres; for ranges postgres,mysql,redis)")
	f.Check(func() error {
		if o.clients > o.generators {
			return fmt.Errorf("-clients %d: give at most -n, which is %d", o.clients, o.generators)
		}
		m := measurements[o.measure]
		o.servers = cmp.Or(o.servers, m.usual)
		return cmp.Or(
			cli.Among("measure", strings.Join(slices.Sorted(maps.Keys(measurements)), ","), o.measure),
			cli.Among("servers", m.usual+m.others, strings.Split(o.servers, ",")...))
	})
	return o.run
}

func (o *options) run(stdout io.Writer) (failures error) {
	fmt.Fprintf(stdout, "%s\n\n", cli.Machine())
	m := measurements[o.measure]
	rows := table.Rows{strings.Split("server\t"+m.heading, "\t")}
	for kind := range strings.SplitSeq(o.servers, ",") {
		if err := m.rows(&rows, testserver.Kind(kind), *o); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", kind, err))
		}
	}
	fmt.Fprint(stdout, rows.Markdown(m.textColumns))
	return failures
}
