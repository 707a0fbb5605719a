package sqltest

import (
	"bufio"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
)

const (
	shopDatabases, shopTables = 8, 16
	shopWriters, ordersEach   = 4, 2000
	shopCustomers             = 500

	// shopWriterEnv makes the test's program a writer: "NUMBER URL".
	shopWriterEnv = "FIRN_TEST_SHOP_WRITER"
)

const shopLayout = "time=41,worker=7,seq=8,shard=7,caller=shard"

// tableOf routes an order's ID and a customer's number alike.
func tableOf(n uint64) string {
	shard := n % (shopDatabases * shopTables)
	return fmt.Sprintf("shop_%d.orders_%d", shard/shopTables, shard%shopTables)
}

func openShop(t *testing.T, url string) *sql.DB {
	db, err := sql.Open("mysql", strings.NewReplacer("mysql://", "", "@", "@tcp(", "/", ")/").Replace(url)+"?interpolateParams=true")
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func TestOrdersAreFoundByTheirIDAlone(t *testing.T) {
	if writer, url, ok := strings.Cut(os.Getenv(shopWriterEnv), " "); ok {
		writeOrders(t, uint64(writer[0]-'0'), url)
		return
	}
	url := testserver.Start(t, testserver.MySQL).URL()
	must(t, spaces.Init(url, shopLayout, "orders"))
	db := openShop(t, url)
	for shard := range uint64(shopDatabases * shopTables) {
		database, _, _ := strings.Cut(tableOf(shard), ".")
		_, err := db.Exec("CREATE DATABASE IF NOT EXISTS " + database)
		must(t, err)
		_, err = db.Exec("CREATE TABLE " + tableOf(shard) + " (id BIGINT PRIMARY KEY, customer BIGINT NOT NULL)")
		must(t, err)
	}

	customerOf, ordersOf := runWriters(t, url), map[uint64]int{}
	if len(customerOf) != shopWriters*ordersEach {
		t.Fatalf("%d distinct IDs for %d orders", len(customerOf), shopWriters*ordersEach)
	}
	for id, want := range customerOf {
		var customer uint64
		err := db.QueryRow("SELECT customer FROM "+tableOf(uint64(id))+" WHERE id = ?", id).Scan(&customer)
		if err != nil || customer != want {
			t.Fatalf("order %d in %s: customer %d, %v; want %d", id, tableOf(uint64(id)), customer, err, want)
		}
		ordersOf[customer]++
	}
	used := map[string]bool{}
	for customer, want := range ordersOf {
		var orders int
		must(t, db.QueryRow("SELECT COUNT(*) FROM "+tableOf(customer)+" WHERE customer = ?", customer).Scan(&orders))
		if used[tableOf(customer)] = true; orders != want {
			t.Errorf("%s has %d of the %d orders of customer %d", tableOf(customer), orders, want, customer)
		}
	}
	if len(used) != shopDatabases*shopTables {
		t.Errorf("only %d tables have orders", len(used))
	}
}

// runWriters starts the processes, lets them write once all hold a worker, and
// returns the customer of each order that they report.
func runWriters(t *testing.T, url string) map[firn.ID]uint64 {
	type writer struct {
		cmd   *exec.Cmd
		start io.Closer
		out   *bufio.Scanner
	}
	var writers []writer
	for n := range shopWriters {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=5m")
		cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprintf("%s=%d %s", shopWriterEnv, n, url)), os.Stderr
		in, err := cmd.StdinPipe()
		must(t, err)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		writers = append(writers, writer{cmd, in, bufio.NewScanner(out)})
	}
	for _, w := range writers {
		if w.out.Scan(); w.out.Text() != "ready" {
			t.Errorf("a writer did not start: %s", w.out.Text())
		}
	}
	for _, w := range writers {
		must(t, w.start.Close())
	}
	customerOf := map[firn.ID]uint64{}
	for _, w := range writers {
		for w.out.Scan() {
			var id int64
			var customer uint64
			if _, err := fmt.Sscanf(w.out.Text(), "order %d %d", &id, &customer); err == nil {
				customerOf[firn.ID(id)] = customer
			} else if w.out.Text() != "PASS" {
				t.Log(w.out.Text())
			}
		}
		must(t, w.cmd.Wait())
	}
	return customerOf
}

// writeOrders is one process. It chooses each table by the customer alone.
func writeOrders(t *testing.T, writer uint64, url string) {
	st, err := store.Open(t.Context(), url)
	must(t, err)
	defer st.Close()
	layout, err := firn.ParseLayout(shopLayout)
	must(t, err)
	var gen interface {
		firn.Generator
		io.Closer
	}
	if cfg := (firn.Config{Store: st, Namespace: "orders", Layout: layout}); writer == 0 {
		gen, err = atomicnode.New(t.Context(), cfg)
	} else {
		gen, err = cachedgen.New(t.Context(), cfg)
	}
	must(t, err)
	defer gen.Close()
	fmt.Println("ready")
	_, err = io.Copy(io.Discard, os.Stdin)
	must(t, err)

	// All are drawn at once, so that the processes' IDs meet in the same ticks.
	ids := make([]firn.ID, ordersEach)
	must(t, gen.Fill(ids[:ordersEach/2]))
	for i := ordersEach / 2; i < ordersEach; i++ {
		ids[i], err = gen.Next()
		must(t, err)
	}
	tx, err := openShop(t, url).Begin()
	must(t, err)
	var report strings.Builder
	rng := rand.New(rand.NewPCG(writer, 0))
	for _, id := range ids {
		customer := 9_000_000_000 + rng.Uint64N(shopCustomers)
		id, err := layout.WithShard(id, customer)
		must(t, err)
		_, err = tx.Exec("INSERT INTO "+tableOf(customer)+" VALUES (?, ?)", id, customer)
		must(t, err)
		fmt.Fprintln(&report, "order", id, customer)
	}
	must(t, tx.Commit())
	fmt.Print(report.String())
}
