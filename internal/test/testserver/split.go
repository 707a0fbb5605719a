package testserver

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A Split is a Redis master, two replicas and three Sentinels, on a network that can
// be cut in two. The master is on the near side, and the replicas are on the far one.
//
// Each server has a gate, which is a relay by which the other side knows it. Redis
// passes addresses around, so the gates translate them, or they would be bypassed.
type Split struct {
	group     Group
	near      []*Server
	sentinels []*Server
}

// StartSplit runs a Split until the test ends, with none or one of the Sentinels on
// the near side. It skips the test as Start does.
func StartSplit(t testing.TB, nearSentinels int) *Split {
	t.Helper()
	s := &Split{group: Group{topology: redisPair{}}}
	t.Cleanup(s.group.Stop)
	need(t, s.build(nearSentinels))
	return s
}

func (s *Split) build(nearSentinels int) error {
	g := &s.group
	for range 3 { // a snapshot passes the gates too
		err := g.join(Redis, Options{Settings: []string{"--repl-diskless-sync-delay", "0", "--rdbchecksum", "no", "--rdbcompression", "no"}})
		if err != nil {
			return err
		}
	}
	for range 3 {
		sentinel, err := g.launch(Sentinel, Options{})
		if err != nil {
			return err
		}
		s.sentinels = append(s.sentinels, sentinel)
	}
	s.near = append([]*Server{g.primary}, s.sentinels[:nearSentinels]...)
	if err := s.openGates(); err != nil {
		return err
	}
	master := func(near bool) string { return strings.Replace(s.addr(g.primary, near), ":", " ", 1) }
	if err := g.tellReplicas("REPLICAOF " + master(false)); err != nil {
		return err
	}
	if err := g.Sync(); err != nil {
		return err
	}
	for i, sentinel := range s.sentinels {
		err := sentinel.tell(fmt.Sprint("SENTINEL DEBUG tilt-trigger ", never), "SENTINEL MONITOR main "+master(i < nearSentinels)+" 2",
			fmt.Sprint("SENTINEL SET main failover-timeout 5000 down-after-milliseconds ", never))
		if err != nil {
			return err
		}
	}
	for _, sentinel := range s.sentinels {
		if err := sentinel.awaitAnswer("slaves=2,sentinels=3", "INFO sentinel"); err != nil {
			return err
		}
	}
	return nil
}

// redisPort matches the ways in which Redis and Sentinel spell a port.
var redisPort = regexp.MustCompile(`(127\.0\.0\.1|port)([ ,:=]|\r\n\$5\r\n)\d{5}`)

// openGates makes whatever crosses the border swap each server's port with its gate's.
func (s *Split) openGates() error {
	other := map[string]string{}
	for _, server := range s.group.all {
		gate, err := server.relay(server.Addr())
		if err != nil {
			return err
		}
		own, gates := portOf(server.Addr()), portOf(gate.Addr())
		other[own], other[gates] = gates, own
	}
	swap := func(match []byte) []byte {
		at := len(match) - 5
		copy(match[at:], other[string(match[at:])])
		return match
	}
	s.eachGate(func(gate *Relay) {
		gate.locked(func() { gate.rewrite = func(data []byte) []byte { return redisPort.ReplaceAllFunc(data, swap) } })
	})
	return nil
}

func (s *Split) eachGate(do func(*Relay)) {
	for _, server := range s.group.all {
		do(server.relays[0])
	}
}

// addr returns a server's address as one side knows it.
func (s *Split) addr(server *Server, near bool) string {
	if slices.Contains(s.near, server) == near {
		return server.Addr()
	}
	return server.relays[0].Addr()
}

func (s *Split) url(near bool) string {
	var addrs []string
	for _, sentinel := range s.sentinels {
		addrs = append(addrs, s.addr(sentinel, near))
	}
	return s.sentinels[0].URLAt(addrs...) + "?master=main"
}

// NearURL lists the Sentinels for a client on the master's side.
func (s *Split) NearURL() string { return s.url(true) }

// FarURL lists them for a client on the replicas' side.
func (s *Split) FarURL() string { return s.url(false) }

// Cut parts the sides, and returns when the far Sentinels name a new master.
func (s *Split) Cut() error { return s.cut(s.group.all, 5*soon) }

// CutServers is Cut, except that clients still reach every Sentinel, and that the Sentinels
// take their default of 30 s to give up on the master. None may be on the near side.
func (s *Split) CutServers() error {
	return s.cut(append(s.group.Replicas(), s.group.primary), 30_000)
}

// ResetNear makes the near Sentinels forget the others, as a restart without their file does.
func (s *Split) ResetNear() error {
	for _, sentinel := range s.near[1:] {
		if err := sentinel.tell("SENTINEL RESET main"); err != nil {
			return err
		}
	}
	return nil
}

func (s *Split) cut(servers []*Server, downAfterMillis int) error {
	if err := s.group.Sync(); err != nil {
		return err
	}
	for _, server := range servers {
		server.relays[0].Cut()
	}
	far := s.sentinels[len(s.near)-1:]
	downAfter := func(ms int) error {
		for _, sentinel := range far {
			if err := sentinel.tell(fmt.Sprint("SENTINEL SET main down-after-milliseconds ", ms)); err != nil {
				return err
			}
		}
		return nil
	}
	if err := downAfter(downAfterMillis); err != nil {
		return err
	}
	err := awaitElection(&s.group, func(replica *Server) bool {
		return !slices.ContainsFunc(far, func(sentinel *Server) bool { return !sentinel.names(replica) })
	})
	if err != nil {
		return err
	}
	return downAfter(never)
}

// Mend joins the sides. The Sentinels then make a replica of the old master.
func (s *Split) Mend() { s.eachGate((*Relay).Mend) }
