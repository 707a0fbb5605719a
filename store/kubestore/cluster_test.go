package kubestore_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/kubestore"
)

// A cluster is the real API server, as one test sees it.
type cluster struct {
	*testing.T
	server *testserver.Server
}

// TestKubernetes shares one server, which takes seconds to start.
func TestKubernetes(t *testing.T) {
	if testing.Short() {
		t.Skip("starts an API server")
	}
	server := testserver.Start(t, testserver.Kubernetes)
	cluster{t, server}.kubectl("apply -f ../../deploy/kubernetes-store.yaml")
	for _, step := range []struct {
		name string
		run  func(cluster)
	}{
		{"Conformance", conformance},
		{"LostReply", lostReply},
		{"Close", closeLeavesNothing},
		{"Objects", objects},
		{"Damage", damage},
		{"Deployment", deployment},
		{"OtherNamespace", otherNamespace},
		{"ReplacedToken", replacedToken},
		{"WrongAuthority", wrongAuthority},
		{"Rights", rights},
		{"MissingNamespace", missingNamespace},
		{"Quota", quota},
		{"Throttled", throttled},
		{"Restart", restart},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(cluster{t, server}) })
	}
}

// kubectl splits words at spaces, and passes more as they are.
func (c cluster) kubectl(words string, more ...string) string {
	c.Helper()
	out, err := c.server.Kubectl("", append(strings.Fields(words), more...)...)
	trial.Must(c.T, err)
	return out
}

// url leads to a Kubernetes namespace, as a user who has firn's rights in all of them.
func (c cluster) url(namespace string) string {
	return strings.Replace(c.server.URL(), "/default?", "/"+namespace+"?", 1)
}

// open waits until url opens, since a new right takes a moment to count.
func (c cluster) open(url string) (s store.Store) {
	c.Helper()
	trial.Eventually(c.T, func(ctx context.Context) (err error) {
		s, err = store.Open(ctx, url)
		return err
	})
	c.Cleanup(func() { s.Close() })
	return s
}

func (c cluster) fresh(namespace string) store.Store {
	c.kubectl("create namespace " + namespace)
	return c.open(c.url(namespace))
}

// token makes a service account, and returns a token of it.
func (c cluster) token(namespace, account string) string {
	c.kubectl("create serviceaccount " + account + " -n " + namespace)
	return c.kubectl("create token " + account + " -n " + namespace)
}

// bePod makes this process a pod with a new service account, and returns the directory of its files.
func (c cluster) bePod(namespace, account string) string {
	cert, _ := c.server.Certificate()
	pem, err := os.ReadFile(cert)
	trial.Must(c.T, err)
	return kubestore.BePod(c.T, c.server.Addr(), map[string]string{"namespace": namespace, "ca.crt": string(pem), "token": c.token(namespace, account)})
}

// finds waits until the report of "firn check" has a line with all the parts.
func (c cluster) finds(url string, parts ...string) {
	c.Helper()
	s, err := store.OpenLazy(url)
	trial.Must(c.T, err)
	defer s.Close()
	trial.Eventually(c.T, func(ctx context.Context) error {
		var report checkup.Report
		lines := []string{fmt.Sprint("error: ", s.(*kubestore.Store).Check(checkup.Into(ctx, &report)))}
		for _, f := range report.Findings() {
			lines = append(lines, fmt.Sprint(f.Verdict, " ", f.Topic, ": ", f.Text))
		}
		for _, line := range lines {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
				c.Log(line)
				return nil
			}
		}
		return fmt.Errorf("no line has %q: %q", parts, lines)
	})
}
