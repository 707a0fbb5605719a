package pgstore

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

// describeFailover needs no privilege: every role sees that a standby is connected,
// though not how far it lags.
func describeFailover(ctx context.Context, conn *sql.Conn, inTable func(string) string, found sqlkv.Findings, a *remote.Audit) error {
	var senders, standbys, seen int
	var lag float64
	var waits, published bool
	err := conn.QueryRowContext(ctx, inTable(`SELECT (SELECT count(*) FROM pg_stat_replication), count(*), count(state),
		coalesce(extract(epoch FROM max(flush_lag)), 0)::float8, current_setting('synchronous_standby_names') <> '',
		EXISTS (SELECT FROM pg_publication_tables p JOIN pg_namespace n ON n.nspname = p.schemaname
			JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = p.tablename WHERE c.oid = `+tableID+`)
		FROM pg_stat_replication WHERE pid NOT IN (SELECT active_pid FROM pg_replication_slots WHERE slot_type = 'logical' AND active)`)).
		Scan(&senders, &standbys, &seen, &lag, &waits, &published)
	if err != nil {
		return err
	}
	connected := fmt.Sprint("standbys connected: ", standbys)
	switch {
	case waits && senders == 0:
		a.Risk(checkup.Failover, "commits wait for a synchronous standby, and none is connected", "start one, or clear synchronous_standby_names")
	case standbys == 0:
		a.OK(checkup.Failover, "no standby is connected, so there is no failover; a restart loses nothing")
	case waits:
		a.OK(checkup.Failover, connected+"; firn's commits wait for synchronous_standby_names, so promoting a synchronous one loses nothing")
	case !found.Named:
		a.Risk(checkup.Failover, connected+", asynchronous; firn cannot tell when one is promoted", found.Lacks)
	case lag > kv.Grace.Seconds():
		a.Risk(checkup.Failover, fmt.Sprintf("a standby lags by %.0f s, and a failover may lose at most 10 s of writes", lag),
			"let it catch up, or set synchronous_standby_names")
	default:
		a.OK(checkup.Failover, connected+", asynchronous; "+sqlkv.GraceCovers)
		if seen < standbys {
			a.Unknown(checkup.Failover, "this role cannot see how far the standbys lag", "keep it under 10 s; pg_monitor may read pg_stat_replication")
		}
	}
	if published {
		a.Unknown(checkup.Failover, "the table is in a publication, and a move to a logical subscriber starts no grace",
			"stop firn's processes and let the subscriber catch up before such a move")
	}
	if found.Named {
		a.OK(checkup.Privileges, "this role can read the timeline, by which firn sees a failover")
	} else {
		a.Unknown(checkup.Privileges, "this role cannot read the timeline, by which firn sees a failover", found.Lacks)
	}
	return nil
}
