package failovertest

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

// A scenario is a way to fail over that loses writes.
type scenario struct {
	kind testserver.Kind
	// lose begins to lose writes. It calls meanwhile, and returns once the group
	// has a new primary.
	lose func(t *testing.T, g *testserver.Group, meanwhile func())
}

var scenarios = map[string]scenario{
	"sentinel-planned": {testserver.Sentinel, planned},
	"sentinel-crash":   {testserver.Sentinel, crashWithLag},
	"cluster-crash":    {testserver.RedisCluster, crashWithLag},
	"postgres":         {testserver.Postgres, promoteWithLag},
	"mariadb":          {testserver.MySQL, promoteWithLag},
}

// planned has no lag and no crash. The old master takes writes until its clients
// hear of the new one, a second or two after the promotion.
func planned(t *testing.T, g *testserver.Group, meanwhile func()) {
	replicas := g.Replicas()
	done := make(chan error, 1)
	go func() { done <- g.Promote() }()
	within(patience, func() bool {
		return slices.ContainsFunc(replicas, func(s *testserver.Server) bool {
			info, _ := s.Ask("INFO replication")
			return strings.Contains(info, "role:master")
		})
	})
	meanwhile()
	must(t, <-done)
}

func crashWithLag(t *testing.T, g *testserver.Group, meanwhile func()) {
	must(t, g.Stall())
	meanwhile()
	g.Crash()
	must(t, g.Promote())
}

// promoteWithLag leaves the old primary running, with the connections that it has.
func promoteWithLag(t *testing.T, g *testserver.Group, meanwhile func()) {
	must(t, g.Stall())
	meanwhile()
	must(t, g.Promote())
}

func isSQL(kind testserver.Kind) bool { return kind == testserver.Postgres || kind == testserver.MySQL }

// run takes a fleet through the scenario, and returns it stopped. inTime is false
// if the machine was too slow to stay well inside the terms of the promise.
//
// Two residents run throughout, and short visitors come one after another. Three
// latecomers start while writes are being lost, and are then held up, so that
// four newcomers reach the new primary first. There the latecomers' workers look
// free, and the newcomers cannot all avoid them.
func (s scenario) run(t *testing.T, claims bool) (f *fleet, inTime bool) {
	g := testserver.StartGroup(t, s.kind)
	defer g.Stop()
	createTag(t, g.URL(), segment.Tag{Name: tag})
	f = newFleet(t, role{URL: g.URL(), NoClaims: !claims, Sorts: sorts})
	defer f.stop()

	// Claims make a start wait, so only without them is it certain to succeed soon.
	start := func(name string, c crew, want int) {
		started := f.drawing(c, want, 0, sorts...)
		c.begin()
		limit := 5 * time.Second
		if claims {
			limit = 1500 * ms
		}
		f.note("%s began; they drew in time: %v", name, within(limit, started))
	}

	residents := f.settle("resident", 2, f.role)
	if isSQL(s.kind) {
		f.visit([]sort{ids}) // whoever draws numbers must live to reach the new primary
	} else {
		f.visit(sorts)
	}
	latecomers, old := f.hire("latecomer", 3), g.Primary()

	must(t, g.Sync())
	began := time.Now()
	f.note("the failover begins")
	s.lose(t, g, func() {
		start("the latecomers", latecomers, len(latecomers))
		latecomers.signal(t, testserver.Pause)
	})
	f.note("the replica is promoted")
	if isSQL(s.kind) {
		crashed := make(chan struct{})
		time.AfterFunc(500*ms, func() { old.Crash(); close(crashed) })
		defer func() { <-crashed }()
	}
	newcomers := f.hire("newcomer", 4)
	start("the newcomers", newcomers, len(newcomers))
	latecomers.signal(t, testserver.Resume)
	// On SQL this bounds the lag, the old primary's life and the latecomers' delay,
	// which leaves them time for their next look.
	inTime = time.Since(began) < kv.Grace-2*time.Second || !isSQL(s.kind) && time.Since(began) < kv.ReplicaPatience

	if !claims && within(2*time.Second, f.repeatedEverySort) {
		return f, inTime
	}
	// More than the buffers hold, so everybody has been to the new primary.
	all := slices.Concat(residents, latecomers, newcomers)
	f.await("new numbers for everybody", f.drawing(all, len(all), 30, numbers, dated))
	f.await("IDs for most", f.drawing(all, 6, 100, ids))
	return f, inTime
}

func createTag(t *testing.T, url string, tags ...segment.Tag) {
	createTagIn(t, url, tinyLayout, tags...)
}

// createTagIn first creates the namespace. Each tag gets a format by the day.
func createTagIn(t *testing.T, url, layout string, tags ...segment.Tag) {
	must(t, spaces.Init(url, layout))
	s, err := store.Open(t.Context(), url)
	must(t, err)
	defer s.Close()
	set, err := segment.New(t.Context(), segment.Config{Store: s, MaxWait: patience})
	must(t, err)
	defer set.Close()
	for _, tag := range tags {
		must(t, set.Create(t.Context(), tag))
		must(t, set.SetFormat(t.Context(), tag.Name, "{yyyyMMdd}{6}", ""))
	}
}

func TestFailoverRepeatsNothing(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for name, s := range scenarios {
		tests[name] = func(t *testing.T) {
			for range 3 {
				f, inTime := s.run(t, true)
				t.Log(f.tally())
				if len(f.repeats) == 0 {
					return
				}
				if t.Log(f.story()); inTime {
					t.Fatal("duplicates inside the terms of the promise")
				}
			}
			t.Error("duplicates three times, though each failover was too slow for the promise")
		}
	}
	together(t, tests)
}

// The same scenarios must repeat every sort without claims, or the test above
// proves nothing. A process that repairs its record in time can spoil a try.
func TestFailoverRepeatsWithoutClaims(t *testing.T) {
	tests := map[string]func(*testing.T){}
	for name, s := range scenarios {
		tests[name] = func(t *testing.T) {
			repeats := map[sort]int{}
			for range 5 {
				f, _ := s.run(t, false)
				t.Log(f.tally())
				if maps.Copy(repeats, f.repeats); len(repeats) == len(sorts) {
					return
				}
			}
			t.Errorf("only %v repeated, want each of %v", repeats, sorts)
		}
	}
	together(t, tests)
}
