package failovertest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

// A mishap is a failover that no grace and no timer outlasts. It returns its fleet
// once that has drawn from the new primary.
type mishap func(*testing.T) *fleet

func TestMishapsRepeatNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for real failovers")
	}
	t.Parallel()
	firn, err := servetest.Build(t.TempDir())
	must(t, err)
	var (
		postgres = setup{kind: testserver.Postgres, group: slots}
		mariadb  = setup{kind: testserver.MySQL}
		// On these two, firn cannot see how far the replica has come.
		postgresMoving = setup{kind: testserver.Postgres, moving: true}
		mariadbMoving  = setup{kind: testserver.MySQL, moving: true}
	)
	tests := map[string]func(*testing.T){}
	for name, happen := range map[string]mishap{
		"patroni":                  isolatedLeader,
		"sentinel-isolated":        isolation{cut: (*testserver.Split).Cut}.master,
		"sentinel-minority":        isolation{sentinels: 1, cut: (*testserver.Split).Cut}.master,
		"sentinel-own-client":      isolation{sentinels: 1, cut: (*testserver.Split).Cut, own: true}.master,
		"sentinel-reset":           isolation{sentinels: 1, cut: cutAndReset}.master,
		"sentinel-patient":         isolation{cut: (*testserver.Split).CutServers}.master,
		"command-postgres":         postgres.commandBeforeFailover(firn),
		"command-postgres-no-slot": setup{kind: testserver.Postgres, admin: true}.commandBeforeFailover(firn),
		"command-postgres-moving":  postgresMoving.commandBeforeFailover(firn),
		"command-mariadb":          mariadb.commandBeforeFailover(firn),
		"command-mariadb-moving":   mariadbMoving.commandBeforeFailover(firn),
		"lag-postgres":             postgres.longLag,
		"lag-mariadb":              mariadb.longLag,
		"two-primaries-postgres":   postgres.twoPrimaries,
		"switchover-mariadb":       mariadb.switchover,
		"switchover-moving":        mariadbMoving.switchover,
		"hang-postgres":            postgresMoving.hang,
		"hang-mariadb":             mariadbMoving.hang,
		"killed-two-standbys":      setup{kind: testserver.Postgres, group: testserver.GroupOptions{Replicas: 2, Slots: true, Synchronous: true}}.killed,
		"killed-pgbouncer":         setup{kind: testserver.Postgres, group: slots, pooled: true}.killed,
		"killed-own-db":            setup{kind: testserver.Postgres, group: slots, own: true}.killed,
	} {
		tests[name] = happen.repeatsNothing
	}
	together(t, tests)
}

// repeatsNothing tries again if the fleet was late, as on a loaded machine: a process that
// does not reach the new primary within the grace is outside the promise.
func (happen mishap) repeatsNothing(t *testing.T) {
	for range 3 {
		f := happen(t)
		switch f.stop(); {
		case f.late:
			t.Log(f.story())
		case len(f.repeats) > 0:
			t.Fatal(f.story())
		default:
			t.Log(f.tally())
			return
		}
	}
	t.Error("every try was late")
}

// isolatedLeader has Patroni's leader go on committing until it misses etcd, some time
// before its standby is promoted. One client draws throughout, and another ends meanwhile.
// They have a tag each, so that the first does not repair what the second has lost.
func isolatedLeader(t *testing.T) *fleet {
	g := testserver.StartGroup(t, testserver.Patroni)
	url := g.Primary().LimitedURLAt(g.Primary().Addr(), g.Replicas()[0].Addr())
	stays, leaves := role{URL: url, Sorts: sorts}, role{URL: url, Sorts: sorts, Tag: nthTag(1)}
	createTag(t, url, segment.Tag{Name: tag}, segment.Tag{Name: leaves.Tag})
	f := newFleet(t, stays)
	resident, leaver := f.settle("resident", 1, stays), f.settle("leaver", 1, leaves)

	must(t, g.Cut())
	f.note("the leader is cut off")
	time.Sleep(8 * time.Second)
	leaver.dismiss()
	must(t, g.Promote())
	f.note("the standby leads")
	f.goesOn(resident, f.settle("newcomer", 1, stays), f.settle("newcomer", 1, leaves))
	return f
}

// An isolation cuts off a master for 45 s, with one client and some of the Sentinels.
type isolation struct {
	sentinels int
	cut       func(*testserver.Split) error
	own       bool // see role
}

func cutAndReset(s *testserver.Split) error { return errors.Join(s.Cut(), s.ResetNear()) }

func (i isolation) master(t *testing.T) *fleet {
	split := testserver.StartSplit(t, i.sentinels)
	createTag(t, split.FarURL(), segment.Tag{Name: tag})
	f := newFleet(t, role{URL: split.FarURL(), Sorts: sorts})
	resident := f.settle("resident", 1, f.role)
	isolated := f.settle("isolated client", 1, role{URL: split.NearURL(), Sorts: sorts, Own: i.own})

	over := time.After(45 * time.Second)
	must(t, i.cut(split))
	f.note("a replica is promoted")
	newcomer := f.settle("newcomer", 1, f.role)
	f.goesOn(resident, newcomer)
	<-over
	split.Mend()
	f.note("the network is mended")
	f.goesOn(resident, newcomer, isolated)
	return f
}

