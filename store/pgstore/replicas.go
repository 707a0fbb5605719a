package pgstore

import (
	"context"
	"database/sql"
	"encoding/json"
	"regexp"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/roll"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

// Every role may read a slot's restart_lsn, which follows what its standby has flushed. Of a
// standby without a slot, only pg_monitor sees more than the name. These statements call
// the functions behind pg_replication_slots and pg_stat_replication, which are quicker to plan.
const (
	replicated = `(EXISTS (SELECT FROM pg_get_replication_slots() WHERE slot_type = 'physical') OR EXISTS (SELECT FROM pg_stat_get_wal_senders())
		OR EXISTS (SELECT FROM "{table}" WHERE k = '` + sqlkv.RollKey + `'))`

	progress = `pg_postmaster_start_time()::text, '', CASE WHEN NOT pg_is_in_recovery() THEN (pg_current_wal_flush_lsn() - '0/0')::text END,
		(greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()) - '0/0')::text,
		(SELECT json_agg(json_build_object('slot', slot_name, 'name', application_name, 'state', state, 'connected', pid IS NOT NULL,
				'position', coalesce(restart_lsn, flush_lsn) - '0/0'))::text
			FROM (SELECT * FROM pg_get_replication_slots() WHERE slot_type = 'physical' AND NOT temporary) slots
			FULL JOIN (SELECT w.pid, application_name, w.state, flush_lsn FROM pg_stat_get_wal_senders() w, pg_stat_get_activity(w.pid)
				WHERE datid IS NULL) senders ON pid = active_pid)`
)

// archiver matches the names under which programs stream the log that are never promoted.
var archiver = regexp.MustCompile(`(?i)^(pg_receive(wal|xlog)|pg_basebackup|barman|wal[-_]?g)($|[-_])`)

func standbys(_ context.Context, _ *sql.Conn, shown []byte) (all sqlkv.Shown, err error) {
	var rows []struct {
		Slot, Name, State string
		Connected         bool
		Position          int64
	}
	if shown != nil {
		err = json.Unmarshal(shown, &rows)
	}
	for _, row := range rows {
		switch {
		case archiver.MatchString(row.Slot), archiver.MatchString(row.Name), row.State == "backup":
		case row.Slot != "":
			all.Replicas = append(all.Replicas, roll.Replica{Name: "slot " + row.Slot, Position: row.Position, Away: !row.Connected})
		default: // a standby that has a slot looks like this too, between connecting and taking it
			blind := row.State == ""
			all.Replicas = append(all.Replicas, roll.Replica{
				Name: "standby " + row.Name, Position: row.Position, Blind: blind, Fleeting: blind || row.State == "startup",
			})
		}
	}
	return all, err
}

// describeFailover adds to what the roll of replicas says.
func describeFailover(ctx context.Context, conn *sql.Conn, inTable func(string) string, found sqlkv.Findings, a *remote.Audit) error {
	var senders int
	var waits, published bool
	err := conn.QueryRowContext(ctx, inTable(`SELECT count(*), current_setting('synchronous_standby_names') <> '',
		EXISTS (SELECT FROM pg_publication_tables p JOIN pg_namespace n ON n.nspname = p.schemaname
			JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = p.tablename WHERE c.oid = `+tableID+`)
		FROM pg_stat_replication`)).Scan(&senders, &waits, &published)
	switch {
	case err != nil:
		return err
	case waits && senders == 0:
		a.Risk(checkup.Failover, "commits wait for a synchronous standby, and none is connected", "start one, or clear synchronous_standby_names")
	}
	if published {
		a.Unknown(checkup.Failover, "the table is in a publication, and a move to a logical subscriber starts no grace",
			"stop firn's processes and let the subscriber catch up before such a move")
	}
	if found.Named {
		a.OK(checkup.Privileges, "this role can read the timeline, by which firn sees a failover")
	}
	return nil
}
