package store_test

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/mysqlstore"
	"github.com/firn-id/firn/store/pgstore"
)

var sqlKinds = []testserver.Kind{testserver.Postgres, testserver.MySQL}

func ask(t *testing.T, server *testserver.Server, commands ...string) string {
	t.Helper()
	answer, err := server.Ask(commands...)
	trial.Must(t, err)
	return answer
}

// A sqlTable is one table of a pair of servers, of which next is promoted.
type sqlTable struct {
	*testing.T
	kind      testserver.Kind
	name      string
	old, next *testserver.Server
}

func (c sqlTable) open(server *testserver.Server) firn.Store {
	c.Helper()
	return open(c.T, testserver.WithParam(server.URL(), "unsafe=true&table="+c.name))
}

func (c sqlTable) stamp(server *testserver.Server) string {
	c.Helper()
	column := map[testserver.Kind]string{testserver.Postgres: "convert_from(v, 'UTF8')", testserver.MySQL: "v"}[c.kind]
	return ask(c.T, server, "SELECT "+column+" FROM "+c.name+" WHERE k = '.history'")
}

func (c sqlTable) setStamp(row string) {
	c.Helper()
	ask(c.T, c.next, "UPDATE "+c.name+" SET v = '"+row+"' WHERE k = '.history'")
}

// age makes it seem that the grace began so long ago.
func (c sqlTable) age(by time.Duration) {
	c.Helper()
	from := `"grace_from":"` + time.Now().Add(-by).Format(time.RFC3339Nano)
	c.setStamp(regexp.MustCompile(`"grace_from":"[^"]*`).ReplaceAllString(c.stamp(c.next), from))
}

// claim is a worker's, which waits for no replica.
func claim(ctx context.Context, s firn.Store, key string, old []byte) (bool, error) {
	return s.CompareAndSwap(kv.NewClient(s).Claiming(ctx, kv.Claim{Starts: true}), key, old, []byte("claimed"))
}

func (c sqlTable) claims(s firn.Store, key string) {
	c.Helper()
	if ok, err := claim(c.Context(), s, key, nil); !ok {
		c.Fatalf("a claim of %s outside the grace = false, %v", key, err)
	}
}

// waits wants claims to fail, whatever their answer would be, and to write nothing.
func (c sqlTable) waits(s firn.Store) {
	c.Helper()
	for _, try := range []struct{ key, old string }{{"new", ""}, {"k", "+"}, {"k", "other"}, {"k", "claimed"}} {
		var old []byte
		if try.old != "" {
			old = []byte(try.old)
		}
		if ok, err := claim(c.Context(), s, try.key, old); ok || !kv.IsNotYet(err) || !strings.Contains(err.Error(), "failed over") {
			c.Errorf("a claim of %v in the grace = %v, %v", try, ok, err)
		}
	}
	if n := ask(c.T, c.next, "SELECT count(*) FROM "+c.name+" WHERE k IN ('new', 'k') AND v = 'claimed'"); n != "0" {
		c.Errorf("%s claims were written in the grace", n)
	}
}

// A steered pool makes a connection for each use, to the servers of its route in turn.
type steered struct {
	kind testserver.Kind

	user  string // of MySQL, if not firn
	mu    sync.Mutex
	route []*testserver.Server
}

func (p *steered) steer(route ...*testserver.Server) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.route = route
}

func (*steered) Driver() driver.Driver { return nil }

func (p *steered) Connect(context.Context) (driver.Conn, error) {
	p.mu.Lock()
	server := p.route[0]
	p.route = append(p.route[1:], server)
	p.mu.Unlock()
	if p.kind == testserver.Postgres {
		return stdlib.GetDefaultDriver().Open(server.URL())
	}
	return mysql.MySQLDriver{}.Open(cmp.Or(p.user, "firn") + "@tcp(" + server.Addr() + ")/firn")
}

// steered returns a store on the caller's pool, checked on the old primary.
func (c sqlTable) steered() (s remote.Checked, pool *steered) {
	c.Helper()
	pool = &steered{kind: c.kind, route: []*testserver.Server{c.old}}
	db := sql.OpenDB(pool)
	c.Cleanup(func() { db.Close() })
	db.SetMaxIdleConns(0)
	var err error
	if c.kind == testserver.Postgres {
		s, err = pgstore.New(db, pgstore.Options{Table: c.name})
	} else {
		s, err = mysqlstore.New(db, mysqlstore.Options{Table: c.name})
	}
	trial.Must(c.T, err)
	trial.Must(c.T, s.Check(c.Context()))
	return s, pool
}

