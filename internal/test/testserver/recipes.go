package testserver

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A recipe says how to run one kind of server.
type recipe struct {
	scheme, user, path string // of the URL
	members            int    // 0 means 1
	hidden             int    // how many of the last members serve only the others
	quits              bool   // SIGKILL would leave shared memory behind

	prepare func(*Server) error // makes the data directory and sets each member's argv
	ready   func(*member) bool
	finish  func(*Server) error // optional; runs after the first start
}

var recipes = map[Kind]recipe{
	Postgres:    {scheme: "postgres", user: "firn", path: "/postgres", quits: true, prepare: preparePostgres, ready: logged("ready to accept")},
	Patroni:     {scheme: "postgres", user: "firn", path: "/postgres", quits: true, prepare: preparePatroni, ready: patroniReady},
	pgBouncer:   {scheme: "postgres", user: "firn", path: "/postgres", prepare: preparePgBouncer, ready: logged("process up")},
	MySQL:       {scheme: "mysql", user: "firn", path: "/firn", prepare: prepareMySQL, ready: logged("ready for connections")},
	Redis:       {scheme: "redis", prepare: prepareRedis, ready: logged("Ready to accept connections")},
	Sentinel:    {scheme: "redis", prepare: prepareSentinel, ready: logged("Sentinel ID is")},
	Etcd:        {scheme: "etcd", user: "root", prepare: prepareEtcd, ready: etcdReady, finish: finishEtcd},
	EtcdCluster: {scheme: "etcd", user: "root", members: 3, prepare: prepareEtcd, ready: etcdReady, finish: finishEtcd},
	ZooKeeper:   {scheme: "zk", user: "firn", prepare: prepareZooKeeper, ready: zooKeeperReady},
	Kubernetes:  {scheme: "kubernetes", path: "/default", members: 2, hidden: 1, prepare: prepareKubernetes, ready: kubernetesReady, finish: finishKubernetes},
}

func (r recipe) stopSignal() syscall.Signal {
	if r.quits {
		return syscall.SIGQUIT
	}
	return syscall.SIGKILL
}

func logged(text string) func(*member) bool {
	return func(m *member) bool { return strings.Contains(m.output(), text) }
}

// find looks for a program on the path, then where Debian keeps servers.
func find(program, debianPackage string) (string, error) {
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	for _, pattern := range []string{"/usr/sbin", "/usr/lib/postgresql/*/bin"} {
		if found, _ := filepath.Glob(filepath.Join(pattern, program)); len(found) > 0 {
			return found[len(found)-1], nil
		}
	}
	return "", fmt.Errorf("%s is %w (Debian package %s)", program, ErrMissing, debianPackage)
}

// besidePostgres returns one of PostgreSQL's other programs. On Debian the path has only
// a Perl wrapper for each, which takes four times as long as psql itself to start.
func besidePostgres(program string) string {
	postgres, _ := find("postgres", "postgresql") // preparePostgres reports its absence
	postgres, _ = filepath.EvalSymlinks(postgres)
	return filepath.Join(filepath.Dir(postgres), program)
}

