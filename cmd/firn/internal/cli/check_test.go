package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/test/testserver"
)

// checked runs firn check, and returns its findings by verdict and topic.
func checked(t *testing.T, url string) (found map[string]string, unsafe int) {
	t.Helper()
	var out, lines strings.Builder
	status := Main([]string{"check", "--json", "--store", url}, nil, &out, &out)
	var report struct {
		Safe     bool
		Findings []checkup.Finding
	}
	if err := json.Unmarshal([]byte(out.String()), &report); err != nil {
		t.Fatalf("%v: %s", err, &out)
	}
	found, status2 := map[string]string{}, Main([]string{"check", "--store", url}, nil, &lines, io.Discard)
	anyUnsafe := false
	for _, f := range report.Findings {
		found[fmt.Sprint(f.Verdict, " ", f.Topic)] += f.Text + ": " + f.Remedy + "\n"
		found[string(f.Topic)] += f.Text
		anyUnsafe = anyUnsafe || f.Verdict == checkup.Unsafe
		if f.Verdict == checkup.Unsafe && !strings.Contains(f.Text, "tmpfs") { // where some systems keep temporary files
			unsafe++
		}
	}
	if status != status2 || (status == 1) != anyUnsafe || report.Safe == anyUnsafe || strings.Count(lines.String(), "\n") != len(report.Findings) {
		t.Errorf("status %d and %d for:\n%s%s", status, status2, &out, &lines)
	}
	if strings.Contains(out.String()+lines.String(), password) {
		t.Errorf("the password shows in %s", &out)
	}
	return found, unsafe
}

const password = "opensesame"

// look runs the commands that only read.
func look(t *testing.T, url string, topics ...checkup.Topic) {
	t.Helper()
	found, unsafe := checked(t, url)
	for _, topic := range append(topics, checkup.Store, checkup.Durability, checkup.Failover, checkup.Privileges, checkup.Clock, checkup.Namespace) {
		if found[string(topic)] == "" || unsafe > 0 {
			t.Fatalf("want nothing unsafe, and a finding on %s, in %q", topic, found)
		}
	}
	if len(topics) == 0 {
		wantRun(t, "workers --store "+url, 1, "no such namespace")
		wantRun(t, "tags list --store "+url, 0, "no tags")
	} else if out := wantRun(t, "workers --store "+url, 0, "") + wantRun(t, "tags list --store "+url, 0, ""); !strings.Contains(out, "free") || !strings.Contains(out, "invoice") {
		t.Errorf("no worker or no tag in %s", out)
	}
}

func use(t *testing.T, url string) {
	wantRun(t, "init --store "+url, 0, "")
	wantRun(t, "next --store "+url, 0, "")
	wantRun(t, "tags create invoice --store "+url, 0, "")
}

// picture describes all that is in dir, with the times of change.
func picture(t *testing.T, dir string) (all string) {
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			all += fmt.Sprintln(path, info.Size(), info.ModTime())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestLookingChangesNoFile(t *testing.T) {
	for _, c := range []struct{ scheme, name, emptyFile string }{{"file:", "new/dir", ""}, {"file:", "", ""}, {"sqlite:", "db", ""}, {"sqlite:", "db", "db"}} {
		dir := t.TempDir()
		if c.emptyFile != "" && os.WriteFile(filepath.Join(dir, c.emptyFile), nil, 0o600) != nil {
			t.Fatal("cannot write")
		}
		url := c.scheme + filepath.Join(dir, c.name)
		for _, topics := range [][]checkup.Topic{nil, {checkup.Pool, checkup.Marks, checkup.Layout}} {
			if topics != nil {
				use(t, url)
			}
			before := picture(t, dir)
			look(t, url, topics...)
			if after := picture(t, dir); after != before {
				t.Errorf("%s went from\n%sto\n%s", url, before, after)
			}
		}
	}
}

// The stores' own tests show that a check leaves nothing behind on a server.
func TestCheckOnServers(t *testing.T) {
	for kind, c := range map[testserver.Kind]struct{ unsafe, names []string }{
		testserver.Postgres:   {[]string{"--fsync=off"}, []string{"fsync"}},
		testserver.MySQL:      {[]string{"--innodb-flush-log-at-trx-commit=0"}, []string{"innodb_flush_log_at_trx_commit"}},
		testserver.Redis:      {[]string{"--appendonly", "no", "--maxmemory", "99mb", "--maxmemory-policy", "allkeys-lru"}, []string{"appendonly", "maxmemory-policy"}},
		testserver.Etcd:       {},
		testserver.ZooKeeper:  {},
		testserver.Kubernetes: {},
	} {
		t.Run(string(kind), func(t *testing.T) {
			if testing.Short() {
				t.Skip("starts servers")
			}
			server := testserver.StartWith(t, kind, testserver.Options{Password: password})
			look(t, server.URL())
			use(t, server.URL())
			look(t, server.URL(), checkup.Pool, checkup.Marks, checkup.Layout)
			if c.unsafe == nil {
				return
			}
			if found, _ := checked(t, strings.Replace(server.URL(), password, password+"x", 1)); found["unsafe store"] == "" {
				t.Errorf("with a wrong password: %q", found)
			}
			server.Kill()
			if found, _ := checked(t, server.URL()); found["unsafe store"] == "" {
				t.Errorf("without the server: %q", found)
			}

			url := testserver.StartWith(t, kind, testserver.Options{Settings: c.unsafe}).URL()
			found, _ := checked(t, url)
			for _, name := range c.names {
				if !strings.Contains(found["unsafe durability"], name) || found["ok namespace"] == "" {
					t.Errorf("want %s among the unsafe, and the check to go on: %q", name, found)
				}
			}
		})
	}
}

func TestCheckRefusesAWrongCall(t *testing.T) {
	wantRun(t, "check --store mongo://x", 2, "start it with")
	wantRun(t, "check --store file:x --namespace A/B", 2, "namespace")
}
