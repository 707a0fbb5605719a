package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
	"github.com/firn-id/firn/store/internal/storeurl"
	"github.com/firn-id/firn/store/internal/storeurl/primary"
	"github.com/firn-id/firn/store/pgstore"
)

const postgresParams = "postgres:// takes table, unsafe, host, port, user, password, passfile, dbname, service, connect_timeout, " +
	"sslmode, sslrootcert, sslcert, sslkey, sslpassword, sslsni, target_session_attrs, options and the server's settings"

// libpqOnly matches the parameters of libpq that pgx would send to the server as settings.
var libpqOnly = regexp.MustCompile(`^(hostaddr|keepalives(_idle|_interval|_count)?|fallback_application_name|gss(encmode|lib|delegation)|` +
	`load_balance_hosts|require(peer|ssl|_auth)|channel_binding|sslcompression|sslcrl(dir)?|ssl_(min|max)_protocol_version)$`)

// libpqVariables names the variables of those that restrict a connection. pgx ignores
// the ones that it does not know, so they are passed to it as parameters.
var libpqVariables = map[string]string{
	"require_auth": "PGREQUIREAUTH", "channel_binding": "PGCHANNELBINDING", "requiressl": "PGREQUIRESSL",
	"requirepeer": "PGREQUIREPEER", "gssencmode": "PGGSSENCMODE", "hostaddr": "PGHOSTADDR",
	"sslcrl": "PGSSLCRL", "sslcrldir": "PGSSLCRLDIR", "ssl_min_protocol_version": "PGSSLMINPROTOCOLVERSION",
}

// demandsNothing holds the values of those variables that every connection satisfies.
var demandsNothing = []string{"", "0", "disable", "prefer", "TLSv1", "TLSv1.1", "TLSv1.2"}

func openPostgres(u *storeurl.URL, unsafe bool) (Store, error) {
	opts := pgstore.Options{Table: u.Take("table"), Unsafe: unsafe}
	config, err := postgresConfig(u)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(postgresConnector(config, requireSearchPath(config.RuntimeParams, cmp.Or(opts.Table, sqlkv.DefaultTable))))
	s, err := pgstore.New(db, opts)
	if err == nil && config.Database == "" { // the server would give each role its own
		err = errors.New("name a database, as in postgres://user@host/orders")
	}
	if err != nil {
		db.Close()
		return nil, storeurl.Bad("%w", err)
	}
	return newPooled(s, db), nil
}

func postgresConfig(u *storeurl.URL) (*pgx.ConnConfig, error) {
	if u.Has("tls") || u.Has("tls_ca") {
		return nil, storeurl.Bad("postgres:// sets up TLS with sslmode=verify-full, sslrootcert, sslcert and sslkey")
	}
	if len(u.Hosts) > 1 {
		hostsToParams(u)
	}
	asked := map[string]string{} // by which variable
	for name, variable := range libpqVariables {
		if value := os.Getenv(variable); !u.Has(name) && !slices.Contains(demandsNothing, value) {
			u.Default(name, value)
			asked[name] = ", which " + variable + " sets"
		}
	}
	config, err := pgx.ParseConfig(u.Reveal())
	if err != nil {
		if quoting, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			quoting.ConnString = u.Scheme + "://..." // pgx hides only some of a URL's secrets
		}
		return nil, storeurl.Bad("%w", err)
	}
	for name := range config.RuntimeParams {
		if libpqOnly.MatchString(name) {
			return nil, storeurl.Bad("the driver lacks libpq's parameter %s%s: %s", name, asked[name], postgresParams)
		}
	}
	// PGOPTIONS can set the search path, and so choose the table. pgx reads it only from 5.7.5 on.
	if _, set := config.RuntimeParams["options"]; !set && os.Getenv("PGOPTIONS") != "" {
		config.RuntimeParams["options"] = os.Getenv("PGOPTIONS")
	}
	if !u.Has("default_query_exec_mode") {
		config.DefaultQueryExecMode = pgx.QueryExecModeExec // one round trip, and no state for PgBouncer to lose
	}
	severalHosts := slices.ContainsFunc(config.Fallbacks, func(f *pgconn.FallbackConfig) bool { // also from host=a,b and PGHOST
		return f.Host != config.Host || f.Port != config.Port
	})
	if severalHosts && config.ValidateConnect == nil {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return config, nil
}

