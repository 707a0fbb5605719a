package kubestore_test

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/internal/trial"
	"github.com/firn-id/firn/store/kubestore"
)

func TestBadURL(t *testing.T) {
	bad := func(url, cause string) {
		t.Helper()
		_, err := store.OpenLazy(url)
		if trial.Fails(t, err, cause); !errors.Is(err, store.ErrBadURL) || strings.Contains(err.Error()+store.Redact(url), "sesame") {
			t.Errorf("%s: want ErrBadURL without the token, got %v", url, err)
		}
	}
	kubestore.BePod(t, "", nil)
	bad("kubernetes:", "this is no pod")
	kubestore.BePod(t, "127.0.0.1:1", nil)
	bad("kubernetes:///firn", "automountServiceAccountToken")

	dir := kubestore.BePod(t, "127.0.0.1:1", map[string]string{
		"namespace": "shop", "token": "sesame", "empty": "\n", "huge": strings.Repeat("sesame", 1<<18),
	})
	file := func(name string) string { return url.PathEscape(filepath.Join(dir, name)) }
	for rest, cause := range map[string]string{
		":":                              "the CA file cannot be read",
		":firn":                          "kubernetes:///NAMESPACE",
		"://a,b/firn":                    "kubernetes://host:port",
		"://:sesame@h/firn":              "token_file=FILE",
		"://h:0/firn":                    "1 to 65535",
		"://h/firn?token=sesame":         "unknown parameter token",
		"://h/firn":                      "name a token file", // the pod's goes to no other server
		"://h?token_file=x":              "name one",
		":///Firn":                       "a-z",
		":///a/../b":                     "a-z",
		":///a%3Fb":                      "a-z",
		":///" + strings.Repeat("a", 64): "63",

		"://h/firn?token_file=sesame":           "the token file cannot be read",
		"://h/firn?token_file=" + file("empty"): "empty",
		"://h/firn?token_file=" + file("huge"):  "1 MiB",
		"://h/firn?token_file=" + file(""):      "no plain file",
		":///firn?ca_file=" + file("token"):     "no PEM",
	} {
		bad("kubernetes"+rest, cause)
	}
	bad("kubernetes", "kubernetes:///NAMESPACE")
	for _, server := range []string{"https://h", "h/path", "user@h", "h?x", ":1"} {
		_, err := kubestore.New(kubestore.Options{Server: server, Namespace: "firn"})
		trial.Fails(t, err, "host:port")
	}
	for _, url := range []string{"kubernetes:", "kubernetes:///firn"} {
		if shown := store.Redact(url); shown != url {
			t.Errorf("Redact(%q) = %q", url, shown)
		}
	}
}
