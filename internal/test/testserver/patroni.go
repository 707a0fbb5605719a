package testserver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Patroni is a kind of Group only: two nodes with Patroni's default timings, and an
// etcd. Cut and Stall part the leader from etcd and from its standby, but not from
// its clients. Patroni then fails over by itself, and Promote only waits for that.
const Patroni Kind = "patroni"

type patroniGroup struct{ postgresGroup }

func (patroniGroup) build(g *Group) error {
	etcd, err := g.launch(Etcd, Options{Settings: []string{"--enable-v2"}})
	if err != nil {
		return err
	}
	if err := g.join(Patroni, Options{name: "node_1", behind: etcd}); err != nil {
		return err
	}
	if err := g.join(Patroni, Options{name: "node_2", behind: etcd}); err != nil {
		return err
	}
	if err := g.primary.awaitAnswer("node_2", "SELECT slot_name FROM pg_replication_slots WHERE active"); err != nil {
		return err
	}
	return g.primary.addLimitedUser()
}

func (patroniGroup) url(g *Group) string { return g.primary.URLAt(g.all[2].Addr(), g.all[1].Addr()) }

func (patroniGroup) cut(g *Group) error {
	for _, r := range g.primary.relays {
		r.Cut()
	}
	return nil
}

func (patroniGroup) mend(g *Group) error {
	for _, s := range g.all {
		for _, r := range s.relays {
			r.Mend()
		}
	}
	return nil
}

func (patroniGroup) promote(g *Group) error {
	if g.lagSince.IsZero() && g.primary.running() {
		return errors.New("testserver: Patroni promotes only after Cut or Crash")
	}
	g.primary, g.replicas = g.replicas[0], nil
	return g.primary.awaitAnswer("leads", "SELECT 'leads' WHERE NOT pg_is_in_recovery()")
}

// Others reach a node, and it reaches etcd, through relays.
const patroniConfig = `scope: firn
name: %s
etcd: {proxy: "http://%s"}
restapi: {listen: "%s", connect_address: "%s"}
watchdog: {mode: "off"}
bootstrap:
  dcs: {ttl: 30, loop_wait: 10, retry_timeout: 10}
  initdb: [{encoding: UTF8}, {auth: trust}, no-sync]
postgresql:
  listen: "%s"
  connect_address: "%s"
  data_dir: %q
  bin_dir: %q
  pgpass: %q
  authentication: {superuser: {username: firn}, replication: {username: replica}}
  basebackup: [{checkpoint: fast}, no-sync]
  parameters: {unix_socket_directories: "", shared_buffers: 16MB, dynamic_shared_memory_type: mmap}
`

// Patroni detaches its PostgreSQL, which would outlive it. This parent adopts such
// orphans, and ends all its children when it is told to quit or Patroni exits.
const patroniParent = `import ctypes, os, psutil, signal, subprocess, sys
PR_SET_CHILD_SUBREAPER, ENDS = 36, (signal.SIGQUIT, signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
def end(*_):
    for s in ENDS:
        signal.signal(s, signal.SIG_IGN)
    while children := psutil.Process().children():
        for child in children:
            child.send_signal(signal.SIGQUIT if child.name() == "postgres" else signal.SIGKILL)
        os.wait()
    os._exit(0)
for s in ENDS:
    signal.signal(s, end)
patroni = subprocess.Popen(sys.argv[1:])
while os.wait()[0] != patroni.pid:
    pass
end()
`

func preparePatroni(s *Server) error {
	const python = "/usr/bin/python3" // the one that has Debian's modules
	m := s.members[0]
	patroni, err := find("patroni", "patroni")
	if err != nil {
		return err
	}
	if m.run(python, "-c", "import etcd") != nil {
		return fmt.Errorf("the Python module etcd is %w (Debian package python3-etcd)", ErrMissing)
	}
	postgres, err := find("postgres", "postgresql")
	if err == nil {
		postgres, err = filepath.EvalSymlinks(postgres) // Patroni needs the programs beside it
	}
	if err != nil {
		return err
	}
	var via []string
	for _, target := range []string{s.opts.behind.Addr(), loopback(m.sidePort), s.Addr()} {
		r, err := s.relay(target)
		if err != nil {
			return err
		}
		via = append(via, r.Addr())
	}
	config := fmt.Appendf(nil, patroniConfig, s.opts.name, via[0], loopback(m.sidePort), via[1], s.Addr(), via[2],
		s.path("data"), filepath.Dir(postgres), s.path("pgpass"))
	m.argv = []string{python, "-c", patroniParent, patroni, s.path("patroni.yml")}
	if err := os.WriteFile(s.path("patroni.yml"), config, 0o600); err != nil {
		return err
	}
	m.attr, err = unprivileged(s.dir)
	return err
}

func patroniReady(m *member) bool {
	return logged("initialized a new cluster")(m) || logged("ready to accept read-only")(m)
}
