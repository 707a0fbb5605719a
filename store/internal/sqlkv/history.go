package sqlkv

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/firn-id/firn/internal/kv"
)

// The keys of the rows that hold the stamp and the roll of replicas. They are no valid
// keys of a store, so no version of firn lists them or lets a caller write them.
const HistoryKey, RollKey = ".history", ".replicas"

// A History is how a dialect sees its replicas and a failover. A server's history has a
// name, which a failover changes and a restart does not.
type History struct {
	// These are expressions for a Fitness, the name, and the server's time in Unix microseconds.
	Fitness, Name, Micros string
	// Row is an expression for the value of the key in {key}, or NULL. Param stands for an argument.
	Row, Param string
	// Progress is the expressions for the fields of a progress, in their order.
	Progress string

	// Insert and Update are the Dialect's with two more arguments, a name and a value of
	// HistoryKey; NULL is any. They write only if the server has both, and return whether it
	// has, the number of rows, and {replicated}. Without them, a look on the write's connection comes first.
	Insert, Update string
	// Replicated is an expression for whether the server may have replicas.
	Replicated string
	// MayInherit, if set, is asked before a server replaces a stamp. It refuses one that
	// has the table as a replica and not by a promotion; with proof, also one that may have.
	MayInherit func(ctx context.Context, conn *sql.Conn, proof bool) error

	// Replicas returns those that a primary shows, given its progress's last field.
	Replicas func(ctx context.Context, conn *sql.Conn, shown []byte) (Shown, error)
	// Role, if set, says of a server that takes writes whether it copies another all the same,
	// and whether it is seen to have been promoted. Without it, every such server has been.
	Role func(context.Context, *sql.Conn) (copies, promoted bool, err error)
	// Reveal says how to let firn see a replica's position.
	Reveal string
}

// RowOf returns the expression for the value of one of this package's keys.
func (h *History) RowOf(key string) string { return strings.Replace(h.Row, "{key}", "'"+key+"'", 1) }

// A stamp is the value of HistoryKey: the history that the table was last seen on.
type stamp struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	// Failovers counts the changes of Name.
	Failovers int64 `json:"failovers"`
	// GraceFrom is the server's time when the failover was seen, and zero without one.
	GraceFrom time.Time `json:"grace_from,omitzero"`
}

var stampFormat = kv.Format{Version: 1, Remedy: "delete that row, unless the database has just failed over"}

// A sight is what one server showed at one moment.
type sight struct {
	name string
	now  time.Time
	row  []byte // as a rule the stamp; nil if there is none
	// hasRoll says that the table has a roll of replicas. Only a look at the stamp asks.
	hasRoll bool
}

// lookOn reads a key's row.
func (t *Table) lookOn(ctx context.Context, conn *sql.Conn, key string) (sight, error) {
	var (
		h       = t.dialect.History
		fitness Fitness
		name    string
		micros  int64
		row     sql.Null[[]byte]
		hasRoll bool
	)
	value, args := strings.Replace(h.Row, "{key}", h.Param, 1)+", false", []any{[]byte(key)}
	if key == HistoryKey { // a driver may need two more round trips for an argument
		value, args = h.RowOf(key)+", "+h.RowOf(RollKey)+" IS NOT NULL", nil
	}
	err := conn.QueryRowContext(ctx, t.SQL("SELECT "+h.Fitness+", "+h.Name+", "+h.Micros+", "+value), args...).Scan(&fitness, &name, &micros, &row, &hasRoll)
	return sight{name, time.UnixMicro(micros).UTC(), orNil(row), hasRoll}, cmp.Or(err, fitness.Err())
}

// parse returns the stamp in row, or the zero stamp if there is no row.
func (t *Table) parse(row []byte) (s stamp, err error) {
	if row == nil {
		return s, nil
	}
	damage := json.Unmarshal(row, &s)
	if damage == nil && s.Name == "" {
		damage = errors.New("it names no history")
	}
	return s, kv.NewClient(t).Check(stampFormat, "the row "+HistoryKey+" of "+t.Name, s.Version, damage)
}

// history tells two turns of one server apart.
func (s stamp) history() string { return fmt.Sprint(s.Name, "/", s.Failovers) }

// graceLeft is not positive once claims may go through.
func (s stamp) graceLeft(now time.Time) time.Duration { return s.GraceFrom.Add(kv.Grace).Sub(now) }

// due returns the stamp that a server should have, given the one that it has and the
// latest that this process has met anywhere. Either may be zero.
func (seen sight) due(has, latest stamp) stamp {
	// A rival's stamp can be a little younger than this sight's time.
	const slack = time.Second
	next := stamp{Version: stampFormat.Version, Name: seen.name, Failovers: max(has.Failovers, latest.Failovers), GraceFrom: seen.now}
	switch before := cmp.Or(has.Name, latest.Name); {
	case before != "" && before != seen.name:
		if next.Failovers = max(has.Failovers+1, latest.Failovers); latest.Name != seen.name {
			next.Failovers = max(has.Failovers, latest.Failovers) + 1
		}
	case has.Name == "": // the first use
		next.GraceFrom = time.Time{}
	case has.Failovers < latest.Failovers: // back on an earlier server, which has missed a stamp
	case has.graceLeft(seen.now) > kv.Grace+slack: // the clock stepped back, which must not prolong the grace
	default:
		return has
	}
	return next
}