// TestGrace gives each case a table with the record k, and then promotes a replica.
// The old primary goes on taking writes.
func TestGrace(t *testing.T) {
	t.Parallel()
	cases := []struct {
		name string
		run  func(sqlTable)
	}{
		{"only_claims_wait", onlyClaimsWait},
		{"check_starts_it", checkStartsTheGrace},
		{"write_goes_elsewhere", writeGoesToTheOtherServer},
		{"stamp_goes_elsewhere", stampGoesToTheOtherServer},
		{"back_to_the_first", backToTheFirstServer},
		{"racing_stampers", racingStampers},
		{"clock_steps_back", storeClockStepsBack},
		{"unusable_stamp", unusableStamp},
		{"least_privileges", leastPrivileges},
		{"restart", restartIsNoFailover},
	}
	for _, kind := range sqlKinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			group := testserver.StartGroup(t, kind)
			old, next := group.Primary(), group.Replicas()[0]
			for _, c := range cases {
				trial.Write(t, sqlTable{t, kind, c.name, old, next}.open(old))
			}
			trial.Must(t, group.Cut())
			trial.Must(t, group.Promote())
			for _, c := range cases {
				t.Run(c.name, func(t *testing.T) { c.run(sqlTable{t, kind, c.name, old, next}) })
			}
		})
	}
}

func onlyClaimsWait(c sqlTable) {
	s := c.open(c.next)
	c.waits(s)
	if ok, err := s.CompareAndSwap(c.Context(), "lost", nil, []byte("repaired")); !ok {
		c.Errorf("a plain create in the grace = false, %v", err)
	}
	trial.Write(c.T, s)
	if found, err := s.List(c.Context(), ""); len(found) != 2 {
		c.Errorf("List = %q, %v; want k and lost", found, err)
	}

	c.age(kv.Grace / 2)
	_, err := claim(c.Context(), s, "new", nil)
	if !regexp.MustCompile(`for another [0-5](\.\d)?s`).MatchString(fmt.Sprint(err)) {
		c.Errorf("half way through the grace: %v", err)
	}
	c.age(kv.Grace)
	c.claims(s, "after")
	c.age(0) // as after a second failover, to a server of the same name
	c.waits(s)
}

func checkStartsTheGrace(c sqlTable) {
	before := c.stamp(c.next)
	c.open(c.next)
	if after := c.stamp(c.next); strings.Contains(before, "grace_from") || !strings.Contains(after, "grace_from") {
		c.Errorf("the check changed the stamp from %s to %s", before, after)
	}
}

// Both servers have the same stamp, so only the name tells them apart.
func writeGoesToTheOtherServer(c sqlTable) {
	s, pool := c.steered()
	c.claims(s, "before")
	pool.steer(c.next, c.old) // each write goes to the new primary, and each look to the old one
	if ok, err := claim(c.Context(), s, "new", nil); ok || !kv.IsNotYet(err) {
		c.Errorf("a claim through both servers = %v, %v", ok, err)
	}
	pool.steer(c.next)
	c.waits(s)
}

func stampGoesToTheOtherServer(c sqlTable) {
	s, pool := c.steered()
	before := c.stamp(c.old)
	pool.steer(c.next, c.next, c.old, c.old, c.old) // the settings, the look, the stamp, the roll
	trial.Must(c.T, s.Check(c.Context()))
	if old, next := c.stamp(c.old), c.stamp(c.next); old != before || next != before {
		c.Errorf("the stamps were %s, and are now %s and %s", before, old, next)
	}
}

// A process that has used the new primary keeps off the old one, which lacks its ranges.
func backToTheFirstServer(c sqlTable) {
	s, pool := c.steered()
	pool.steer(c.next)
	c.waits(s)
	c.age(kv.Grace)
	c.claims(s, "between")

	before := c.stamp(c.old)
	pool.steer(c.old)
	_, loadErr := s.Load(c.Context(), "k")
	_, swapErr := s.CompareAndSwap(c.Context(), "plain", nil, []byte("+"))
	_, claimErr := claim(c.Context(), s, "new", nil)
	for _, err := range []error{loadErr, swapErr, claimErr} {
		trial.Fails(c.T, err, "old primary")
	}
	if n := ask(c.T, c.old, "SELECT count(*) FROM "+c.name+" WHERE k IN ('plain', 'new')"); n != "0" || c.stamp(c.old) != before {
		c.Errorf("the old primary has taken %s writes, and has the stamp %s", n, c.stamp(c.old))
	}
	pool.steer(c.next)
	c.claims(s, "after")
}

