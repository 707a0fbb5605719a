package testserver

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Failure detectors are set to never until a primary has crashed, and then to
// soon, so that a busy machine causes no failover. Both are milliseconds.
const never, soon = 600_000, 1000

// replicated lets replicas log in as a user of their own, whom Cut locks out.
var replicated = []string{"--repl-diskless-sync-delay", "0", "--repl-timeout", "600",
	"--user", "replica", "on", "nopass", "+@all", "--masteruser", "replica", "--masterauth", "any"}

func hostAndPort(s *Server) string { return strings.Replace(s.Addr(), ":", " ", 1) }

type redisPair struct{}

func (p redisPair) build(g *Group) error { return p.buildWith(g, 1) }

func (redisPair) buildWith(g *Group, replicas int) error {
	for range 1 + replicas {
		if err := g.join(Redis, Options{Settings: replicated}); err != nil {
			return err
		}
	}
	return g.tellReplicas("REPLICAOF " + hostAndPort(g.primary))
}

func (redisPair) url(g *Group) string { return g.primary.URL() }

func (redisPair) sync(g *Group) error {
	n := len(g.Replicas())
	return g.primary.awaitAnswer(fmt.Sprint("OK\n(integer) 1\n(integer) ", n), "SET sync 1", "DEL sync", fmt.Sprint("WAIT ", n, " 1000"))
}

// A paused replica applies nothing, but goes on reporting its offset.
func (redisPair) stall(g *Group) error {
	return g.tellReplicas(fmt.Sprint("CLIENT PAUSE ", never, " WRITE"))
}

func (redisPair) cut(g *Group) error {
	if g.primary.running() {
		if err := g.primary.tell("ACL SETUSER replica off", "CLIENT KILL TYPE replica"); err != nil {
			return err
		}
	}
	return g.tellReplicas("CLIENT KILL TYPE master", "CLIENT UNPAUSE") // drops what a stalled one has received
}

func (redisPair) mend(g *Group) error {
	return errors.Join(g.primary.tell("ACL SETUSER replica on"), g.tellReplicas("CLIENT UNPAUSE"))
}

func (redisPair) promote(g *Group) error { return g.promoteOnly("REPLICAOF NO ONE") }

// awaitElection waits for a replica that is chosen, and swaps it with the primary.
func awaitElection(g *Group, chosen func(*Server) bool) error {
	return eventually(func() error {
		i := slices.IndexFunc(g.replicas, chosen)
		if i < 0 {
			return errors.New("testserver: no replica was promoted")
		}
		g.primary, g.replicas[i] = g.replicas[i], g.primary
		return nil
	})
}

// names reports whether a Sentinel takes a server for the master.
func (s *Server) names(master *Server) bool {
	answer, _ := s.Ask("SENTINEL GET-MASTER-ADDR-BY-NAME main")
	return strings.Contains(answer, `"`+portOf(master.Addr())+`"`)
}

type sentinelGroup struct {
	redisPair
	sentinel *Server
}

func (p *sentinelGroup) build(g *Group) (err error) {
	if err := p.buildWith(g, 2); err != nil {
		return err
	}
	if err := g.Sync(); err != nil { // or Sentinel finds the replicas only 10 s later
		return err
	}
	p.sentinel, err = g.launch(Sentinel, Options{Settings: []string{
		"sentinel monitor main " + hostAndPort(g.primary) + " 1",
		fmt.Sprint("sentinel down-after-milliseconds main ", never),
		"sentinel failover-timeout main 10000",
		"sentinel parallel-syncs main 2",
	}})
	if err != nil {
		return err
	}
	// Sentinel would rest for 30 s after the machine has held it up for 2 s.
	if err := p.sentinel.tell(fmt.Sprint("SENTINEL DEBUG tilt-trigger ", never)); err != nil {
		return err
	}
	return p.sentinel.awaitAnswer("slaves=2", "INFO sentinel")
}

func (p *sentinelGroup) url(*Group) string { return p.sentinel.URL() + "?master=main" }

