package failovertest

import (
	"testing"

	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
)

var slots = testserver.GroupOptions{Slots: true}

// A setup is SQL servers, and how firn reaches them. By default the URL has every
// host, the first primary first, and a user with the least privileges.
type setup struct {
	kind  testserver.Kind
	group testserver.GroupOptions

	admin  bool // the user may see everything
	moving bool // the URL has one host, whose name moves at the failover
	pooled bool // each host has a PgBouncer
	own    bool // see role
}

// A site is a setup that runs, with a fleet that has no process yet.
type site struct {
	*fleet
	group     *testserver.Group
	old, heir *testserver.Server // the first primary, and the replica that will be promoted
	link      *testserver.Relay  // between them
	name      *testserver.Relay  // if the setup is moving
	oldPooler *testserver.Server // if it is pooled
}

func (s setup) start(t *testing.T) *site {
	g := testserver.StartGroupWith(t, s.kind, s.group)
	replicas := g.Replicas()
	at := &site{group: g, old: g.Primary(), heir: replicas[len(replicas)-1]}
	at.link = g.Link(at.heir)

	hosts := []string{at.old.Addr()}
	for _, replica := range replicas {
		hosts = append(hosts, replica.Addr())
	}
	switch {
	case s.moving:
		at.name = testserver.NewRelay(t, at.old.Addr())
		hosts = []string{at.name.Addr()}
	case s.pooled:
		at.oldPooler = testserver.StartPgBouncer(t, at.old)
		hosts = []string{at.oldPooler.Addr(), testserver.StartPgBouncer(t, at.heir).Addr()}
	}
	url := at.old.LimitedURLAt(hosts...)
	if s.admin {
		url = at.old.URLAt(hosts...)
	}
	createTag(t, url, segment.Tag{Name: tag})
	must(t, g.Sync())
	at.fleet = newFleet(t, role{URL: url, Sorts: sorts, Own: s.own})
	return at
}

// promote leaves the old primary running, with the connections that it has.
func (at *site) promote() {
	must(at.t, at.group.PromoteReplica(at.heir))
	if at.name != nil {
		at.name.Move(at.heir.Addr())
	}
	at.note("the replica is promoted")
}

func (at *site) crashAndPromote() {
	at.old.Crash()
	if at.oldPooler != nil {
		at.oldPooler.Crash()
	}
	at.promote()
}
