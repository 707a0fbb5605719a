package segment_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
)

func openMySQL(t *testing.T, server *testserver.Server, params string) *sql.DB {
	db, err := sql.Open("mysql", "firn@tcp("+server.Addr()+")/firn?"+params)
	must(t, err)
	db.SetMaxIdleConns(16)
	t.Cleanup(func() { db.Close() })
	return db
}

func execSQL(t *testing.T, db *sql.DB, statement string, args ...any) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement, args...)
	must(t, err)
}

// createLeafTable makes a table of Leaf's shape, and returns its configuration.
func createLeafTable(t *testing.T, db *sql.DB, name, options string) segment.Config {
	execSQL(t, db, "CREATE TABLE "+name+` (
		biz_tag VARCHAR(128) NOT NULL DEFAULT '' PRIMARY KEY,
		max_id BIGINT NOT NULL DEFAULT 1,
		step INT NOT NULL,
		description VARCHAR(256),
		update_time TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP) `+options)
	return segment.Config{LeafDB: db, LeafTable: name, MaxWait: time.Minute}
}

// leafFetch reserves a range as Leaf does: with the step of the row, or with
// one of its own if that is not zero.
func leafFetch(ctx context.Context, db *sql.DB, tag string, step int64) (from, to int64, err error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return 0, 0, err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit
	if step == 0 {
		_, err = tx.ExecContext(ctx, "UPDATE leaf_alloc SET max_id = max_id + step WHERE biz_tag = ?", tag)
	} else {
		_, err = tx.ExecContext(ctx, "UPDATE leaf_alloc SET max_id = max_id + ? WHERE biz_tag = ?", step, tag)
	}
	if err != nil {
		return 0, 0, err
	}
	var rowStep int64
	err = tx.QueryRowContext(ctx, "SELECT biz_tag, max_id, step FROM leaf_alloc WHERE biz_tag = ?", tag).Scan(&tag, &to, &rowStep)
	if err != nil {
		return 0, 0, err
	}
	if step == 0 {
		step = rowStep
	}
	return to - step, to, tx.Commit()
}

