package testserver

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"
)

// RedisCluster is a kind of Group only.
const RedisCluster Kind = "cluster"

// Groups has the kinds of Group. Postgres, MySQL and Redis have one replica.
// Sentinel is Redis with two, watched by a Sentinel. RedisCluster has two as
// well, and two more masters that hold a slot each and are there to vote.
var Groups = []Kind{Postgres, MySQL, Redis, Sentinel, RedisCluster}

// A Group is a primary with asynchronous replicas, all with settings that firn
// accepts. It fails over only in Promote, however slow the machine. Its methods
// must not be called concurrently.
type Group struct {
	topology topology
	opts     GroupOptions
	primary  *Server
	replicas []*Server
	all      []*Server
	lagSince time.Time // zero while the replicas follow
	stalled  bool
}

// A topology is what differs between the kinds of Group.
type topology interface {
	build(*Group) error
	url(*Group) string
	sync(*Group) error
	stall(*Group) error
	cut(*Group) error
	mend(*Group) error
	promote(*Group) error // sets the group's primary and replicas
}

// StartGroup runs a group until the test ends. It skips the test as Start does.
func StartGroup(t testing.TB, kind Kind) *Group {
	t.Helper()
	return startGroup(t, kind, GroupOptions{})
}

func startGroup(t testing.TB, kind Kind, opts GroupOptions) *Group {
	t.Helper()
	g, err := launchGroup(kind, opts)
	need(t, err)
	t.Cleanup(g.Stop)
	return g
}

// LaunchGroup runs a group and waits until its replicas are in sync. The caller
// calls Stop.
func LaunchGroup(kind Kind) (*Group, error) { return launchGroup(kind, GroupOptions{}) }

func launchGroup(kind Kind, opts GroupOptions) (*Group, error) {
	g := &Group{opts: opts, topology: map[Kind]topology{
		Postgres: postgresGroup{}, Patroni: patroniGroup{}, MySQL: mysqlGroup{},
		Redis: redisPair{}, Sentinel: &sentinelGroup{}, RedisCluster: clusterGroup{},
	}[kind]}
	if g.topology == nil {
		return nil, fmt.Errorf("testserver: %s is no kind of group", kind)
	}
	err := g.topology.build(g)
	if err == nil {
		err = g.Sync()
	}
	if err != nil {
		g.Stop()
		return nil, err
	}
	return g, nil
}

func (g *Group) launch(kind Kind, opts Options) (*Server, error) {
	s, err := Launch(kind, opts)
	if err == nil {
		g.all = append(g.all, s)
	}
	return s, err
}

// join launches the primary, or a replica if there is a primary.
func (g *Group) join(kind Kind, opts Options) error {
	s, err := g.launch(kind, opts)
	if err == nil && g.primary == nil {
		g.primary = s
	} else if err == nil {
		g.replicas = append(g.replicas, s)
	}
	return err
}

// URL returns a URL that follows a failover: through the Sentinel, the cluster's
// nodes, or both SQL hosts. Those have the replica first, so new connections reach
// it once it is promoted, while open ones stay on the old primary. Plain Redis has
// no such URL, and gives that of its present primary.
func (g *Group) URL() string { return g.topology.url(g) }

// Primary returns the server that was promoted last, or else the first primary.
func (g *Group) Primary() *Server { return g.primary }

// Replicas returns the replicas that are running. Kill ends one.
func (g *Group) Replicas() []*Server {
	return slices.DeleteFunc(slices.Clone(g.replicas), func(s *Server) bool { return !s.running() })
}

// Sync waits until the replicas have every write made so far.
func (g *Group) Sync() error {
	if !g.lagSince.IsZero() {
		return errors.New("testserver: Sync after Stall or Cut needs Mend")
	}
	return g.topology.sync(g)
}

// Stall makes the replicas miss all later writes, and none before. A Redis primary
// goes on seeing them online and without lag. On SQL it is the same as Cut.
func (g *Group) Stall() error {
	if err := g.beginLag(); err != nil {
		return err
	}
	g.stalled = true
	return g.topology.stall(g)
}

// Cut is like Stall, but the replicas disconnect.
func (g *Group) Cut() error {
	if err := g.beginLag(); err != nil {
		return err
	}
	g.stalled = false
	return g.topology.cut(g)
}

func (g *Group) beginLag() error {
	if !g.lagSince.IsZero() {
		return nil
	}
	err := g.Sync()
	g.lagSince = time.Now()
	return err
}

// Mend ends a Stall or Cut, and waits until the replicas have caught up.
func (g *Group) Mend() error {
	g.lagSince, g.stalled = time.Time{}, false
	if err := g.topology.mend(g); err != nil {
		return err
	}
	return g.Sync()
}

// Crash ends the primary at once.
func (g *Group) Crash() { g.primary.Crash() }

// Promote makes a replica the primary, and returns when that takes writes and URL
// leads to it. After Crash, Sentinel and the cluster elect it; otherwise they are
// told to fail over, and in time make a replica of the old primary. In the other
// groups the old primary goes on taking writes until its own Crash.
func (g *Group) Promote() error {
	if len(g.Replicas()) == 0 {
		return errors.New("testserver: no replica to promote")
	}
	if g.stalled {
		if err := g.Cut(); err != nil {
			return err
		}
	}
	err := g.topology.promote(g)
	g.lagSince = time.Time{}
	return err
}

// Stop ends all servers and removes their data.
func (g *Group) Stop() {
	for _, s := range slices.Backward(g.all) {
		s.Stop()
	}
}

func (g *Group) tellReplicas(commands ...string) error {
	return g.eachReplica(func(s *Server) error { return s.tell(commands...) })
}

func (g *Group) eachReplica(do func(*Server) error) error {
	for _, s := range g.Replicas() {
		if err := do(s); err != nil {
			return err
		}
	}
	return nil
}

// promoteOnly promotes the first replica by commands, and forgets the old primary.
func (g *Group) promoteOnly(commands ...string) error {
	g.primary, g.replicas = g.replicas[0], nil
	return g.primary.tell(commands...)
}
