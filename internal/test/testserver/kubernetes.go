package testserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// kubernetesEnv names the directory of kube-apiserver and kubectl, if they are not on the
	// path. With "none" their tests skip even under CI, for runs that leave them to another.
	kubernetesEnv = "FIRN_TEST_KUBERNETES"

	tokenFile  = "token" // of the URL's user, who has only the rights that firn needs
	configFile = "kubeconfig"
)

var errLeftOut = errors.New("left out by " + kubernetesEnv + "=none")

func findKubernetes(program string) (string, error) {
	switch dir := os.Getenv(kubernetesEnv); dir {
	case "none":
		return "", errLeftOut
	case "":
		path, err := exec.LookPath(program)
		if err != nil {
			err = fmt.Errorf("%s is %w (conda-forge's kubernetes-server and kubernetes-client; see %s)", program, ErrMissing, kubernetesEnv)
		}
		return path, err
	default:
		return exec.LookPath(filepath.Join(dir, program))
	}
}

func prepareKubernetes(s *Server) error {
	apiServer, err := findKubernetes("kube-apiserver")
	_, kubectlErr := findKubernetes("kubectl")
	etcd, etcdErr := find("etcd", "etcd-server")
	if err := cmp.Or(err, kubectlErr, etcdErr); err != nil {
		return err
	}
	api, db := s.members[0], s.members[1]
	client, peer := "http://"+loopback(db.port), "http://"+loopback(db.sidePort)
	db.argv = []string{etcd, "--data-dir", s.path("data"), "--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default=" + peer}
	cert, key := s.Certificate()
	api.argv = append([]string{apiServer, "--etcd-servers", client, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--secure-port", strconv.Itoa(api.port), "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--tls-cert-file", cert, "--tls-private-key-file", key, "--authorization-mode=RBAC", "--token-auth-file", s.path("users"),
		"--service-account-issuer=firn-test", "--service-account-key-file", cert, "--service-account-signing-key-file", key}, s.opts.Settings...)

	const config = `{"current-context": "x", "contexts": [{"name": "x", "context": {"cluster": "x", "user": "x"}}],
"clusters": [{"name": "x", "cluster": {"server": "https://%s", "certificate-authority": %q}}], "users": [{"name": "x", "user": {"token": %q}}]}`
	admin, user := rand.Text(), cmp.Or(s.opts.Password, rand.Text())
	return errors.Join(writeCertificate(cert, key),
		os.WriteFile(s.path("users"), fmt.Appendf(nil, "%s,admin,admin,system:masters\n%s,firn,firn\n", admin, user), 0o600),
		os.WriteFile(s.path(tokenFile), []byte(user), 0o600),
		os.WriteFile(s.path(configFile), fmt.Appendf(nil, config, s.Addr(), cert, admin), 0o600))
}

func kubernetesReady(m *member) bool {
	if slices.Contains(m.argv, "--data-dir") {
		return etcdReady(m)
	}
	time.Sleep(100 * time.Millisecond) // each question costs a handshake
	client := http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	response, err := client.Get("https://" + loopback(m.port) + "/readyz")
	if err != nil {
		return false
	}
	response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func finishKubernetes(s *Server) error {
	return eventually(func() error {
		_, err := s.Kubectl(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}
{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "firn"},
 "rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "create", "patch"]}]}
{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "firn"},
 "roleRef": {"kind": "ClusterRole", "name": "firn"}, "subjects": [{"kind": "User", "name": "firn"}]}`, "apply", "--server-side", "--validate=false", "-f", "-")
		if err == nil {
			_, err = s.Kubectl("", "get", "configmaps", "--as=firn")
		}
		return err
	})
}

// Kubectl runs kubectl as the administrator of this server, and returns what it prints.
func (s *Server) Kubectl(input string, args ...string) (string, error) {
	kubectl, err := findKubernetes("kubectl")
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startLimit)
	defer cancel()
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, kubectl, args...)
	// In a pod, the variables of the test would lead it to that pod's namespace.
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{"HOME=" + s.dir, "KUBECONFIG=" + s.path(configFile)}, strings.NewReader(input), &complaint
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("testserver: kubectl %q: %w: %s", args, err, &complaint)
	}
	return strings.TrimSpace(string(out)), err
}
