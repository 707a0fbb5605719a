// Package mysqlrole asks a MySQL or MariaDB server what part it plays in replication, and
// whether it keeps its writes. A replica takes writes unless it is told not to, so read_only
// does not settle the first. The package links no driver.
package mysqlrole

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Findings and remedies, for the errors of this package's users.
const (
	Promote = "set read_only=ON on a replica; to promote one, let it apply all that it has received, then run STOP REPLICA and RESET REPLICA, or RESET REPLICA ALL if that is not enough"
	Reveal  = "grant this user REPLICATION CLIENT (on MariaDB, REPLICA MONITOR)"

	WritableReplica = "the server is a replica, though it takes writes"
	Unprepared      = "after a failover this user could not tell the new primary from a stopped replica, so firn would refuse it"
)

// A Role is what a server shows to one user.
type Role struct {
	// Server is the same through every address and proxy that leads to the server.
	Server string
	// ReadOnly says that read_only or innodb_read_only is on.
	ReadOnly bool
	// Peer says that it is one of several primaries that agree on each write.
	Peer bool

	// Hidden says that the user may not see its sources. Only MariaDB then shows
	// that it has one, and only while Applying.
	Hidden bool
	// HasSource says that it is set up to copy the session's database from another server,
	// and Applying that it is not stopped. A source that has been reset counts as none.
	HasSource, Applying bool
	// HasCopied says that it has transactions of another server, by their GTIDs, and
	// Promoted that it is also seen to have no source.
	HasCopied, Promoted bool
	// Unprepared says that it is Hidden, and may have a replica to fail over to.
	Unprepared bool

	// Replicas counts those that are connected to it. It is -1 if the user may not see them.
	Replicas int
	// Mutual says that its source copies it in turn or, where that is Guessed, that some server does.
	Mutual, Guessed bool
	// Stamped is for the answer of HasStamped.
	Stamped bool
}

// Copies reports whether the server looks like a replica. A primary can have a source
// too, for other databases or from before its promotion.
func (r Role) Copies() bool { return r.HasSource && !r.Mutual && !r.Peer }

// Doubt says why the server cannot be told from a replica, and the remedy; or nothing.
// inherited says that its data is known to have come from another server.
//
// Only the list of sources tells a stopped replica from a promoted one. Writes of its own
// may be strays, and a server with replicas may be the middle of a chain.
func (r Role) Doubt(inherited bool) (finding, remedy string) {
	switch {
	case r.Peer:
	case r.Guessed:
		return "the server copies another and takes writes, and this user cannot see whether the two copy each other",
			"connect to the primary; if they do, grant this user REPLICA MONITOR and REPLICATION MASTER ADMIN"
	case r.Hidden && inherited:
		return "the server has its data from another, and this user cannot see whether it is still a replica", Reveal
	}
	return "", ""
}

// A Query runs a statement and returns each row by its columns' names, in lower case.
type Query func(statement string) ([]map[string]string, error)

// On returns the Query of a driver's connection.
func On(ctx context.Context, conn driver.QueryerContext) Query {
	return func(statement string) (all []map[string]string, err error) {
		rows, err := conn.QueryContext(ctx, statement, nil)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		values := make([]driver.Value, len(rows.Columns()))
		for {
			if err := rows.Next(values); errors.Is(err, io.EOF) {
				return all, nil
			} else if err != nil {
				return nil, err
			}
			row := map[string]string{}
			for i, name := range rows.Columns() {
				if text, ok := values[i].([]byte); ok {
					values[i] = string(text)
				}
				row[strings.ToLower(name)] = fmt.Sprint(values[i])
			}
			all = append(all, row)
		}
	}
}

// Through returns the Query of a connection of database/sql, whose driver may be wrapped.
func Through(ctx context.Context, conn *sql.Conn) Query {
	return func(statement string) (all []map[string]string, err error) {
		rows, err := conn.QueryContext(ctx, statement)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		names, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return nil, err
			}
			row := map[string]string{}
			for i, name := range names {
				row[strings.ToLower(name)] = values[i].String
			}
			all = append(all, row)
		}
		return all, rows.Err()
	}
}

// Variables returns those of the names that the server has; of is VARIABLES or GLOBAL STATUS.
func (q Query) Variables(of string, names ...string) (map[string]string, error) {
	rows, err := q("SHOW " + of + " WHERE Variable_name IN ('" + strings.Join(names, "', '") + "')")
	found := map[string]string{}
	for _, row := range rows {
		found[strings.ToLower(row["variable_name"])] = row["value"]
	}
	return found, err
}

var serverError = regexp.MustCompile(`\bError (\d{4})( \(\w{5}\))?: `)

// errorNumber returns "" unless err is the server's own answer.
func errorNumber(err error) string {
	if match := serverError.FindStringSubmatch(fmt.Sprint(err)); match != nil {
		return match[1]
	}
	return ""
}

// first runs the first of the statements that the server knows and allows, if any.
func (q Query) first(statements ...string) (rows []map[string]string, allowed bool, err error) {
	for _, statement := range statements {
		rows, err = q(statement)
		const syntax = "1064"
		if number := errorNumber(err); number == "" {
			return rows, true, err
		} else if number != syntax {
			break
		}
	}
	return nil, false, nil
}

