package testserver

import "strings"

// LimitedURLAt is like URLAt, for a user who may only create, read and write firn's
// table, and on MySQL see a server's sources. The servers of a SQL Group have that user.
func (s *Server) LimitedURLAt(addrs ...string) string {
	return strings.Replace(s.URLAt(addrs...), "//firn@", "//limited@", 1)
}

func (s *Server) addLimitedUser() error {
	if s.kind == MySQL {
		return s.tell("CREATE USER limited@'127.0.0.1'", "GRANT SELECT, INSERT, UPDATE, CREATE ON firn.firn_records TO limited@'127.0.0.1'",
			"GRANT "+SourcesPrivilege()+" ON *.* TO limited@'127.0.0.1'")
	}
	return s.tell("CREATE ROLE limited LOGIN", "GRANT CREATE ON SCHEMA public TO limited",
		"ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE ON TABLES TO limited")
}

// SourcesPrivilege names the privilege with which a user of MySQL sees a server's sources.
func SourcesPrivilege() string {
	if MySQLProper() {
		return "REPLICATION CLIENT"
	}
	return "REPLICA MONITOR"
}