// commandBeforeFailover runs "firn next --tag" while the replica is stalled, and again
// after the failover. The first may print and stay, or wait, and may then fail.
func (s setup) commandBeforeFailover(firn servetest.Binary) mishap {
	const count = 100
	return func(t *testing.T) *fleet {
		at := s.start(t)
		must(t, at.group.Sync())

		at.link.Cut()
		first := crew{at.next(firn, numbers, count), at.next(firn, dated, count)}
		time.Sleep(4 * time.Second)
		at.crashAndPromote()

		second := crew{at.next(firn, numbers, count), at.next(firn, dated, count)}
		at.await("a command of each sort to succeed", func() bool {
			for i, p := range second {
				if (crew{p}).ended() && !p.cmd.ProcessState.Success() {
					time.Sleep(time.Second)
					second[i] = at.next(firn, p.prints, count)
				}
			}
			return !slices.ContainsFunc(second, func(p *process) bool { return !(crew{p}).ended() || p.counts[p.prints] != count })
		})
		at.await("the end of the first commands", first.ended)
		return at.fleet
	}
}

// longLag promotes a replica that is 20 s behind. The processes have drawn nothing for
// nearly as long, so nothing but their own care makes them look at the new primary.
func (s setup) longLag(t *testing.T) *fleet {
	const lag = 20 * time.Second
	at := s.start(t)
	residents := at.hire("resident", 2)
	at.link.Delay(lag)
	failover := time.After(lag - time.Second)
	residents.begin()
	time.Sleep(time.Second)
	residents.rest()
	<-failover
	at.link.Cut()
	at.crashAndPromote()

	newcomers := at.settle("newcomer", 2, at.role)
	at.goesOn(newcomers)
	residents.begin()
	at.goesOn(residents, newcomers)
	return at.fleet
}

// twoPrimaries promotes a replica that was stalled for a minute. The old primary stays
// in reach, and comes first in the residents' URL, but last in the newcomers'.
func (s setup) twoPrimaries(t *testing.T) *fleet {
	at := s.start(t)
	residents := at.settle("resident", 2, at.role)
	at.link.Cut()
	time.Sleep(time.Minute)
	at.promote()
	newcomers := at.settle("newcomer", 2, role{URL: at.heir.LimitedURLAt(at.heir.Addr(), at.old.Addr()), Sorts: sorts})
	at.goesOn(residents, newcomers)
	return at.fleet
}

// switchover makes the old primary read-only, where it goes on answering reads.
func (s setup) switchover(t *testing.T) *fleet {
	at := s.start(t)
	var tags []segment.Tag
	for n := range manyTags {
		tags = append(tags, segment.Tag{Name: nthTag(n)})
	}
	createTag(t, at.role.URL, tags...)
	must(t, at.group.Sync())
	at.role.Sorts = []sort{tagged}
	round := func(c crew) func() bool { return at.drawing(c, len(c), manyTags+manyDated-1, tagged) }

	resident := at.hire("resident", 1)
	at.link.Cut()
	drew := round(resident)
	resident.begin()
	at.note("the resident drew from every tag: %v", within(8*time.Second, drew))
	resident.rest() // or its next write would show it the switchover
	_, err := at.old.Ask("SET GLOBAL read_only = ON")
	must(t, err)
	at.promote()

	newcomer := at.hire("newcomer", 1)
	drew = round(newcomer)
	newcomer.begin()
	at.await("a round of the newcomer", drew)
	newcomer.rest()
	resident.begin()
	at.await("a round of the resident", round(resident))
	return at.fleet
}

// hang has the primary accept connections and answer nothing, long enough to fill a
// pool with them, before its name moves.
func (s setup) hang(t *testing.T) *fleet {
	at := s.start(t)
	residents := at.hireAs("resident", 2, role{URL: at.role.URL, Sorts: append([]sort{marked}, sorts...)})
	residents.begin()
	at.goesOn(residents)
	at.link.Cut()
	time.Sleep(2 * time.Second)
	at.name.Cut()
	time.Sleep(12 * time.Second)

	served := at.drawing(residents, len(residents), 0, marked)
	at.promote()
	moved := time.Now()
	direct, err := store.Open(t.Context(), at.heir.URL())
	must(t, err)
	defer direct.Close()
	_, err = direct.CompareAndSwap(t.Context(), string(marked), nil, []byte("new"))
	must(t, err)
	newcomers := at.hire("newcomer", 2)
	newcomers.begin()
	at.late = !within(8*time.Second-time.Since(moved), served) // which leaves 2 s of the grace for the repair
	at.note("the new primary served the residents: %v after %v", !at.late, time.Since(moved).Round(100*ms))
	at.goesOn(residents, newcomers)
	return at.fleet
}

// killed ends everybody who has drawn a number while the replica was stalled, so nobody
// repairs. One of them has never seen that replica keep up.
func (s setup) killed(t *testing.T) *fleet {
	at := s.start(t)
	survivor := at.settle("survivor", 1, role{URL: at.role.URL, Sorts: []sort{ids}, Own: s.own})
	resident := at.settle("resident", 1, at.role)
	at.link.Cut()
	latecomer := at.hire("latecomer", 1)
	latecomer.begin()
	time.Sleep(8 * time.Second) // longer than one claim waits for a replica
	slices.Concat(resident, latecomer).kill(t)
	at.crashAndPromote()

	at.goesOn(at.settle("newcomer", 2, at.role))
	at.await("IDs for the survivor", at.drawing(survivor, 1, 100, ids))
	return at.fleet
}