// postgresConnector takes the choice among several hosts from pgx, which waits for
// one that hangs anew on each connection.
func postgresConnector(config *pgx.ConnConfig, vet stdlib.OptionOpenDB) driver.Connector {
	var hosts []*pgx.ConnConfig
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	for _, way := range append([]*pgconn.FallbackConfig{first}, config.Fallbacks...) {
		if last := len(hosts) - 1; last >= 0 && hosts[last].Host == way.Host && hosts[last].Port == way.Port {
			hosts[last].Fallbacks = append(hosts[last].Fallbacks, way) // with or without TLS
			continue
		}
		host := config.Copy()
		host.Host, host.Port, host.TLSConfig, host.Fallbacks = way.Host, way.Port, way.TLSConfig, nil
		host.ConnectTimeout = cmp.Or(host.ConnectTimeout, dialLimit)
		hosts = append(hosts, host)
	}
	if len(hosts) == 1 {
		return primary.Bounded(postgresHost{stdlib.GetConnector(*config, vet)}, cmp.Or(config.ConnectTimeout, primary.LoneLimit))
	}
	var candidates []primary.Candidate
	for _, host := range hosts {
		whichever := host.Copy()
		whichever.ValidateConnect = nil
		candidates = append(candidates, primary.Candidate{
			Name:    net.JoinHostPort(host.Host, fmt.Sprint(host.Port)),
			Primary: primary.Bounded(postgresHost{stdlib.GetConnector(*host, vet, stdlib.OptionResetSession(stillWritable))}, 2*host.ConnectTimeout),
			Any:     stdlib.GetConnector(*whichever, vet),
		})
	}
	return primary.New(candidates, hosts[0].ConnectTimeout)
}

// stillWritable drops a connection whose server has since been made read-only. From
// version 14 on, a server reports that with its next answer.
func stillWritable(_ context.Context, conn *pgx.Conn) error {
	if conn.PgConn().ParameterStatus("default_transaction_read_only") == "on" {
		return driver.ErrBadConn
	}
	return nil
}

// hostsToParams lists hosts and ports in the form that every pgx reads alike.
// Before 5.11 it gives a host without a port that of another, which may be a
// different database, and cannot parse several IPv6 addresses.
func hostsToParams(u *storeurl.URL) {
	var hosts, ports []string
	anyPort := false
	for _, addr := range u.Hosts {
		host, port, err := net.SplitHostPort(addr)
		if err != nil {
			host, port = strings.Trim(addr, "[]"), "5432"
		}
		hosts, ports, anyPort = append(hosts, host), append(ports, port), anyPort || err == nil
	}
	u.Hosts = nil
	u.Default("host", strings.Join(hosts, ","))
	if anyPort { // or else PGPORT counts
		u.Default("port", strings.Join(ports, ","))
	}
}

// postgresHost connects to one host, and says what to change if a parameter is refused.
type postgresHost struct{ driver.Connector }

func (h postgresHost) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := h.Connector.Connect(ctx)
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case ok && refusal.Code == "42704":
		return nil, remote.Refusal(refusal.Message + ": " + postgresParams)
	case ok && strings.HasPrefix(refusal.Message, "unsupported startup parameter"):
		return nil, remote.Refusal(refusal.Message + ": leave it out behind a pooler, and name a schema with table=SCHEMA.NAME")
	}
	return conn, err
}

var searchPathOption = regexp.MustCompile(`search_path=((?:\\.|\S)+)`)

// requireSearchPath refuses a connection on which a pooler has dropped the search path,
// if that leads to another table. That would be a second space of the same IDs. It goes on
// with a table that has been made where the connection leads, if the path has none.
func requireSearchPath(params map[string]string, table string) stdlib.OptionOpenDB {
	path := params["search_path"]
	if match := searchPathOption.FindStringSubmatch(params["options"]); path == "" && match != nil {
		path = strings.ReplaceAll(match[1], `\ `, " ")
	}
	return stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		if path == "" || strings.Contains(table, ".") {
			return nil
		}
		const leadsTo = `coalesce('#' || to_regclass(quote_ident($1))::oid, current_schema(), '')`
		var has, wanted string
		err := conn.QueryRow(ctx, `SELECT `+leadsTo+`, set_config('search_path', $2, true), `+leadsTo, table, path).Scan(&has, nil, &wanted)
		switch inUse := strings.HasPrefix(has, "#"); {
		case err != nil, has == wanted, inUse && !strings.HasPrefix(wanted, "#"):
		case inUse:
			err = remote.Refusal(fmt.Sprintf("search_path=%s does not reach the server, as behind a pooler, and two schemas have a table %s, "+
				"so IDs may have repeated: keep the one in use with table=SCHEMA.%[2]s", path, table))
		default:
			err = remote.Refusal(fmt.Sprintf("search_path=%s does not reach the server, as behind a pooler: use table=SCHEMA.%s", path, table))
		}
		if err != nil {
			conn.Close(ctx)
		}
		return err
	})
}
