package segment_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment"
)

// A stuckDB is a driver, and its every connection, for a Leaf table with the tag "t".
// Each statement that starts with stuckAt fails after an hour, or when the test ends.
type stuckDB struct {
	driver.Conn // nil: nothing is prepared
	stuckAt     string
	deaf        bool // to the context
	ended       chan struct{}
	stalled     atomic.Int32 // how many statements are stuck
}

func (db *stuckDB) run(ctx context.Context, statement string) error {
	if !strings.HasPrefix(statement, db.stuckAt) {
		return nil
	}
	db.stalled.Add(1)
	defer db.stalled.Add(-1)
	if db.deaf {
		ctx = context.WithoutCancel(ctx)
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Hour):
	case <-db.ended:
	}
	return errDown
}

func (db *stuckDB) Connect(context.Context) (driver.Conn, error) { return db, nil }
func (db *stuckDB) Driver() driver.Driver                        { return nil }
func (db *stuckDB) Close() error                                 { return nil }
func (db *stuckDB) Begin() (driver.Tx, error)                    { return db, nil }
func (db *stuckDB) Commit() error                                { return db.run(context.Background(), "COMMIT") }
func (db *stuckDB) Rollback() error                              { return nil }

func (db *stuckDB) ExecContext(ctx context.Context, statement string, _ []driver.NamedValue) (driver.Result, error) {
	return driver.RowsAffected(1), db.run(ctx, statement)
}

func (db *stuckDB) QueryContext(ctx context.Context, statement string, _ []driver.NamedValue) (driver.Rows, error) {
	row := oneRow{"t", int64(1), int64(10), "", nil}
	if strings.HasPrefix(statement, "SELECT @@autocommit") {
		row = oneRow{true}
	} else if strings.HasPrefix(statement, "SHOW") {
		row = nil
	}
	return &row, db.run(ctx, statement)
}

type oneRow []driver.Value

func (r *oneRow) Columns() []string { return make([]string, len(*r)) }
func (r *oneRow) Close() error      { return nil }

func (r *oneRow) Next(dst []driver.Value) error {
	if copy(dst, *r) == 0 {
		return io.EOF
	}
	*r = nil
	return nil
}

// config opens the database until the test ends.
func (db *stuckDB) config(t *testing.T) segment.Config {
	pool := sql.OpenDB(db)
	db.ended = make(chan struct{})
	t.Cleanup(func() {
		close(db.ended) // a rollback may wait on a mutex, which stops the bubble's clock
		synctest.Wait()
		pool.Close()
	})
	return segment.Config{LeafDB: pool, LeafUnsafe: true} // it shows no settings
}

func TestCallsOnLeafsTableHaveATimeLimit(t *testing.T) {
	create := func(ctx context.Context, s *segment.Set) error { return s.Create(ctx, segment.Tag{Name: "t"}) }
	raise := func(ctx context.Context, s *segment.Set) error { return s.Raise(ctx, "t", 100) }
	list := func(ctx context.Context, s *segment.Set) error {
		_, err := s.List(ctx)
		return err
	}
	for _, c := range []struct {
		name, stuckAt string
		call          func(context.Context, *segment.Set) error
		maxWait       time.Duration
	}{
		{"New", "SELECT @@autocommit", nil, 0},
		{"Create", "INSERT", create, 0},
		{"Create's commit", "COMMIT", create, 0},
		{"List", "SELECT biz_tag", list, 0},
		{"List with a long MaxWait", "SELECT biz_tag", list, time.Minute},
		{"Raise's read", "SELECT biz_tag", raise, 0},
		{"Raise's write", "UPDATE", raise, 0},
	} {
		for kind, deaf := range map[string]bool{"heeds": false, "ignores": true} {
			bubble(t, c.name+", and the driver "+kind+" the context", func(t *testing.T) {
				cfg := (&stuckDB{stuckAt: c.stuckAt, deaf: deaf}).config(t)
				cfg.MaxWait = c.maxWait
				start := time.Now()
				set, err := segment.New(t.Context(), cfg)
				if err == nil {
					defer set.Close()
					err = c.call(t.Context(), set)
				}
				if took, want := time.Since(start), max(c.maxWait, kv.CallTimeout); took != want {
					t.Errorf("it took %v; want %v", took, want)
				}
				wantError(t, err, firn.ErrStoreUnavailable, "deadline exceeded")
			})
		}
	}
}

func TestCallsThatOutlastTheLimitDoNotPileUp(t *testing.T) {
	bubble(t, "on Leaf's table", func(t *testing.T) {
		db := &stuckDB{stuckAt: "UPDATE", deaf: true}
		set := newSet(t, db.config(t))
		for range 20 {
			wantError(t, set.Raise(t.Context(), "t", 100), firn.ErrStoreUnavailable, "")
		}
		if n := db.stalled.Load(); n != 6 {
			t.Errorf("%d calls at once; want 6", n)
		}
		time.Sleep(time.Hour)
		_, err := set.List(t.Context())
		must(t, err)
	})
}
