// Package leafdb opens the database of Leaf's table from a store's URL.
package leafdb

import (
	"database/sql"
	"fmt"

	"github.com/firn-id/firn/store"
)

// Open returns the pool of a mysql:// URL, and whether the URL accepts the risks of its
// server. It touches no server. The caller closes the pool.
func Open(url string) (db *sql.DB, unsafe bool, err error) {
	s, err := store.OpenLazy(url)
	if err != nil {
		return nil, false, err
	}
	mysql, ok := s.(interface{ LeafDB() (*sql.DB, bool) })
	if !ok {
		s.Close()
		return nil, false, fmt.Errorf("%w: use mysql://user:password@host:port/database", store.ErrBadURL)
	}
	db, unsafe = mysql.LeafDB()
	return db, unsafe, nil
}
