package kubestore

import (
	"net"
	"os"
	"path/filepath"
	"testing"
)

// NameOf returns the name of a key's ConfigMap.
var NameOf = nameOf

// BePod sets the variables and files of a pod whose API server is at addr, if any, until
// the test ends. It returns the directory of the files.
func BePod(t *testing.T, addr string, files map[string]string) string {
	host, port, _ := net.SplitHostPort(addr)
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)
	before := podDir
	t.Cleanup(func() { podDir = before })
	podDir = t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(podDir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return podDir
}