func TestLeafTable(t *testing.T) {
	server := testserver.Start(t, testserver.MySQL)
	db := openMySQL(t, server, "")
	const modern = "ENGINE=InnoDB CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci" // MySQL's default does not pad
	leaf := createLeafTable(t, db, "leaf_alloc", modern)
	leaf.LeafTable = ""

	t.Run("beside Leaf", func(t *testing.T) { testBesideLeaf(t, leaf) })

	t.Run("kills", func(t *testing.T) { testKills(t, createLeafTable(t, db, "kills", modern), server.URL()) })

	t.Run("Leaf goes on where firn stopped", func(t *testing.T) {
		execSQL(t, db, "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('back', 2000)")
		set := newSet(t, leaf)
		wantNext(t, counter(t, set, "back"), 1, 2, 3)
		must(t, set.Close())
		if from, to, err := leafFetch(t.Context(), db, "back", 0); from != 4 || to != 2004 || err != nil {
			t.Errorf("Leaf got [%d, %d), %v; want [4, 2004)", from, to, err)
		}
	})

	t.Run("raise", func(t *testing.T) { testRaise(t, leaf) })

	t.Run("tags stay text", func(t *testing.T) {
		testTagsStayText(t, createLeafTable(t, db, "texts", modern), slices.DeleteFunc(slices.Clone(awkwardTags),
			func(name string) bool { return name == " " })) // the column pads with spaces
	})

	t.Run("a collation makes no alias", func(t *testing.T) {
		set := newSet(t, leaf, segment.Tag{Name: "case"})
		for _, name := range []string{"CASE", "case "} {
			_, err := set.Counter(t.Context(), name)
			wantError(t, err, segment.ErrUnknownTag, name)
			wantError(t, set.Create(t.Context(), segment.Tag{Name: name}), segment.ErrInvalid, name)
		}
	})

	t.Run("text that the table cannot hold", func(t *testing.T) {
		createLeafTable(t, db, "latin1", "ENGINE=InnoDB CHARSET=latin1")
		createLeafTable(t, db, "utf8mb3", "ENGINE=InnoDB CHARSET=utf8mb3")
		for _, params := range []string{"", "sql_mode=''", "interpolateParams=true", "interpolateParams=true&sql_mode=''"} {
			for table, name := range map[string]string{"latin1": "订单", "utf8mb3": "🧾"} {
				set := newSet(t, segment.Config{LeafDB: openMySQL(t, server, params), LeafTable: table, MaxWait: time.Minute})
				wantError(t, set.Create(t.Context(), segment.Tag{Name: name}), segment.ErrInvalid, "utf8mb4")
				wantError(t, set.Create(t.Context(), segment.Tag{Name: "plain", Description: name}), segment.ErrInvalid, "utf8mb4")
				_, err := set.Counter(t.Context(), name)
				wantError(t, err, segment.ErrUnknownTag, name)
				if tags, err := set.List(t.Context()); len(tags) != 0 || err != nil {
					t.Errorf("List() = %v, %v", tags, err)
				}
			}
		}
	})

	t.Run("read only", func(t *testing.T) {
		cfg, ctx := createLeafTable(t, db, "untouched", modern), checkup.ReadOnly(t.Context())
		execSQL(t, db, "INSERT INTO untouched (biz_tag, step) VALUES ('old', 10)")
		set, err := segment.New(ctx, cfg)
		must(t, err)
		defer set.Close()
		wantError(t, set.Create(ctx, segment.Tag{Name: "new"}), segment.ErrInvalid, "reading only")
		if tags, err := set.List(ctx); len(tags) != 1 || tags[0].Next != 1 {
			t.Errorf("List() = %v, %v", tags, err)
		}
	})

	t.Run("odd rows", func(t *testing.T) {
		execSQL(t, db, "INSERT INTO leaf_alloc (biz_tag, max_id, step) VALUES ('zero', 0, 10), ('stuck', 1, 0), ('end', 9223372036854775806, 10)")
		set := newSet(t, leaf)
		wantNext(t, counter(t, set, "zero"), 1)
		wantNext(t, counter(t, set, "end"), 9223372036854775806)
		_, err := counter(t, set, "end").Next()
		wantError(t, err, segment.ErrExhausted, "int64")
		_, err = set.Counter(t.Context(), "stuck")
		if !strings.Contains(fmt.Sprint(err), "step of 0") {
			t.Errorf("a row with a step of 0 gave %v", err)
		}
	})

	t.Run("refusals", func(t *testing.T) {
		for want, cfg := range map[string]segment.Config{
			"no table":   {LeafDB: db, LeafTable: "missing"},
			"InnoDB":     createLeafTable(t, db, "loose", "ENGINE=MyISAM"),
			"autocommit": {LeafDB: openMySQL(t, server, "autocommit=0")},
		} {
			_, err := segment.New(t.Context(), cfg)
			wantError(t, err, segment.ErrInvalid, want)
		}
		set := newSet(t, leaf)
		wantError(t, set.Create(t.Context(), segment.Tag{Name: "odd", Increment: 2}), segment.ErrInvalid, "increment")
		_, err := set.Dated(t.Context(), "back")
		wantError(t, err, segment.ErrInvalid, "Store")
	})
}

