package segments

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	_ "github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sys/cpu"

	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

// A rig is the servers, on loopback, and their clients. The counter reserves
// in the MariaDB that holds the ticket table.
type rig struct {
	store           store.Store
	counter         *segment.Counter
	tickets         *sql.Stmt
	durable, fickle *redis.Client
	closers         []func()
}

func (r *rig) close() {
	for _, c := range slices.Backward(r.closers) {
		c()
	}
}

func (r *rig) launch(kind testserver.Kind, settings ...string) (*testserver.Server, error) {
	server, err := testserver.Launch(kind, testserver.Options{Settings: settings})
	if err == nil {
		r.closers = append(r.closers, server.Stop)
	}
	return server, err
}

func (r *rig) open(ctx context.Context) error {
	mariadb, err := r.launch(testserver.MySQL)
	if err != nil {
		return err
	}
	if err := r.openCounter(ctx, mariadb.URL()); err != nil {
		return err
	}
	if err := r.openTickets(ctx, mariadb.Addr()); err != nil {
		return err
	}
	if r.durable, err = r.openRedis(); err != nil {
		return err
	}
	r.fickle, err = r.openRedis("--appendonly", "no")
	return err
}

func (r *rig) openCounter(ctx context.Context, url string) (err error) {
	if err := spaces.Init(url, "twitter"); err != nil {
		return err
	}
	if r.store, err = store.Open(ctx, url); err != nil {
		return err
	}
	r.closers = append(r.closers, func() { r.store.Close() })
	set, err := segment.New(ctx, segment.Config{Store: r.store})
	if err != nil {
		return err
	}
	r.closers = append(r.closers, func() { set.Close() })
	if err := set.Create(ctx, segment.Tag{Name: "race"}); err != nil {
		return err
	}
	r.counter, err = set.Counter(ctx, "race")
	return err
}

// openTickets makes a ticket table of one row, which a prepared statement
// counts up and reads in one round trip.
func (r *rig) openTickets(ctx context.Context, addr string) error {
	db, err := sql.Open("mysql", "firn@tcp("+addr+")/firn")
	if err != nil {
		return err
	}
	r.closers = append(r.closers, func() { db.Close() })
	db.SetMaxIdleConns(runtime.GOMAXPROCS(0))
	for _, setup := range []string{
		"CREATE TABLE tickets (stub INT PRIMARY KEY, id BIGINT NOT NULL) ENGINE=InnoDB",
		"INSERT INTO tickets VALUES (1, 0)",
	} {
		if _, err := db.ExecContext(ctx, setup); err != nil {
			return err
		}
	}
	r.tickets, err = db.PrepareContext(ctx, "UPDATE tickets SET id = LAST_INSERT_ID(id + 1) WHERE stub = 1")
	return err
}

func (r *rig) openRedis(settings ...string) (*redis.Client, error) {
	server, err := r.launch(testserver.Redis, settings...)
	if err != nil {
		return nil, err
	}
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	r.closers = append(r.closers, func() { client.Close() })
	return client, nil
}

var errNotAscending = errors.New("an ID did not ascend")

// contenders returns Next, then the atomic add, then the servers. Each checks
// that its IDs ascend, so none can be optimised away.
func (r *rig) contenders(ctx context.Context) []contender {
	word := new(paddedWord)
	incr := func(client *redis.Client) func() (int64, error) {
		return func() (int64, error) { return client.Incr(ctx, "race").Result() }
	}
	ticket := func() (int64, error) {
		result, err := r.tickets.ExecContext(ctx)
		if err != nil {
			return 0, err
		}
		return result.LastInsertId()
	}
	return []contender{
		{"segment Next", func(n int) error { return drawNext(r.counter, n) }},
		{"bare shared atomic add", func(n int) error { return drawAtomic(word, n) }},
		{"MariaDB ticket table", drawRemote(ticket)},
		{"Redis INCR, fsync always", drawRemote(incr(r.durable))},
		{"Redis INCR, no persistence", drawRemote(incr(r.fickle))},
	}
}

type paddedWord struct {
	_ cpu.CacheLinePad
	atomic.Int64
	_ cpu.CacheLinePad
}

//go:noinline
func drawNext(c *segment.Counter, n int) error {
	var last int64
	for range n {
		id, err := c.Next()
		if err != nil {
			return err
		}
		if id <= last {
			return errNotAscending
		}
		last = id
	}
	return nil
}

//go:noinline
func drawAtomic(word *paddedWord, n int) error {
	var last int64
	for range n {
		id := word.Add(1)
		if id <= last {
			return errNotAscending
		}
		last = id
	}
	return nil
}

func drawRemote(next func() (int64, error)) func(int) error {
	return func(n int) error {
		var last int64
		for range n {
			id, err := next()
			if err != nil {
				return err
			}
			if id <= last {
				return errNotAscending
			}
			last = id
		}
		return nil
	}
}
