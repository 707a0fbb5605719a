package store_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/internal/trial"
)

func TestBadURL(t *testing.T) {
	for url, cause := range map[string]string{
		"":                                                  "start it with",
		"/var/lib/firn":                                     "start it with",
		"user:sesame@tcp(h:3306)/db":                        "start it with",
		"host=h password=sesame":                            "start it with",
		"mongodb://u:sesame@h":                              "start it with",
		"file:":                                             "needs a path",
		"file://dir/below":                                  "takes no host",
		"file:~/firn":                                       "does not expand",
		"sqlite::memory:":                                   "needs a path",
		"sqlite:x.db?mode=memory":                           "no parameters",
		"redis:h":                                           "scheme://",
		"redis://":                                          "name a host",
		"redis://u:sesame":                                  "host 1",
		"redis://sesame@h":                                  ":password@",
		"redis://:sesame@h/x":                               "number",
		"redis://:sesame@a,b":                               "master=NAME",
		"redis://h/1?cluster=true":                          "cluster=true goes",
		"redis://h?unsafe=yes":                              "true or false",
		"redis://h?unsfe=true":                              "unknown parameter unsfe",
		"redis://h?key=a&key=b":                             "twice",
		"redis://h?password=sesame":                         "unknown parameter password",
		"rediss://h?tls=false":                              "contradicts",
		"etcd://h:0":                                        "1 to 65535",
		"etcd://h:65536":                                    "1 to 65535",
		"etcd://h,,i":                                       "host 2",
		"etcd://root@h":                                     "user:password",
		"etcd://h?tls_ca=url_test.go":                       "no PEM",
		"mysql://h/db?tls_verify=chain":                     "tls_ca",
		"mysql://h/db?tls_verify=none":                      "full or chain",
		"mysql://h/db?table=a.b":                            "only PostgreSQL",
		"etcd://h?tls_ca=missing":                           "tls_ca",
		"etcd://h?tls_cert=url_test.go":                     "tls_key",
		"zk://h/a/../b":                                     "root",
		"zk://h/a%20b":                                      "root",
		"mysql://u:sesame@h":                                "name a database",
		"mysql://u:1/sesame@h/db":                           "%2F",
		"mysql://u:1?sesame=@h/db":                          "%3F",
		"mysql://u:sesame#@h/db":                            "%23",
		"mysql://u:sesame%@h/db":                            "%25",
		"mysql://u:sesame@h/db?timeout=x":                   "duration",
		"mysql://h/db?autocommit=0":                         "autocommit",
		"mysql://h/db?strict=true":                          "strict",
		"mysql://h/db?table=a%60b":                          "table",
		"postgres://u:sesame@h?table=a%22b":                 "table",
		"postgres://u:sesame@h?sslmode=x":                   "sslmode",
		"postgres://u:sesame@h":                             "name a database",
		"postgres://h/db;password=sesame":                   "& between",
		"mysql://h/db&password=sesame":                      "& between",
		"postgres://h/db?a=b?password=sesame":               "& between",
		"postgres://h?tls=true":                             "sslmode=verify-full",
		"postgres://h?password=sesame&x":                    "name=value",
		"postgres://h?sslpassword=sesame&connect_timeout=x": "connect_timeout",
		"postgres://u:sesame@a,b?sslpassword=sesame&sslmode=x":          "sslmode is invalid",
		"postgres://h?password=a%20%60:%20sesame&sslmode=x":             "sslmode is invalid",
		"postgres://u:sesame@h?statement_cache_capacity=x&token=sesame": "statement_cache_capacity",
		"zk://" + strings.Repeat("h", 1<<20):                            "at most",
	} {
		_, err := store.OpenLazy(url)
		if !errors.Is(err, store.ErrBadURL) || !strings.Contains(err.Error(), cause) {
			t.Errorf("OpenLazy(%.60q) = %v, want ErrBadURL and %q", url, err, cause)
		} else if shown := err.Error() + store.Redact(url); strings.Contains(shown, "sesame") {
			t.Errorf("%.60q shows its password: %s", url, shown)
		}
	}
}

func TestRedact(t *testing.T) {
	for url, want := range map[string]string{
		"file:/a@b:c":                           "file:/a@b:c",
		"etcd://a:1,[::1]:2/p/q":                "etcd://a:1,[::1]:2/p/q",
		"postgres://u:s@e:same@h/db":            "postgres://u:xxxxx@h/db",
		"postgres://u@h?password=s&sslmode=x":   "postgres://u@h?password=xxxxx&sslmode=x",
		"redis://:s@h?sentinel_password=s":      "redis://:xxxxx@h?sentinel_password=xxxxx",
		"mysql://u:half/of@the/password@h/name": "mysql://xxxxx",
	} {
		if got := store.Redact(url); got != want {
			t.Errorf("Redact(%q) = %q, want %q", url, got, want)
		}
	}
}

func FuzzRedact(f *testing.F) {
	for _, around := range []string{"", "@", "/", "?", "?a=", "#", "%", ":", ",", "1/", "@h/", "@h?a="} {
		f.Add(around, around)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		url := "zk://user:" + before + "sesame" + after + "@host/root"
		if got := store.Redact(url); strings.Contains(got, "sesame") {
			t.Errorf("Redact(%q) = %q", url, got)
		}
	})
}

func TestLocalStores(t *testing.T) {
	dir := t.TempDir()
	file, sqlite := open(t, "file:"+dir), open(t, "sqlite:"+filepath.Join(dir, "a?b#%41.db"))
	if _, err := os.Stat(filepath.Join(dir, "a?b#%41.db")); err != nil {
		t.Errorf("the path is not taken as written: %v", err)
	}
	if _, ok := file.(interface{ Locate(string) string }); !ok {
		t.Error("the file store cannot name its files")
	}
	for _, s := range []store.Store{file, sqlite} {
		if _, ok := s.(firn.StoreClock); ok {
			t.Errorf("%T offers the local clock as a witness", s)
		}
	}

	junk := filepath.Join(dir, "junk")
	trial.Must(t, os.WriteFile(junk, []byte(strings.Repeat("junk", 1000)), 0o600))
	_, err := store.Open(t.Context(), "sqlite:"+junk)
	trial.Fails(t, err, junk, "not a database")
	_, err = store.Open(t.Context(), "sqlite:"+filepath.Join(dir, "missing", "x.db"))
	trial.Fails(t, err, "missing", "unable to open")
}

func TestAStoreLinksNoOtherDriver(t *testing.T) {
	drivers := map[string]string{
		"pgstore": "github.com/jackc/", "mysqlstore": "github.com/go-sql-driver/", "sqlitestore": "modernc.org/",
		"redisstore": "github.com/redis/", "etcdstore": "go.etcd.io/", "zkstore": "github.com/go-zookeeper/",
		"storetest": "github.com/anishathalye/", "filestore": "", "memstore": "", "kubestore": "",
	}
	for pkg := range drivers {
		deps, err := exec.Command("go", "list", "-deps", "./"+pkg).Output()
		trial.Must(t, err)
		for other, driver := range drivers {
			if other != pkg && driver != "" && strings.Contains("\n"+string(deps), "\n"+driver) {
				t.Errorf("%s links %s", pkg, driver)
			}
		}
	}
}