func racingStampers(c sqlTable) {
	var racers sync.WaitGroup
	start := make(chan struct{})
	for range 8 {
		s, pool := c.steered()
		pool.steer(c.next)
		racers.Go(func() {
			<-start
			if ok, err := claim(c.Context(), s, "new", nil); ok || !kv.IsNotYet(err) {
				c.Errorf("a racer's claim = %v, %v", ok, err)
			}
		})
	}
	close(start)
	racers.Wait()
	if stamp := c.stamp(c.next); !strings.Contains(stamp, `"failovers":1,`) {
		c.Errorf("after one failover the stamp is %s", stamp)
	}
}

func storeClockStepsBack(c sqlTable) {
	s := c.open(c.next)
	c.age(-time.Hour)
	ahead := c.stamp(c.next)
	_, err := claim(c.Context(), s, "new", nil)
	trial.Fails(c.T, err, "for another 10s")
	if c.stamp(c.next) == ahead {
		c.Error("the stamp is still an hour ahead")
	}
}

func unusableStamp(c sqlTable) {
	for row, want := range map[string]string{`{"version":2}`: "upgrade firn", `{"version":1}`: "damaged", "?": "damaged", "": "damaged"} {
		c.setStamp(row)
		s := c.open(c.next)
		trial.Write(c.T, s)
		_, err := claim(c.Context(), s, "new", nil)
		trial.Fails(c.T, err, ".history", want)
		if got := c.stamp(c.next); got != row {
			c.Errorf("the stamp %q was replaced by %q", row, got)
		}
	}
	ask(c.T, c.next, "DELETE FROM "+c.name+" WHERE k = '.history'")
	c.claims(c.open(c.next), "new")
}

func leastPrivileges(c sqlTable) {
	as := func(user, privileges string) firn.Store {
		account := user + map[testserver.Kind]string{testserver.MySQL: "@'127.0.0.1'"}[c.kind]
		ask(c.T, c.next, "CREATE USER "+account, "GRANT "+privileges+" ON "+c.name+" TO "+account)
		if c.kind == testserver.MySQL {
			ask(c.T, c.next, "GRANT "+testserver.SourcesPrivilege()+" ON *.* TO "+account)
		}
		return open(c.T, strings.Replace(c.next.URL(), "firn@", user+"@", 1)+"?table="+c.name)
	}
	if found, err := as("reader", "SELECT").List(c.Context(), ""); len(found) != 1 {
		c.Errorf("a user who may only read lists %q, %v", found, err)
	}
	s := as("app", "SELECT, INSERT, UPDATE")
	c.waits(s)
	c.age(kv.Grace)
	c.claims(s, "after")
}

func restartIsNoFailover(c sqlTable) {
	s := c.open(c.old)
	c.old.Kill()
	trial.Must(c.T, c.old.Restart())
	trial.Load(c.T, s, "k")
	c.claims(s, "running")
	c.claims(c.open(c.old), "starting")
}

// A holder's calls are short, and it has the grace to find the new primary. So count
// the calls that fail, with a pool full of connections to the old one.
func TestSeveralHostsLeadAwayFromAnOldPrimary(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("waits for time-outs")
	}
	for _, kind := range sqlKinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			group := testserver.StartGroup(t, kind)
			old, next := group.Primary(), group.Replicas()[0]
			trial.Write(t, open(t, old.URL()))
			trial.Must(t, group.Cut())
			trial.Must(t, group.Promote())
			want := trial.Write(t, open(t, next.URL()))

			proxy := testserver.NewProxy(t, old)
			leaves := func(fault string, mostFailures int, strike func()) {
				s := open(t, old.URLAt(proxy.Addr(), next.Addr()))
				proxy.Set(testserver.Fault{DelayRequests: 20 * time.Millisecond})
				var callers sync.WaitGroup
				for range 8 {
					callers.Go(func() { _, _ = s.Load(t.Context(), "k") })
				}
				callers.Wait()
				proxy.Set(testserver.Fault{})
				strike()
				for failures := 0; ; failures++ {
					ctx, cancel := context.WithTimeout(t.Context(), kv.WatchEvery)
					got, err := s.Load(ctx, "k")
					cancel()
					if bytes.Equal(got, want) {
						t.Logf("%s: %d calls failed", fault, failures)
						return
					}
					if err == nil || failures == mostFailures {
						t.Fatalf("%s: call %d = %q, %v; the new primary has %q", fault, failures+1, got, err, want)
					}
				}
			}
			leaves("hung", 2, func() { proxy.Set(testserver.Fault{Silent: true}) })
			proxy.Set(testserver.Fault{})
			leaves("dead", 2, old.Kill)
			trial.Must(t, old.Restart())
			leaves("read-only", 0, func() {
				if kind == testserver.MySQL {
					ask(t, old, "SET GLOBAL read_only = ON")
				} else {
					ask(t, old, "ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
					time.Sleep(1100 * time.Millisecond) // after which pgx pings a connection, and so hears of it
				}
			})
		})
	}
}
