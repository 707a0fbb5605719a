package testserver

import (
	"os"
	"strconv"
	"strings"
)

// MySQLProper reports whether the kind MySQL is Oracle's server and not MariaDB.
// It is if FIRN_TEST_MYSQLD names a mysqld of version 8.4 or later.
func MySQLProper() bool { return os.Getenv("FIRN_TEST_MYSQLD") != "" }

// OwnAuthority returns the file of the authority that MySQL proper has made for itself.
func (s *Server) OwnAuthority() string { return s.path("data/ca.pem") }

// mysqlPrograms returns the commands that run a server and that make its data directory.
func mysqlPrograms(common ...string) (serve, install []string, err error) {
	with := func(program string, own ...string) []string {
		return append(append([]string{program}, common...), own...)
	}
	if MySQLProper() {
		mysqld := os.Getenv("FIRN_TEST_MYSQLD")
		common = append(common, "--innodb-redo-log-capacity=8M", "--mysqlx=OFF", "--gtid-mode=ON", "--enforce-gtid-consistency")
		return with(mysqld), with(mysqld, "--initialize-insecure"), nil
	}
	mariadbd, err := find("mariadbd", "mariadb-server")
	if err != nil {
		return nil, nil, err
	}
	installer, err := find("mariadb-install-db", "mariadb-server")
	common = append(common, "--innodb-log-file-size=8M")
	return with(mariadbd), with(installer, "--skip-test-db", "--auth-root-authentication-method=normal"), err
}

func prepareMySQL(s *Server) error {
	// Servers that share a tmpdir remove one another's temporary tables.
	serve, install, err := mysqlPrograms("--no-defaults", "--datadir="+s.path("data"), "--tmpdir="+s.dir,
		"--innodb-buffer-pool-size=32M", "--skip-name-resolve")
	if err != nil {
		return err
	}
	m := s.members[0]
	m.argv = append(serve, "--bind-address=127.0.0.1", "--port="+strconv.Itoa(m.port),
		"--socket="+s.path("socket"), "--init-file="+s.path("init.sql"))
	if s.opts.TLS {
		m.argv = append(m.argv, "--ssl-cert="+s.path(certFile), "--ssl-key="+s.path(keyFile), "--require-secure-transport")
	}
	m.argv = append(m.argv, s.opts.Settings...)
	password := strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(s.opts.Password)
	setup := "SET sql_log_bin = 0;\nCREATE DATABASE IF NOT EXISTS firn;\n" +
		"CREATE USER IF NOT EXISTS firn@'127.0.0.1' IDENTIFIED BY '" + password + "';\n" +
		"GRANT ALL ON *.* TO firn@'127.0.0.1' WITH GRANT OPTION;\n"
	if err := os.WriteFile(s.path("init.sql"), []byte(setup), 0o600); err != nil {
		return err
	}
	if m.attr, err = unprivileged(s.dir); err != nil {
		return err
	}
	return m.run(install...)
}

// RestartAsReader restarts a MySQL with innodb_read_only and without read_only, as
// Aurora runs its readers.
func (s *Server) RestartAsReader() error {
	if err := s.tell("SET GLOBAL innodb_fast_shutdown = 0", "SHUTDOWN"); err != nil {
		return err
	}
	m := s.members[0]
	<-m.exited
	m.argv = append(m.argv, "--innodb-read-only", "--skip-log-bin")
	if err := os.WriteFile(s.path("init.sql"), []byte("DO 1;\n"), 0o600); err != nil {
		return err
	}
	return s.Restart()
}

// Follow makes a MySQL with a binary log a replica of another. It leaves read_only alone.
func (s *Server) Follow(source *Server) error { return s.followAt(source.Addr()) }

func (s *Server) followAt(source string) error {
	change := "CHANGE MASTER TO MASTER_HOST='127.0.0.1', MASTER_USER='firn', MASTER_USE_GTID=slave_pos, MASTER_PORT="
	if MySQLProper() {
		change = "CHANGE REPLICATION SOURCE TO SOURCE_HOST='127.0.0.1', SOURCE_USER='firn', SOURCE_AUTO_POSITION=1, SOURCE_PORT="
	}
	return s.tell(change+portOf(source), "START REPLICA")
}
