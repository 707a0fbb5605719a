package sqlkv

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/firn-id/firn/internal/kv"
)

// errMoved says that nothing was written, since the server is not as it was seen.
var errMoved = errors.New("the database has failed over, or the connections lead to several primaries: nothing new is reserved until they agree")

// memory is what a Table has learnt from its looks. Every Load and swap is on the server in
// use, so that a caller who sees no move between two standings knows where they were.
type memory struct {
	mu     sync.Mutex
	name   string // of the server in use
	moves  int    // how often that has changed
	latest stamp  // the one with the most failovers
	metAt  time.Time
	open   *opening // the last look, if it allowed claims
}

// An opening is a sight whose stamp allows claims.
type opening struct {
	sight
	history string
}

// deposed reports whether a server has been replaced by the one that has the latest stamp.
func (latest stamp) deposed(seen sight, has stamp) bool {
	return has.Name == seen.name && seen.name != latest.Name && has.Failovers < latest.Failovers
}

// meet takes a server into use, and returns the stamp that it should have.
func (m *memory) meet(seen sight, has stamp) (stamp, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.latest.deposed(seen, has) && time.Since(m.metAt) < kv.ShunFor {
		return has, kv.ErrDeposed
	}
	// Two standbys that are promoted one after the other can take the same timeline.
	twin := m.latest.Name == seen.name && has.Name != "" && has != m.latest
	if m.name != seen.name || twin {
		m.name, m.moves = seen.name, m.moves+1
	}
	due := seen.due(has, m.latest)
	if m.open = nil; due == has {
		m.latest, m.metAt = has, time.Now()
		if has.graceLeft(seen.now) <= 0 {
			m.open = &opening{seen, has.history()}
		}
	}
	return due, nil
}

// moveTo deposes the server in use for a successor, which need not have its stamp yet.
func (m *memory) moveTo(seen sight, has stamp) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.name, m.moves, m.open = seen.name, m.moves+1, nil
	m.latest, m.metAt = seen.due(has, m.latest), time.Now()
}

func (m *memory) recall() (name string, moves int, latest stamp) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.name, m.moves, m.latest
}

func (m *memory) lastOpen() *opening {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.open
}

// meet lets a damaged stamp pass, since only a claim needs it.
func (t *Table) meet(seen sight) (due stamp, err error) {
	has, damage := t.parse(seen.row)
	if damage != nil {
		has = stamp{}
	}
	return t.memory.meet(seen, has)
}

func (t *Table) meetOn(ctx context.Context, conn *sql.Conn) (sight, error) {
	seen, err := t.lookOn(ctx, conn, HistoryKey)
	if err == nil {
		_, err = t.meet(seen)
	}
	return seen, err
}

// look only reads.
func (t *Table) look(ctx context.Context) (seen sight, err error) {
	err = t.read(ctx, func(conn *sql.Conn) (err error) {
		seen, err = t.meetOn(ctx, conn)
		return err
	})
	return seen, err
}

// inUse runs an op that fails with errMoved on any server but the one named. If conn leads
// to another that may be used, it goes on with that.
func (t *Table) inUse(ctx context.Context, conn *sql.Conn, op func(name string) error) error {
	name, _, _ := t.memory.recall()
	for looks := 0; ; looks++ {
		err := op(name)
		if !errors.Is(err, errMoved) || looks == mostLooks {
			return err
		}
		seen, err := t.meetOn(ctx, conn)
		if name = seen.name; err != nil {
			return err
		}
	}
}
