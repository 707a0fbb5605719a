package sqlkv

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/roll"
	"github.com/firn-id/firn/store/internal/remote"
)

// Shown is what a primary shows of its replicas.
type Shown struct {
	Replicas []roll.Replica
	// Hidden says that it may have others, which this user may not count.
	Hidden bool
	// Acknowledged says that all have every write which it has acknowledged, except one whose
	// wait for them was killed. Kills counts the statements that may have done that.
	Acknowledged bool
	Kills        int64
}

// A progress says how far a server has come. sent and received are lists with commas,
// in which the item that starts with a primary's origin gives a position in its history.
type progress struct {
	server         string           // tells it from any other, at whatever address
	origin         sql.Null[string] // NULL if its writes have no positions
	sent, received sql.Null[string]
	shown          []byte // for History.Replicas
}

// positions reads a number, or intervals such as "1-5:7-9". It returns up to where there
// is no gap, and where the last ends.
func positions(list, origin string) (gapless, last int64) {
	for item := range strings.SplitSeq(list, ",") {
		intervals, ok := strings.CutPrefix(strings.TrimSpace(item), origin)
		for interval := range strings.SplitSeq(intervals, ":") {
			end, err := strconv.ParseInt(interval[strings.IndexByte(interval, '-')+1:], 10, 64)
			if !ok || err != nil {
				break
			}
			gapless, last = cmp.Or(gapless, end), end
		}
	}
	return gapless, last
}

// A view is a sight with all that a roll call needs. It is read in one statement, since
// a pooler may send each to another server.
type view struct {
	sight
	progress
	fitness Fitness
	roll    []byte
}

func (t *Table) viewOn(ctx context.Context, conn *sql.Conn) (v view, err error) {
	h := t.dialect.History
	read := func(fitness, rows string) error {
		var micros int64
		var stamp, roll sql.Null[[]byte]
		err := conn.QueryRowContext(ctx, t.SQL("SELECT "+fitness+", "+h.Name+", "+h.Micros+", "+rows+", "+h.Progress)).
			Scan(&v.fitness, &v.name, &micros, &stamp, &roll, &v.server, &v.origin, &v.sent, &v.received, &v.shown)
		v.now, v.row, v.roll = time.UnixMicro(micros).UTC(), orNil(stamp), orNil(roll)
		return err
	}
	err = read(h.Fitness, h.RowOf(HistoryKey)+", "+h.RowOf(RollKey))
	if _, readOnly := checkup.Of(ctx); readOnly && err != nil { // an operator may look before there is a table
		if class := t.dialect.Classify(err); class == NoTable || class == Denied {
			if err = read(h.Fitness, "NULL, NULL"); err != nil {
				err = read("0", "NULL, NULL")
			}
		}
	}
	return v, err
}

// server is the table's roll.Server.
type server struct{ *Table }

func (t server) Sight(ctx context.Context) (roll.Sight, error) {
	var here view
	var due stamp
	var shown Shown
	err := t.read(ctx, func(conn *sql.Conn) (err error) {
		if here, err = t.viewOn(ctx, conn); err != nil || here.fitness != 0 {
			return cmp.Or(err, here.fitness.Err())
		}
		if due, err = t.meet(here.sight); err == nil {
			shown, err = t.dialect.History.Replicas(ctx, conn, here.shown)
		}
		return err
	})
	if err != nil {
		return roll.Sight{}, err
	}
	s := roll.Sight{
		History: due.history(), Now: here.now, Replicas: shown.Replicas, Stored: here.roll,
		Promoted: here.roll != nil, Pinned: true, Host: t.hosts.inUse(), Hidden: shown.Hidden,
	}
	_, s.Position = positions(here.sent.V, here.origin.V)

	if here.origin.Valid {
		for name, a := range t.askHosts(ctx, here) {
			// Positions compare only within one history, and the stamp is that history's first write.
			r := roll.Replica{Name: name, Listed: true, Away: a.err != nil || !bytes.Equal(a.row, here.row)}
			if r.Stray = r.Away && !a.mayFollow; !r.Away {
				r.Position, _ = positions(a.received.V, here.origin.V)
			}
			s.Replicas = append(s.Replicas, r)
		}
	}
	if before := t.kills.Swap(&shown.Kills); before != nil && *before != shown.Kills {
		shown.Acknowledged = false
	}
	if !shown.Acknowledged && (shown.Hidden || slices.ContainsFunc(shown.Replicas, func(r roll.Replica) bool { return r.Blind })) {
		s.Unseen = t.dialect.History.Reveal
	}
	return s, nil
}

func (t server) Save(ctx context.Context, s roll.Sight, stored []byte) error {
	name, _, _ := strings.Cut(s.History, "/")
	_, _, err := t.writeAt(ctx, name, nil, change{key: RollKey, old: s.Stored, new: stored})
	return err
}

// standing answers a Load of names.AboutKey.
func (t *Table) standing(ctx context.Context) ([]byte, error) {
	switch found := t.found.Load(); {
	case found.Lacks != "":
		return nil, nil
	case !found.Named: // a failover loses nothing
		return json.Marshal(kv.Standing{History: "whole"})
	}
	// Without replicas no position matters, so the check that a start has just made will do.
	last := t.roll.Last()
	s := last.Standing()
	if !last.Lone() || time.Since(last.Called) > kv.WatchEvery/2 {
		var err error
		if s, err = t.roll.Standing(ctx); err != nil {
			return nil, err
		}
	}
	_, moves, latest := t.memory.recall()
	if s.History != "" && s.History != latest.history() || t.memory.lastOpen() == nil { // so that the grace begins
		ctx, cancel := context.WithTimeout(ctx, stampLimit)
		defer cancel()
		if seen, err := t.look(ctx); err == nil {
			if refusal, refused := errors.AsType[remote.Refusal](t.settle(ctx, seen)); refused {
				return nil, refusal // and so the next call checks the server
			}
		}
	}
	if s.History != "" {
		s.History = fmt.Sprint(s.History, "/", moves)
	}
	_, _, latest = t.memory.recall()
	s.Failovers = latest.Failovers
	return json.Marshal(s)
}

// describeReplicas is the failover part of an operator's report.
func (t *Table) describeReplicas(ctx context.Context, report *checkup.Report) error {
	if writers := t.writers(ctx, none); len(writers) > 1 {
		var names []string
		for _, w := range writers {
			names = append(names, t.hosts.all[w.host].Name)
		}
		report.Add(checkup.Unsafe, checkup.Failover, "several hosts of the URL take writes, so processes can end up on different ones ("+
			strings.Join(names, ", ")+")", "stop all but the primary, or make them its read-only replicas")
	}
	return t.roll.Report(ctx, report)
}
