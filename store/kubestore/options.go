package kubestore

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const maxFile = 1 << 20

// podDir is where Kubernetes mounts a pod's service account. Tests move it.
var podDir = "/var/run/secrets/kubernetes.io/serviceaccount"

var namespaceForm = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

// complete fills in the defaults and checks the result.
func (o Options) complete() (_ Options, err error) {
	if o.Server == "" {
		if o, err = o.inPod(); err != nil {
			return o, err
		}
	}
	if u, err := url.Parse("https://" + o.Server); err != nil || u.Host != o.Server || u.Hostname() == "" {
		return o, errors.New("write the API server as host:port")
	}
	if !namespaceForm.MatchString(o.Namespace) {
		return o, fmt.Errorf("the Kubernetes namespace is %.80q: name one, in up to 63 of a-z, 0-9 and -", o.Namespace)
	}
	if o.TokenFile == "" {
		return o, errors.New("name a token file along with the API server")
	}
	_, err = readText("token", o.TokenFile)
	return o, err
}

func (o Options) inPod() (Options, error) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return o, errors.New("this is no pod, since KUBERNETES_SERVICE_HOST or _PORT is not set: name the API server, the namespace and a token file")
	}
	own, err := readText("namespace", filepath.Join(podDir, "namespace"))
	if err != nil && (o.Namespace == "" || o.TokenFile == "" || o.CAFile == "") {
		return o, fmt.Errorf("the pod has no service account in %s: set automountServiceAccountToken to true (%w)", podDir, err)
	}
	return Options{
		Server:    net.JoinHostPort(host, port),
		Namespace: cmp.Or(o.Namespace, own),
		TokenFile: cmp.Or(o.TokenFile, filepath.Join(podDir, "token")),
		CAFile:    cmp.Or(o.CAFile, filepath.Join(podDir, "ca.crt")),
	}, nil
}

// authorities returns nil for the system's.
func (o Options) authorities() (*x509.CertPool, error) {
	if o.CAFile == "" {
		return nil, nil
	}
	pem, err := readText("CA", o.CAFile)
	pool := x509.NewCertPool()
	if err == nil && !pool.AppendCertsFromPEM([]byte(pem)) {
		err = errors.New("the CA file holds no PEM certificate")
	}
	return pool, err
}

// readText's errors leave the path out, since a token may have been given in its place.
func readText(what, path string) (string, error) {
	var data []byte
	info, err := os.Stat(path)
	if err == nil && info.Mode().IsRegular() && info.Size() <= maxFile {
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return "", fmt.Errorf("the %s file cannot be read: %w", what, errors.Unwrap(err))
	}
	text := strings.TrimSpace(string(data))
	if text == "" {
		return "", fmt.Errorf("the %s file is empty, over 1 MiB or no plain file", what)
	}
	return text, nil
}
