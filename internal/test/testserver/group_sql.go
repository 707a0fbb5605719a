package testserver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"
)

// GroupOptions shape a group of PostgreSQL or MySQL.
type GroupOptions struct {
	// Replicas is their number. 0 means 1.
	Replicas int
	// Slots gives each standby of PostgreSQL a physical slot that has its Name.
	Slots bool
	// Synchronous makes the first standby of PostgreSQL a synchronous one.
	Synchronous bool

	relayed bool
}

// StartGroupWith is StartGroup for PostgreSQL or MySQL. Each replica follows through a Link.
func StartGroupWith(t testing.TB, kind Kind, opts GroupOptions) *Group {
	t.Helper()
	opts.relayed = true
	return startGroup(t, kind, opts)
}

// Link returns the relay through which a replica from StartGroupWith follows the
// first primary. Sync must not be called while it is cut.
func (g *Group) Link(replica *Server) *Relay { return replica.relays[0] }

// Name returns the slot and the application_name of a standby from StartGroupWith, or of Patroni.
func (s *Server) Name() string { return s.opts.name }

// PromoteReplica is Promote for a chosen replica of SQL. The old primary lives on, with
// the other replicas, but the group no longer lists them.
func (g *Group) PromoteReplica(replica *Server) error {
	g.replicas = []*Server{replica}
	return g.Promote()
}

// sqlGroup is what PostgreSQL and MySQL have in common.
type sqlGroup struct{}

func (sqlGroup) url(g *Group) string {
	var addrs []string
	for _, s := range slices.Concat(g.all[1:], g.all[:1]) {
		addrs = append(addrs, s.Addr())
	}
	return g.primary.URLAt(addrs...)
}

func (sqlGroup) stall(g *Group) error { return g.topology.cut(g) }

// source returns the address at which a replica finds the primary.
func (sqlGroup) source(g *Group, replica *Server) (string, error) {
	if !g.opts.relayed {
		return g.primary.Addr(), nil
	}
	if replica.relays == nil {
		if _, err := replica.relay(g.primary.Addr()); err != nil {
			return "", err
		}
	}
	return g.Link(replica).Addr(), nil
}

// catchUp asks the primary for its position, and waits until a query with that
// position in place of its %s gives "reached" on the replicas.
func (sqlGroup) catchUp(g *Group, position, query string) error {
	at, err := g.primary.Ask(position)
	if err != nil {
		return err
	}
	return g.eachReplica(func(s *Server) error { return s.awaitAnswer("reached", fmt.Sprintf(query, at)) })
}

type postgresGroup struct{ sqlGroup }

func (p postgresGroup) build(g *Group) error {
	if err := g.join(Postgres, Options{Settings: []string{"--wal_keep_size=64MB"}}); err != nil {
		return err
	}
	for i := range cmp.Or(g.opts.Replicas, 1) {
		opts := Options{copyOf: g.primary, name: fmt.Sprint("standby_", i+1), Settings: []string{"--wal_retrieve_retry_interval=100ms"}}
		if g.opts.Slots {
			if err := g.primary.tell("SELECT pg_create_physical_replication_slot('" + opts.name + "', true)"); err != nil {
				return err
			}
			opts.Settings = append(opts.Settings, "--primary_slot_name="+opts.name)
		}
		if g.opts.relayed {
			opts.Settings = append(opts.Settings, "--cluster_name="+opts.name)
		}
		if err := g.join(Postgres, opts); err != nil {
			return err
		}
	}
	if g.opts.relayed { // so far they follow directly
		if err := errors.Join(p.cut(g), p.mend(g)); err != nil {
			return err
		}
	}
	if g.opts.Synchronous {
		if err := g.primary.tell("ALTER SYSTEM SET synchronous_standby_names = 'standby_1'", "SELECT pg_reload_conf()"); err != nil {
			return err
		}
	}
	return g.primary.addLimitedUser()
}

func (p postgresGroup) sync(g *Group) error {
	return p.catchUp(g, "SELECT pg_current_wal_flush_lsn()", "SELECT 'reached' WHERE pg_last_wal_replay_lsn() >= '%s'")
}

func (p postgresGroup) cut(g *Group) error {
	return g.eachReplica(func(s *Server) error {
		if err := p.follow(s, ""); err != nil {
			return err
		}
		return s.awaitAnswer("none", "SELECT 'none' WHERE NOT EXISTS (SELECT FROM pg_stat_wal_receiver)")
	})
}

func (p postgresGroup) mend(g *Group) error {
	return g.eachReplica(func(s *Server) error {
		source, err := p.source(g, s)
		if err != nil {
			return err
		}
		return p.follow(s, g.primary.URLAt(source))
	})
}

func (postgresGroup) follow(s *Server, url string) error {
	return s.tell("ALTER SYSTEM SET primary_conninfo = '"+url+"'", "SELECT pg_reload_conf()")
}

func (postgresGroup) promote(g *Group) error { return g.promoteOnly("SELECT pg_promote(true, 120)") }

type mysqlGroup struct{ sqlGroup }

func (p mysqlGroup) build(g *Group) error {
	for i := range 1 + cmp.Or(g.opts.Replicas, 1) {
		err := g.join(MySQL, Options{Settings: []string{"--log-bin=binlog", "--relay-log=relay", "--sync-binlog=1",
			fmt.Sprint("--server-id=", i+1), fmt.Sprint("--read-only=", min(i, 1))}})
		if err != nil {
			return err
		}
	}
	err := g.eachReplica(func(s *Server) error {
		source, err := p.source(g, s)
		if err != nil {
			return err
		}
		return s.followAt(source)
	})
	return errors.Join(err, g.primary.addLimitedUser())
}

func (p mysqlGroup) sync(g *Group) error {
	if MySQLProper() {
		return p.catchUp(g, "SELECT @@gtid_executed", "SELECT 'reached' FROM DUAL WHERE WAIT_FOR_EXECUTED_GTID_SET('%s', 1) = 0")
	}
	return p.catchUp(g, "SELECT @@gtid_binlog_pos", "SELECT 'reached' FROM DUAL WHERE MASTER_GTID_WAIT('%s', 1) = 0")
}

func (mysqlGroup) cut(g *Group) error  { return g.tellReplicas("STOP REPLICA") }
func (mysqlGroup) mend(g *Group) error { return g.tellReplicas("START REPLICA") }

func (mysqlGroup) promote(g *Group) error {
	return g.promoteOnly("STOP REPLICA", "RESET REPLICA ALL", "SET GLOBAL read_only = OFF")
}