// SeveralPrimaries reports whether a server's variables show Galera, or group
// replication in which every member takes writes.
func SeveralPrimaries(variables map[string]string) bool {
	return variables["wsrep_on"] == "ON" || variables["group_replication_single_primary_mode"] == "OFF"
}

// Role asks the server. It needs no privilege, and changes nothing.
func (q Query) Role() (Role, error) {
	v, err := q.Variables("VARIABLES", "server_id", "hostname", "port", "datadir", "version", "read_only", "innodb_read_only",
		"wsrep_on", "group_replication_single_primary_mode", "gtid_slave_pos", "server_uuid", "log_bin", "aurora_version")
	if err != nil {
		return Role{}, err
	}
	r := Role{
		Server:   fmt.Sprint([]string{v["server_id"], v["server_uuid"], v["hostname"], v["port"], v["datadir"]}),
		ReadOnly: cmp.Or(v["read_only"], "OFF") != "OFF" || v["innodb_read_only"] == "ON",
		Peer:     SeveralPrimaries(v),
		Replicas: -1,
	}
	listSources, hasCopied := []string{"SHOW REPLICA STATUS", "SHOW SLAVE STATUS"}, v["gtid_slave_pos"] != ""
	if strings.Contains(v["version"], "MariaDB") {
		listSources = []string{"SHOW ALL SLAVES STATUS"}
		status, err := q.Variables("GLOBAL STATUS", "Slaves_running", "Slaves_connected")
		if err != nil {
			return r, err
		}
		r.Applying = cmp.Or(status["slaves_running"], "0") != "0"
		r.Replicas, _ = strconv.Atoi(status["slaves_connected"])
	} else {
		executed, _, err := q.first("SELECT @@global.gtid_executed AS gtids")
		if err != nil {
			return r, err
		}
		for _, row := range executed {
			hasCopied = slices.ContainsFunc(strings.Fields(row["gtids"]), func(set string) bool { return !strings.HasPrefix(set, v["server_uuid"]) })
		}
	}

	sources, seesSources, err := q.first(listSources...)
	if err != nil {
		return r, err
	}
	sources = slices.DeleteFunc(sources, wasReset)
	r.HasCopied, r.Promoted = hasCopied, hasCopied && seesSources && len(sources) == 0
	if len(sources) > 0 {
		session, err := q("SELECT DATABASE() AS name")
		if err != nil {
			return r, err
		}
		r.Applying = false // it counted those that are left out
		sources = slices.DeleteFunc(sources, func(source map[string]string) bool { return leavesOut(source, session[0]["name"]) })
	}
	replicas, seesReplicas, err := q.first("SHOW REPLICAS", "SHOW SLAVE HOSTS")
	if seesReplicas {
		r.Replicas = len(replicas)
	}
	r.Hidden, r.HasSource = !seesSources, r.Applying || len(sources) > 0
	r.Unprepared = r.Hidden && !r.Peer && (r.Replicas > 0 || r.Replicas < 0 && v["log_bin"] == "ON" || v["aurora_version"] != "")
	r.Guessed = r.HasSource && r.Replicas > 0 && (!seesSources || !seesReplicas)
	r.Mutual = r.Guessed
	for _, source := range sources {
		id := cmp.Or(source["source_server_id"], source["master_server_id"])
		r.Applying = r.Applying || cmp.Or(source["replica_sql_running"], source["slave_sql_running"]) == "Yes"
		r.Mutual = r.Mutual || slices.ContainsFunc(replicas, func(replica map[string]string) bool { return replica["server_id"] == id })
	}
	return r, err
}

// HasStamped reports whether the stamp in a store's table is seen to be this server's own,
// so that firn has last used it here.
func (q Query) HasStamped(table string) bool {
	rows, _ := q("SELECT 1 FROM `" + strings.ReplaceAll(table, "`", "``") + "` WHERE k = '.history' AND LOCATE(CONCAT('\"name\":\"', @@server_id, '\"'), v)")
	return len(rows) > 0
}

// wasReset reports whether RESET REPLICA has left only the address of a source. A replica
// that has been pointed at a source and not yet started has no position either, so this
// wants a trace that only a reset leaves. MySQL leaves none if it has not reached the
// source since its own start, and then still counts as a replica.
func wasReset(source map[string]string) bool {
	if cmp.Or(source["replica_io_running"], source["slave_io_running"]) != "No" ||
		cmp.Or(source["replica_sql_running"], source["slave_sql_running"]) != "No" ||
		cmp.Or(source["source_log_file"], source["master_log_file"]) != "" {
		return false
	}
	// MariaDB drops its relay log. MySQL starts a new one, but forgets the source's UUID
	// and keeps its server_id, where a change of source forgets both or neither.
	uuid, isMySQL := source["source_uuid"]
	return source["relay_log_file"] == "" || isMySQL && uuid == "" && source["source_server_id"] != "0"
}

// leavesOut reports whether a source's filters on whole databases keep this one out.
func leavesOut(source map[string]string, database string) bool {
	if only := source["replicate_do_db"]; only != "" {
		return !slices.Contains(strings.Split(strings.ToLower(only), ","), strings.ToLower(database))
	}
	return slices.Contains(strings.Split(source["replicate_ignore_db"], ","), database)
}
