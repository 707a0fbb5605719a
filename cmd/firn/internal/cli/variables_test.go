package cli

import (
	"io"
	"os"
	"strings"
	"testing"
)

func TestAMistypedVariableIsRefused(t *testing.T) {
	for typo, meant := range map[string]string{
		"FIRN_STORE_URL": "FIRN_STORE", "FIRN_NAMESAPCE": "FIRN_NAMESPACE", "FIRN_Stor": "FIRN_STORE", "firn_layuot": "FIRN_LAYOUT",
		"FIRN_MAXLEAD": "FIRN_MAX_LEAD", "FIRN_LEAF-TABLE": "FIRN_LEAF_TABLE", "FIRN_AUTH_TOKEN": "FIRN_TOKEN", "FIRN_KEYS": "FIRN_KEY",
		"FIRN_EXPORT": "FIRN_", "FIRN_STORE: mysql://u:secret@db/firn?tls": "FIRN_STORE",
	} {
		t.Run(meant, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("XDG_STATE_HOME", dir)
			t.Setenv(typo, "secret")
			for _, line := range []string{"next", "init", "tags create t", "check", "decode 1", "serve --listen="} {
				var said strings.Builder
				status := Main(strings.Fields(line), nil, io.Discard, &said)
				name, _, _ := strings.Cut(typo, ":")
				if got := strings.ToUpper(said.String()); status != 2 || strings.Contains(got, "SECRET") ||
					!strings.Contains(got, strings.ToUpper(name)) || !strings.Contains(got, "DID YOU MEAN "+meant) {
					t.Errorf("firn %s: status %d: %s", line, status, &said)
				}
			}
			wantRun(t, "next --help", 0, "")
			if files, err := os.ReadDir(dir); err != nil || len(files) > 0 {
				t.Errorf("the default store was touched: %v, %v", files, err)
			}
		})
	}
}

func TestOnlyTheMistypedVariableIsRefused(t *testing.T) {
	for _, name := range strings.Fields(`PORT PORT_8080_TCP PORT_8080_TCP_ADDR SERVICE_HOST SERVICE_PORT SERVICE_PORT_HTTP
		X_PORT X_PORT_6379_TCP_PROTO MY_DB_SERVICE_HOST TEST_MYSQLD BENCH_DRAW_FROM TOKEN KEY LISTEN KIND LEAF_TABLE ABOVE`) {
		t.Setenv("FIRN_"+name, "x")
	}
	t.Setenv("FIRNESS", "x")
	wantRun(t, "layout", 0, "")
	t.Setenv("FIRN_STORE_URL", "")
	wantRun(t, "layout", 2, "firn: unknown variable FIRN_STORE_URL: did you mean FIRN_STORE? Rename it or unset it\nRun ")
}