func TestLeafTableOnAnUnsafeServer(t *testing.T) {
	group := testserver.StartGroup(t, testserver.MySQL)
	primary, replica := openMySQL(t, group.Primary(), ""), openMySQL(t, group.Replicas()[0], "")
	createLeafTable(t, primary, "leaf_alloc", "ENGINE=InnoDB")
	execSQL(t, primary, "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('t', 10)")
	execSQL(t, primary, "CREATE USER app@'127.0.0.1'")
	execSQL(t, primary, "GRANT SELECT, UPDATE ON leaf_alloc TO app@'127.0.0.1'")
	must(t, group.Sync())
	asApp := func(server *testserver.Server) *sql.DB {
		db, err := sql.Open("mysql", "app@tcp("+server.Addr()+")/firn")
		must(t, err)
		t.Cleanup(func() { db.Close() })
		return db
	}
	needsUnsafe := func(db *sql.DB, want string) {
		t.Helper()
		_, err := segment.New(t.Context(), segment.Config{LeafDB: db})
		wantError(t, err, segment.ErrInvalid, want)
		counter(t, newSet(t, segment.Config{LeafDB: db, LeafUnsafe: true, MaxWait: time.Minute}), "t")
	}

	_, err := segment.New(t.Context(), segment.Config{LeafDB: replica, LeafUnsafe: true})
	wantError(t, err, segment.ErrInvalid, "read_only")
	execSQL(t, replica, "SET GLOBAL read_only = OFF")
	needsUnsafe(replica, "is a replica")
	execSQL(t, replica, "STOP REPLICA")
	needsUnsafe(replica, "is a replica")
	needsUnsafe(asApp(group.Replicas()[0]), "REPLICA MONITOR")

	running := newSet(t, segment.Config{LeafDB: asApp(group.Primary()), MaxWait: time.Minute})
	must(t, running.Raise(t.Context(), "t", 100))
	execSQL(t, primary, "SET GLOBAL sync_binlog = 0")
	needsUnsafe(primary, "set sync_binlog=1")
	execSQL(t, primary, "SET GLOBAL sync_binlog = 1, GLOBAL innodb_flush_log_at_trx_commit = 2")
	needsUnsafe(primary, "set innodb_flush_log_at_trx_commit=1")

	_ = running.Create(t.Context(), segment.Tag{Name: "denied"}) // after an error it looks again
	wantError(t, running.Raise(t.Context(), "t", 200), firn.ErrStoreUnavailable, "innodb_flush_log_at_trx_commit")
}

// testBesideLeaf has Leaf's SQL and firn processes that keep restarting, and so
// giving back, draw from one row at once.
func testBesideLeaf(t *testing.T, cfg segment.Config) {
	ctx := t.Context()
	execSQL(t, cfg.LeafDB, "INSERT INTO leaf_alloc (biz_tag, step) VALUES ('shared', 10)")
	restarts := 100
	if testing.Short() {
		restarts = 20
	}
	var mu sync.Mutex
	owners := map[int64]string{}
	record := func(owner string, n int64) {
		mu.Lock()
		defer mu.Unlock()
		if other, ok := owners[n]; ok {
			t.Errorf("%d came from %s and from %s", n, other, owner)
		}
		owners[n] = owner
	}

	var leaves, firns sync.WaitGroup
	var done atomic.Bool
	for _, step := range []int64{0, 20} {
		leaves.Go(func() {
			// A swap cannot win while the row is always locked, so slow commits get long pauses.
			for took := time.Duration(0); !done.Load(); time.Sleep(max(3*time.Millisecond, 5*took)) {
				start := time.Now()
				from, to, err := leafFetch(ctx, cfg.LeafDB, "shared", step)
				took = time.Since(start)
				if err != nil {
					t.Error(err)
					return
				}
				for n := from; n < to; n++ {
					record("Leaf", n)
				}
			}
		})
	}
	cfg.MaxStep = 10
	for range 3 {
		firns.Go(func() {
			for i := range restarts {
				if err := drawAndClose(ctx, cfg, "shared", 1+i%25, func(n int64) { record("firn", n) }); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	firns.Wait()
	done.Store(true)
	leaves.Wait()

	counts, turns, last := map[string]int{}, 0, ""
	for _, n := range slices.Sorted(maps.Keys(owners)) {
		if counts[owners[n]]++; owners[n] != last {
			turns, last = turns+1, owners[n]
		}
	}
	t.Logf("numbers: %v, in %d turns", counts, turns)
	if turns < 4 {
		t.Error("Leaf and firn did not draw at the same time")
	}
}

// drawAndClose is the life of a process that draws count numbers.
func drawAndClose(ctx context.Context, cfg segment.Config, tag string, count int, use func(int64)) error {
	set, err := segment.New(ctx, cfg)
	if err != nil {
		return err
	}
	c, err := set.Counter(ctx, tag)
	for last := int64(0); count > 0 && err == nil; count-- {
		var n int64
		if n, err = c.Next(); err == nil && n <= last {
			err = fmt.Errorf("%d came after %d", n, last)
		} else if err == nil {
			use(n)
		}
		last = n
	}
	return errors.Join(err, set.Close())
}
