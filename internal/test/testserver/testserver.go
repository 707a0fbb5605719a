// Package testserver runs real database servers for tests and benchmarks: on
// loopback, in a temporary directory, and no longer than the calling process.
// It links no driver.
package testserver

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A Kind is a sort of server. Its text is fit to name a subtest.
type Kind string

// The kinds of server.
const (
	Postgres    Kind = "postgres"
	MySQL       Kind = "mysql" // MariaDB, unless MySQLProper
	Redis       Kind = "redis"
	Sentinel    Kind = "sentinel" // of Redis; its Settings say what to watch
	Etcd        Kind = "etcd"
	EtcdCluster Kind = "etcd3" // three members
	ZooKeeper   Kind = "zk"
	Kubernetes  Kind = "kubernetes" // an API server on an etcd of its own
)

// All has one kind for each of Debian's servers, and so leaves out Sentinel, EtcdCluster and Kubernetes.
var All = []Kind{Postgres, MySQL, Redis, Etcd, ZooKeeper}

// ErrMissing is wrapped by Launch when the server's program is not installed.
var ErrMissing = errors.New("not installed")

// Options change how a server runs. Without any it is durable and open to all.
type Options struct {
	// Settings are added to the command line (for ZooKeeper and Sentinel, to
	// the configuration file).
	Settings []string
	// Password is demanded of clients, and is part of the URL. On Kubernetes it is the token.
	Password string
	// TLS is demanded of clients; the URL names the authority to trust.
	TLS bool

	copyOf    *Server // the PostgreSQL of which this one is a standby
	behind    *Server // the PostgreSQL to which this pooler leads, or the etcd of this Patroni
	name      string  // of a standby or a Patroni
	clustered bool    // a Redis that is a node of a cluster
}

// A Server is a running server or cluster. Kill, KillLeader, Restart and Stop
// must not be called concurrently.
type Server struct {
	kind    Kind
	opts    Options
	recipe  recipe
	dir     string
	members []*member
	ports   ports
	guard   *watchdog
	relays  []*Relay // end with the server
}

// Start runs a server until the test ends. It skips the test if the program is
// missing, unless CI is "true".
func Start(t testing.TB, kind Kind) *Server {
	t.Helper()
	return StartWith(t, kind, Options{})
}

// StartWith is Start with options.
func StartWith(t testing.TB, kind Kind, opts Options) *Server {
	t.Helper()
	s, err := Launch(kind, opts)
	need(t, err)
	t.Cleanup(s.Stop)
	return s
}

func need(t testing.TB, launchErr error) {
	t.Helper()
	if errors.Is(launchErr, errLeftOut) || errors.Is(launchErr, ErrMissing) && os.Getenv("CI") != "true" {
		t.Skip(launchErr)
	}
	if launchErr != nil {
		t.Fatal(launchErr)
	}
}

// Launch runs a server and waits until it answers. The caller calls Stop.
func Launch(kind Kind, opts Options) (*Server, error) {
	s := &Server{kind: kind, opts: opts, recipe: recipes[kind]}
	if err := s.launch(); err != nil {
		s.Stop()
		return nil, fmt.Errorf("testserver: %s: %w", kind, err)
	}
	return s, nil
}

func (s *Server) launch() (err error) {
	if s.recipe.prepare == nil {
		return errors.New("no such kind")
	}
	if s.dir, err = os.MkdirTemp("", "firn-"+string(s.kind)+"-"); err != nil {
		return err
	}
	if s.guard, err = startWatchdog(s.dir, s.recipe.stopSignal()); err != nil {
		return err
	}
	if s.opts.TLS {
		if err := writeCertificate(s.path(certFile), s.path(keyFile)); err != nil {
			return err
		}
	}
	for i := range max(1, s.recipe.members) {
		m := &member{log: s.path(fmt.Sprint("log", i))}
		if m.port, err = s.ports.reserve(); err != nil {
			return err
		}
		if m.sidePort, err = s.ports.reserve(); err != nil {
			return err
		}
		s.members = append(s.members, m)
	}
	if err := s.recipe.prepare(s); err != nil {
		return err
	}
	if err := s.Restart(); err != nil || s.recipe.finish == nil {
		return err
	}
	return s.recipe.finish(s)
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

// Addr returns the host and port of the first member.
func (s *Server) Addr() string { return s.Addrs()[0] }

// Addrs returns the host and port of every member that clients use. Restart keeps them.
func (s *Server) Addrs() []string {
	var addrs []string
	for _, m := range s.members[:len(s.members)-s.recipe.hidden] {
		addrs = append(addrs, loopback(m.port))
	}
	return addrs
}

// URL returns the server's URL for store.Open. A SQL user has every privilege.
func (s *Server) URL() string { return s.URLAt(s.Addrs()...) }

// URLAt is like URL, but with other addresses, such as those of proxies.
func (s *Server) URLAt(addrs ...string) string {
	u := url.URL{Scheme: s.recipe.scheme, Host: strings.Join(addrs, ","), Path: s.recipe.path}
	if s.opts.Password != "" {
		u.User = url.UserPassword(s.recipe.user, s.opts.Password)
	} else if s.recipe.scheme == "postgres" || s.kind == MySQL {
		u.User = url.User(s.recipe.user)
	}
	switch {
	case s.kind == Kubernetes:
		u.User, u.RawQuery = nil, "token_file="+url.QueryEscape(s.path(tokenFile))+"&ca_file="+url.QueryEscape(s.path(certFile))
	case s.opts.TLS && s.kind == Postgres:
		u.RawQuery = "sslmode=verify-full&sslrootcert=" + url.QueryEscape(s.path(certFile))
	case s.opts.TLS:
		u.RawQuery = "tls_ca=" + url.QueryEscape(s.path(certFile))
	}
	return u.String()
}

// WithParam adds a parameter such as "unsafe=true" to a URL.
func WithParam(url, param string) string {
	if strings.Contains(url, "?") {
		return url + "&" + param
	}
	return url + "?" + param
}

// Kill sends SIGKILL to every member and waits until they are gone.
func (s *Server) Kill() {
	for _, m := range s.members {
		m.kill()
	}
	s.guard.watch(s.members)
}

// Crash is Kill for a server that will not be restarted: it leaves no shared
// memory behind.
func (s *Server) Crash() {
	for _, m := range s.members {
		m.stop(s.recipe.stopSignal())
	}
	s.guard.watch(s.members)
}

func (s *Server) running() bool { return s.members[0].running() }

// Wipe removes the data of a ZooKeeper that is down.
func (s *Server) Wipe() error { return os.RemoveAll(s.path("data")) }

// Restart starts the members that are down, on their old data and ports, and
// waits until they answer.
func (s *Server) Restart() error {
	var started []*member
	for _, m := range s.members {
		if m.running() {
			continue
		}
		if err := m.start(); err != nil {
			return err
		}
		s.guard.watch(s.members)
		started = append(started, m)
	}
	for _, m := range started {
		err := m.await(s.recipe.ready)
		if s.guard.watch(s.members); err != nil { // it may have started m again
			return err
		}
	}
	return nil
}

// Stop ends the server and removes its data.
func (s *Server) Stop() {
	for _, m := range s.members {
		m.stop(s.recipe.stopSignal())
	}
	for _, r := range s.relays {
		r.close()
	}
	if s.dir != "" {
		_ = os.RemoveAll(s.dir)
	}
	s.guard.dismiss()
	s.ports.release()
}
