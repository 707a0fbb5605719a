package sqlkv

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/roll"
)

// A counter's claim waits for the replicas; see package roll. For a worker's, and for
// replicas that cannot be seen, there is the grace. It rests on three rules:
//
//  1. A claim is written only on a server whose stamp has that server's name, and a
//     grace that is over.
//  2. Whoever sees another name in the stamp replaces it, which starts the grace.
//  3. Both writes check the name and the stamp on their own connection, since the
//     look that allowed them may have been at another server.

const (
	// stampLimit is how long a check waits for its stamp and the roll.
	stampLimit = time.Second
	// mostLooks bounds the looks of one call. A failover takes up to three: to see
	// it, to see a rival's stamp, and one to spare.
	mostLooks = 3
)

// claim makes a change outside the grace. Without replicas it costs no more round trips than
// a plain one, since it goes by the last look for as long as the server agrees.
func (t *Table) claim(ctx context.Context, c change, claim kv.Claim) (bool, error) {
	if claim.Starts {
		t.roll.LookAround(ctx)
	}
	for looks := 0; ; looks++ {
		if open := t.memory.lastOpen(); open != nil {
			if swapped, err := t.claimAt(ctx, *open, c, claim); !errors.Is(err, errMoved) {
				return swapped, err
			}
		}
		if looks == mostLooks {
			return false, kv.NotYet(errMoved.Error())
		}
		seen, err := t.look(ctx)
		if err == nil {
			err = t.settle(ctx, seen)
		}
		if err != nil && !errors.Is(err, errMoved) {
			return false, err
		}
	}
}

// claimAt fails with errMoved only if it has not written.
func (t *Table) claimAt(ctx context.Context, open opening, c change, claim kv.Claim) (bool, error) {
	obstacle := func(tally roll.Tally) error {
		switch {
		case claim.Starts && claim.Term == 0:
			return nil
		case tally.History != open.history:
			return errMoved
		case claim.Starts:
			return tally.Takeover(claim.Term)
		}
		return cmp.Or(tally.Takeover(claim.Term), tally.Obstacle())
	}
	tally := t.roll.Last()
	if obstacle(tally) != nil {
		var err error
		if tally, err = t.roll.Call(ctx); err != nil || obstacle(tally) != nil {
			return false, cmp.Or(err, obstacle(tally))
		}
	}
	c.waits = !claim.Starts
	swapped, replicated, err := t.writeAt(ctx, open.name, stampOrEmpty(open.sight), c)
	if !swapped || claim.Starts || !replicated && tally.Lone() {
		return swapped, err
	}
	if err = t.roll.Confirm(ctx, open.history, 0, roll.ConfirmWait); errors.Is(err, errMoved) {
		err = kv.NotYet(err.Error())
	}
	return err == nil, err
}

// settle gives the server the stamp that is due, and fails with a kv.NotYet in the grace.
func (t *Table) settle(ctx context.Context, seen sight) error {
	has, err := t.parse(seen.row)
	if err != nil {
		return err
	}
	due, err := t.memory.meet(seen, has)
	if err != nil {
		return err
	}
	if due != has {
		row, err := json.Marshal(due)
		if err != nil {
			return err
		}
		if won, _, err := t.writeAt(ctx, seen.name, stampOrEmpty(seen), change{key: HistoryKey, old: seen.row, new: row}); !won {
			return cmp.Or(err, errMoved)
		}
		seen.row = row
		if _, err := t.memory.meet(seen, due); err != nil {
			return err
		}
	}
	if left := due.graceLeft(seen.now); left > 0 {
		const step = 100 * time.Millisecond
		return kv.NotYet(fmt.Sprintf("the database has failed over: nothing new is reserved for another %v, while running processes write again what it may have lost",
			(left + step - 1).Truncate(step)))
	}
	return nil
}

func stampOrEmpty(seen sight) []byte { return append([]byte{}, seen.row...) }

// writeAt makes a change on the server of that name if it has that stamp, or any for nil.
// Otherwise it fails with errMoved. After a change that waits, replicated says that the server may have replicas.
func (t *Table) writeAt(ctx context.Context, name string, stamp []byte, c change) (swapped, replicated bool, err error) {
	swapped, err = t.write(ctx, func(conn *sql.Conn) (rows int64, err error) {
		rows, replicated, err = t.writeOn(ctx, conn, name, stamp, c)
		return rows, err
	})
	return swapped, replicated, err
}

func (t *Table) writeOn(ctx context.Context, conn *sql.Conn, name string, stamp []byte, c change) (rows int64, replicated bool, err error) {
	h, same := t.dialect.History, false
	if statement, args := c.statement(h.Insert, h.Update); statement != "" {
		asked := "false" // which is quicker to plan
		if c.waits {
			asked = h.Replicated
		}
		statement = strings.Replace(statement, "{replicated}", asked, 1)
		err = conn.QueryRowContext(ctx, t.SQL(statement), append(args, name, stamp)...).Scan(&same, &rows, &replicated)
	} else {
		var here sight
		here, err = t.lookOn(ctx, conn, HistoryKey)
		same = err == nil && here.name == name && (stamp == nil || bytes.Equal(here.row, stamp))
		if same && c.key == HistoryKey && c.old != nil && h.MayInherit != nil {
			has, _ := t.parse(c.old)
			err = h.MayInherit(ctx, conn, has.Name != name && t.found.Load().Doubted != name)
		}
		if same && err == nil {
			rows, err = t.exec(ctx, conn, c)
		}
		replicated = here.hasRoll // another process may have seen a replica that this one has missed
	}
	if err == nil && !same {
		err = errMoved
	}
	return rows, replicated, err
}
