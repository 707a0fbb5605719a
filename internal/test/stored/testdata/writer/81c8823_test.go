// These files run inside a released commit's tree, where they write its folder in testdata.
package stored

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/filestore"
	"github.com/firn-id/firn/veil"
)

var to = flag.String("to", "", "the folder to write")

// A connection to the store takes no more writes once it is cut.
type connection struct {
	firn.Store
	cut atomic.Bool
}

func connect(t *testing.T) *connection {
	store, err := filestore.Open(filepath.Join(*to, "store"))
	check(t, err)
	return &connection{Store: store}
}

func (c *connection) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	if c.cut.Load() {
		return false, errors.New("cut")
	}
	return c.Store.CompareAndSwap(ctx, key, old, new)
}

func writeLines(t *testing.T, name string, lines []string) {
	check(t, os.WriteFile(filepath.Join(*to, name), []byte(strings.Join(lines, "\n")+"\n"), 0o666))
}

func TestRecords(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writeWorkers(t, connect(t), filepath.Join(*to, "journal"))
		writeTags(t, connect(t))
		writeWitness(t)
	})
}

func writeWorkers(t *testing.T, store firn.Store, journal string) {
	use := func(store firn.Store, worker int, journal string) *atomicnode.Node {
		cfg := config(t, store, worker)
		cfg.Journal, cfg.Reserve = journal, time.Minute
		node := start(t, cfg)
		check(t, node.Fill(make([]firn.ID, 9)))
		return node
	}
	check(t, use(store, releasedWorker, "").Close())

	connection := connect(t)
	crash(t, use(connection, heldWorker, ""), connection)

	check(t, use(store, journalWorker, "").Close()) // so that the journal's grant starts above zero
	check(t, use(store, journalWorker, journal).Close())
}

// writeWitness leaves the only record of the namespace "witness". Its holder has a
// wall clock that is an hour ahead of its host's and then steps back.
func writeWitness(t *testing.T) {
	var ahead atomic.Int64
	ahead.Store(int64(time.Hour))
	connection := connect(t)
	cfg := config(t, connection, 0)
	cfg.Namespace, cfg.MustExist = "witness", false
	cfg.Reserve = time.Minute
	cfg.Clock = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	node := start(t, cfg)
	ahead.Add(int64(-10 * time.Minute))
	pass(time.Minute) // for some renewals
	crash(t, node, connection)
}

func writeTags(t *testing.T, store firn.Store) {
	set := openSet(t, store, "orders")
	for _, tag := range []segment.Tag{plainTag, hashedTag} {
		check(t, set.Create(t.Context(), tag))
		counter, err := set.Counter(t.Context(), tag.Name)
		check(t, err)
		daily, err := set.Daily(t.Context(), tag.Name, segment.DailyFormat{})
		check(t, err)
		for range 3 {
			_, err = counter.Next()
			check(t, err)
			_, err = daily.Next()
			check(t, err)
		}
	}
	synctest.Wait()
	check(t, set.Close())
}

// crash ends a generator so that its worker stays held.
func crash(t *testing.T, node *atomicnode.Node, connection *connection) {
	t.Helper()
	connection.cut.Store(true)
	if node.Close() == nil {
		t.Fatal("a worker was given back without the store")
	}
}

// The last day's process crashes.
func TestDaily(t *testing.T) {
	shanghai, err := time.LoadLocation("Asia/Shanghai")
	check(t, err)
	var issued []string
	synctest.Test(t, func(t *testing.T) {
		check(t, openSet(t, connect(t), "daily").Create(t.Context(), segment.Tag{Name: "order"}))
		for i, day := range dailyDays {
			pass(time.Until(day))
			connection := connect(t)
			set := openSet(t, connection, "daily")
			daily, err := set.Daily(t.Context(), "order", segment.DailyFormat{Prefix: "SO-", Location: shanghai, Width: 6})
			check(t, err)
			for range 5 {
				number, err := daily.Next()
				check(t, err)
				issued = append(issued, number)
			}
			synctest.Wait()
			connection.cut.Store(i == len(dailyDays)-1)
			_ = set.Close()
		}
	})
	writeLines(t, "daily.txt", issued)
}

var encodings = []firn.Encoding{firn.Decimal, firn.Base32, firn.Base36, firn.Base58, firn.Base64, firn.Crockford}

func TestForms(t *testing.T) {
	var lines []string
	for _, id := range []firn.ID{1, 1<<53 + 1, 1541815603606036480, math.MaxInt64} {
		add := func(form, verb string) func(any, error) {
			return func(value any, err error) {
				check(t, err)
				lines = append(lines, fmt.Sprintf("%s %d ", form, int64(id))+fmt.Sprintf(verb, value))
			}
		}
		add("text", "%s")(id.MarshalText())
		add("json", "%s")(json.Marshal(id))
		add("binary", "%x")(id.MarshalBinary())
		add("sql", "%T:%[1]v")(id.Value())
		for _, e := range encodings {
			add(e.String(), "%s")(e.Format(id), nil)
		}
		for _, spec := range []string{"twitter", "time=32,worker=9,seq=12,tick=1s"} {
			if layout := parseLayout(t, spec); layout.Check(id) == nil {
				cipher, err := veil.New([]byte(veilKey), layout, "order")
				check(t, err)
				add("veil:"+spec, "%v")(cipher.Veil(id))
			}
		}
	}
	writeLines(t, "forms.txt", lines)
}
