// Package mysqlurl makes a *sql.DB of a mysql:// URL.
package mysqlurl

import (
	"cmp"
	"database/sql"
	"database/sql/driver"

	"github.com/go-sql-driver/mysql"

	"github.com/firn-id/firn/store/internal/storeurl"
	"github.com/firn-id/firn/store/internal/storeurl/primary"
)

// Open returns a pool whose sessions have autocommit on, for a store with that table. It
// touches no server. Parameters that it does not know go to the driver, which sets those
// that it does not know either as session variables.
func Open(u *storeurl.URL, table string) (*sql.DB, error) {
	network := "tcp"
	addrs, err := u.Addrs(3306)
	if u.Has("socket") {
		network, addrs, err = "unix", []string{u.Take("socket")}, nil
	}
	tlsConfig, tlsErr := u.TakeTLS(false)
	if err := cmp.Or(err, tlsErr); err != nil {
		return nil, err
	}
	if u.Path == "" {
		return nil, storeurl.Bad("name a database, as in mysql://user:password@host:3306/database")
	}
	// The driver would send these to the server as variables, or panic.
	for _, name := range []string{"user", "password", "autocommit", "strict"} {
		if u.Has(name) {
			return nil, storeurl.Bad("mysql://user:password@host:port/database takes no parameter %s", name)
		}
	}
	config, err := mysql.ParseDSN("/?autocommit=1&interpolateParams=true&" + u.Query())
	if err != nil {
		return nil, storeurl.Bad("%w", err)
	}
	config.User, config.Passwd, config.DBName = u.User, u.Password, u.Path
	config.Net, config.TLS, config.Logger = network, tlsConfig, &mysql.NopLogger{}

	var hosts []driver.Connector
	for _, config.Addr = range addrs {
		connector, err := mysql.NewConnector(config.Clone())
		if err != nil {
			return nil, storeurl.Bad("%w", err)
		}
		if len(addrs) == 1 {
			return sql.OpenDB(primary.Bounded(connector, cmp.Or(config.Timeout, primary.LoneLimit))), nil
		}
		hosts = append(hosts, connector)
	}
	return sql.OpenDB(newSeveral(addrs, hosts, table)), nil
}