func (p *sentinelGroup) promote(g *Group) error {
	downAfter := func(ms int64) error {
		return p.sentinel.tell(fmt.Sprint("SENTINEL SET main down-after-milliseconds ", ms))
	}
	var err error
	switch {
	case g.primary.running():
		err = p.sentinel.awaitAnswer("OK", "SENTINEL FAILOVER main")
	case g.lagSince.IsZero():
		err = downAfter(soon)
	default: // Sentinel passes over a replica that was cut off for ten times as long
		err = downAfter(max(soon, time.Since(g.lagSince).Milliseconds()/5))
	}
	if err != nil {
		return err
	}
	err = awaitElection(g, p.sentinel.names)
	return errors.Join(err, downAfter(never))
}

type clusterGroup struct{ redisPair }

func (clusterGroup) build(g *Group) error {
	var meet []string
	for i, slots := range []string{"2 16383", "", "", "0 0", "1 1"} {
		s, err := g.launch(Redis, Options{Settings: replicated, clustered: true})
		if err != nil {
			return err
		}
		commands := slices.Clone(meet)
		if slots == "" {
			g.replicas = append(g.replicas, s)
		} else {
			commands = slices.Insert(commands, 0, fmt.Sprint("CLUSTER SET-CONFIG-EPOCH ", i+1), "CLUSTER ADDSLOTSRANGE "+slots)
		}
		if err := s.tell(commands...); err != nil {
			return err
		}
		meet = append(meet, fmt.Sprint("CLUSTER MEET ", hostAndPort(s), " ", s.members[0].sidePort))
	}
	g.primary = g.all[0]
	id, err := g.primary.Ask("CLUSTER MYID")
	if err != nil {
		return err
	}
	for _, s := range g.replicas {
		if err := s.awaitAnswer("OK", "CLUSTER REPLICATE "+id); err != nil {
			return err
		}
	}
	for _, s := range g.all { // a master votes only for a replica that it knows as one
		if err := errors.Join(s.awaitAnswer("2) ", "CLUSTER REPLICAS "+id), s.awaitAnswer("cluster_state:ok", "CLUSTER INFO")); err != nil {
			return err
		}
	}
	return nil
}

func (clusterGroup) url(g *Group) string {
	var addrs []string
	for _, s := range g.all {
		addrs = append(addrs, s.Addr())
	}
	return g.primary.URLAt(addrs...) + "?cluster=true"
}

func (clusterGroup) promote(g *Group) error {
	tellAll := func(do func(*Server) error) (err error) {
		for _, s := range g.all {
			if s.running() {
				err = errors.Join(err, do(s))
			}
		}
		return err
	}
	timeout := func(ms int) error {
		return tellAll(func(s *Server) error { return s.tell(fmt.Sprint("CONFIG SET cluster-node-timeout ", ms)) })
	}
	var err error
	old := g.primary
	switch {
	case !old.running():
		err = timeout(soon)
	case g.lagSince.IsZero():
		err = g.Replicas()[0].tell("CLUSTER FAILOVER")
	default: // the plain command would wait for the replica to catch up
		err = g.Replicas()[0].tell("CLUSTER FAILOVER FORCE")
	}
	if err != nil {
		return err
	}
	err = awaitElection(g, func(s *Server) bool {
		answer, _ := s.Ask("INFO replication")
		return strings.Contains(answer, "role:master")
	})
	if err != nil {
		return err
	}
	id, err := g.primary.Ask("CLUSTER MYID")
	if err != nil {
		return err
	}
	err = g.eachReplica(func(s *Server) error { // Redis 8 can leave one following the old master for good
		if info, _ := s.Ask("INFO replication"); s == old || strings.Contains(info, "master_port:"+portOf(g.primary.Addr())) {
			return nil
		}
		return s.awaitAnswer("OK", "CLUSTER REPLICATE "+id)
	})
	return errors.Join(err, timeout(never), tellAll(func(s *Server) error { return s.awaitAnswer("cluster_state:ok", "CLUSTER INFO") }))
}
