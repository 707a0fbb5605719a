package interop

import (
	"errors"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bwmarrin/snowflake"
	sonyflake1 "github.com/sony/sonyflake"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/store/filestore"
	"github.com/firn-id/firn/store/memstore"
)

// An oldSystem is a generator that users move from. Its worker is the one that
// firn would take first if it were allowed.
type oldSystem struct {
	name, layout, pool string
	perTick            int
	start              func() func() int64
}

var oldSystems = []oldSystem{
	{"bwmarrin", "twitter", "512-1023", 4096, func() func() int64 {
		node := must(snowflake.NewNode(0))
		return func() int64 { return node.Generate().Int64() }
	}},
	{"sonyflake", "sonyflake", "65024-65279", 256, func() func() int64 {
		sf := must(sonyflake1.New(sonyflake1.Settings{MachineID: func() (uint16, error) { return 0, nil }}))
		return func() int64 { return int64(must(sf.NextID())) }
	}},
	{"sonyflake2", sonyflakeV2, "65024-65279", 256, func() func() int64 {
		sf := newSonyflake2(0)
		return func() int64 { return must(sf.NextID()) }
	}},
}

// program builds the firn command for the first test that needs it.
var program func() (servetest.Binary, error)

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "firn"))
	defer os.RemoveAll(dir)
	program = sync.OnceValues(func() (servetest.Binary, error) { return servetest.Build(dir) })
	m.Run()
}

// initNamespace runs "firn init" on a new store, and returns the Config to use it.
func initNamespace(t *testing.T, layout string, flags ...string) firn.Config {
	t.Helper()
	dir := t.TempDir()
	if _, err := must(program()).Run(append([]string{"init", "--store", "file:" + dir, "--layout", layout}, flags...)...); err != nil {
		t.Fatal(err)
	}
	return firn.Config{
		Store: must(filestore.Open(dir)), Layout: must(firn.ParseLayout(layout)), MustExist: true,
		MaxWait: time.Minute, Logger: slog.New(slog.DiscardHandler),
	}
}

// runTogether returns how many IDs were issued twice by the old system and both
// of firn's generators.
func runTogether(t *testing.T, old oldSystem, cfg firn.Config) int {
	t.Helper()
	node, cached := must(atomicnode.New(t.Context(), cfg)), must(cachedgen.New(t.Context(), cfg))
	defer node.Close()
	defer cached.Close()
	each := 40 * old.perTick
	ids := make([]int64, 3*each)
	var wg sync.WaitGroup
	for i, next := range []func() int64{
		old.start(),
		func() int64 { return int64(must(node.Next())) },
		func() int64 { return int64(must(cached.Next())) },
	} {
		wg.Go(func() {
			for j := range each {
				ids[i*each+j] = next()
			}
		})
	}
	wg.Wait()
	slices.Sort(ids)
	return len(ids) - len(slices.Compact(ids))
}

func TestSideBySideWithAPoolApart(t *testing.T) {
	for _, old := range oldSystems {
		t.Run(old.name, func(t *testing.T) {
			if n := runTogether(t, old, initNamespace(t, old.layout, "--workers", old.pool)); n > 0 {
				t.Errorf("%d duplicates", n)
			}
		})
	}
}

// Without the guide's step the same run gives duplicates, so the test above can fail.
func TestSideBySideOnTheOldWorkerCollides(t *testing.T) {
	for _, old := range oldSystems {
		t.Run(old.name, func(t *testing.T) {
			for range 50 { // on a loaded machine the runs may miss each other
				if runTogether(t, old, initNamespace(t, old.layout, "--workers", "0-1")) > 0 {
					return
				}
			}
			t.Error("no duplicates")
		})
	}
}

func TestHandOverAboveAFloor(t *testing.T) {
	for _, old := range oldSystems {
		t.Run(old.name, func(t *testing.T) {
			// As if the old host's clock had been half a second ahead.
			l := must(firn.ParseLayout(old.layout))
			parts := l.Decode(firn.ID(old.start()()))
			parts.Time = parts.Time.Add(500 * time.Millisecond)
			floor := must(l.Compose(parts))

			node := must(atomicnode.New(t.Context(), initNamespace(t, old.layout, "--above", floor.String())))
			defer node.Close()
			if id := must(node.Next()); id <= floor {
				t.Errorf("%d is not above %d", id, floor)
			}
		})
	}
}

func TestFloorHoursAheadSaysWhenFirnCanStart(t *testing.T) {
	const baidu = "time=29,worker=21,seq=13,tick=1s,epoch=2024-01-01"
	ahead := time.Now().UTC().Truncate(time.Hour).Add(3*time.Hour + 30*time.Minute)
	floor := must(must(firn.ParseLayout(baidu)).Compose(firn.Parts{Time: ahead, Worker: 4}))
	_, err := cachedgen.New(t.Context(), initNamespace(t, baidu, "--above", floor.String()))
	if !errors.Is(err, firn.ErrTimeOutOfRange) || !strings.Contains(err.Error(), ahead.Format("2006-01-02T15:")) {
		t.Errorf("got %v", err)
	}
}

// The layout is the last one that the guide gives in its section on Baidu's generator.
func TestTheGuidesLayoutEndsBelowBaidusIDs(t *testing.T) {
	const smallestOld = 1755480264907161600
	_, section, _ := strings.Cut(string(must(os.ReadFile("../../docs/migration.md"))), "## From Baidu")
	section, _, _ = strings.Cut(section, "\n## ")
	specs := regexp.MustCompile(`(?:FIRN_LAYOUT=|--layout )(\S+)`).FindAllStringSubmatch(section, -1)
	layout := must(firn.ParseLayout(specs[len(specs)-1][1]))
	_, last, err := layout.Range(time.Unix(0, 0), time.Now().AddDate(200, 0, 0))
	if err != nil || last >= smallestOld {
		t.Fatalf("%s reaches %d (%v)", layout, last, err)
	}

	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(layout.Decode(last).Time) - time.Minute)
		node := must(atomicnode.New(t.Context(), firn.Config{Store: memstore.New(), Layout: layout, Logger: slog.New(slog.DiscardHandler)}))
		defer node.Close()
		if id := must(node.Next()); id >= smallestOld {
			t.Errorf("%d is among the old IDs", id)
		}
		time.Sleep(2 * time.Minute)
		if id, err := node.Next(); !errors.Is(err, firn.ErrTimeOutOfRange) {
			t.Errorf("after the layout's end: %d, %v", id, err)
		}
	})
}