func preparePostgres(s *Server) error {
	postgres, err := find("postgres", "postgresql")
	if err != nil {
		return err
	}
	m, data := s.members[0], s.path("data")
	initdb := []string{besidePostgres("initdb"), "-D", data, "-U", "firn", "-E", "UTF8", "--no-sync"}
	if s.opts.Password == "" {
		initdb = append(initdb, "-A", "trust")
	} else {
		initdb = append(initdb, "-A", "scram-sha-256", "--pwfile", s.path("password"))
	}
	m.argv = []string{postgres, "-D", data, "-h", "127.0.0.1", "-p", strconv.Itoa(m.port), "-k", "",
		"--shared_buffers=16MB", "--dynamic_shared_memory_type=mmap"}
	if s.opts.TLS {
		m.argv = append(m.argv, "--ssl=on", "--ssl_cert_file="+s.path(certFile), "--ssl_key_file="+s.path(keyFile))
	}
	m.argv = append(m.argv, s.opts.Settings...)
	if err := os.WriteFile(s.path("password"), []byte(s.opts.Password), 0o600); err != nil {
		return err
	}
	if m.attr, err = unprivileged(s.dir); err != nil {
		return err
	}
	if primary := s.opts.copyOf; primary != nil {
		return m.run(besidePostgres("pg_basebackup"), "-D", data, "-d", primary.URL(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest")
	}
	return m.run(initdb...)
}

// findRedis lets FIRN_TEST_REDIS_SERVER name another program, such as Valkey's. A wrong
// name is no ErrMissing, so that it skips no test.
func findRedis() (string, error) {
	if program := os.Getenv("FIRN_TEST_REDIS_SERVER"); program != "" {
		return exec.LookPath(program)
	}
	return find("redis-server", "redis-server")
}

func prepareRedis(s *Server) error {
	redis, err := findRedis()
	if err != nil {
		return err
	}
	m := s.members[0]
	m.argv = []string{redis, "--bind", "127.0.0.1", "--dir", s.dir, "--save", "", "--appendonly", "yes", "--appendfsync", "always"}
	if s.opts.TLS {
		m.argv = append(m.argv, "--port", "0", "--tls-port", strconv.Itoa(m.port), "--tls-auth-clients", "optional",
			"--tls-cert-file", s.path(certFile), "--tls-key-file", s.path(keyFile), "--tls-ca-cert-file", s.path(certFile))
	} else {
		m.argv = append(m.argv, "--port", strconv.Itoa(m.port))
	}
	if s.opts.Password != "" {
		m.argv = append(m.argv, "--requirepass", s.opts.Password)
	}
	if s.opts.clustered {
		m.argv = append(m.argv, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(m.sidePort), "--cluster-announce-ip",
			"127.0.0.1", "--cluster-node-timeout", strconv.Itoa(never), "--cluster-replica-validity-factor", "0",
			"--cluster-migration-barrier", "9") // or a replica leaves for a master that has none
	}
	m.argv = append(m.argv, s.opts.Settings...)
	return nil
}

func prepareSentinel(s *Server) error {
	redis, err := findRedis()
	if err != nil {
		return err
	}
	m := s.members[0]
	m.argv = []string{redis, s.path("sentinel.conf"), "--sentinel", "--bind", "127.0.0.1", "--port", strconv.Itoa(m.port)}
	return os.WriteFile(s.path("sentinel.conf"), []byte(strings.Join(s.opts.Settings, "\n")+"\n"), 0o600)
}

func prepareZooKeeper(s *Server) error {
	const jars = "/usr/share/java/"
	java, err := find("java", "zookeeper")
	if err != nil {
		return err
	}
	if _, err := os.Stat(jars + "zookeeper.jar"); err != nil {
		return fmt.Errorf("zookeeper.jar is %w (Debian package zookeeper)", ErrMissing)
	}
	m := s.members[0]
	config := []string{"dataDir=" + s.path("data"), "clientPortAddress=127.0.0.1", "admin.enableServer=false",
		"maxClientCnxns=0", "preAllocSize=1024"}
	if s.opts.TLS {
		config = append(config, "secureClientPortAddress=127.0.0.1", fmt.Sprint("secureClientPort=", m.port),
			"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory", "ssl.clientAuth=want",
			"ssl.keyStore.location="+s.path(keyFile), "ssl.trustStore.location="+s.path(certFile))
	} else {
		m.sidePort = m.port
	}
	config = append(append(config, fmt.Sprint("clientPort=", m.sidePort)), s.opts.Settings...)
	m.argv = []string{java, "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Dzookeeper.jmx.log4j.disable=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", jars + strings.Join([]string{"zookeeper.jar", "slf4j-simple.jar", "netty-codec.jar", "netty-resolver.jar",
			"netty-transport-native-unix-common.jar"}, ":"+jars),
		"org.apache.zookeeper.server.ZooKeeperServerMain", s.path("zoo.cfg")}
	return os.WriteFile(s.path("zoo.cfg"), []byte(strings.Join(config, "\n")+"\n"), 0o600)
}

func zooKeeperReady(m *member) bool {
	if m.port != m.sidePort { // the port for TLS opens later than the plain one
		secure, err := net.DialTimeout("tcp", loopback(m.port), time.Second)
		if err != nil {
			return false
		}
		secure.Close()
	}
	conn, err := net.DialTimeout("tcp", loopback(m.sidePort), time.Second)
	if err != nil {
		return false
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	fmt.Fprint(conn, "srvr")
	status, _ := io.ReadAll(conn)
	return strings.Contains(string(status), "Mode: ")
}
