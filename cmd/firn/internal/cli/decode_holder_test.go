package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestDecodeNamesTheHolder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("FIRN_STORE", "file:"+dir)
	wantRun(t, "decode --holder 1", 1, "no such namespace")
	id := strings.TrimSpace(wantRun(t, "next --layout sonyflake --workers 9", 0, ""))
	host, _ := os.Hostname()
	for line, want := range map[string]string{
		"decode --holder " + id:                     fmt.Sprintf(`^%s\t\S+\t9\t\d+\t%d\t%s\n$`, id, os.Getpid(), host),
		"decode --holder --csv " + id:               fmt.Sprintf(`^id,time,worker,seq,pid,host\n%s,.*,%d,%s\n$`, id, os.Getpid(), host),
		"decode --holder --json " + id:              fmt.Sprintf(`"holder":\{"host":%q,"pid":%d\}\}\n$`, host, os.Getpid()),
		"decode --holder --scan id=" + id:           fmt.Sprintf(`^%s\t\S+\t9\t\d+\t%d\t%s\n$`, id, os.Getpid(), host),
		"decode --holder --annotate id=" + id:       fmt.Sprintf(`^id=%s  \[\S+ worker=9 pid=%d host=%s\]\n$`, id, os.Getpid(), host),
		"decode --holder 400000000000000009":        `\tunknown\tunknown\n$`,
		"decode --holder --json 400000000000000009": `,"holder":null\}\n$`,
	} {
		if out := wantRun(t, line, 0, ""); !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("%s printed %q, want %s", line, out, want)
		}
	}
	wantRun(t, "decode --holder --layout twitter "+id, 1, "has the layout time=39")

	file := filepath.Join(dir, "firn.default.workers.9.rec")
	record, _ := os.ReadFile(file)
	odd := strings.ReplaceAll(string(record), fmt.Sprintf(`"host":%q`, host), `"host":"-1+2 ,\"=\n"`)
	if err := os.WriteFile(file, []byte(odd), 0o600); err != nil {
		t.Fatal(err)
	}
	if out := wantRun(t, "decode --holder --csv "+id, 0, ""); !strings.HasSuffix(out, ",%2D1%2B2%20%2C%22%3D%0A\n") {
		t.Errorf("an odd host's name gave %q", out)
	}
}

func TestAnEmptyVariableNamesNoStore(t *testing.T) {
	t.Setenv("FIRN_STORE", "")
	wantRun(t, "decode 1541815603606036480", 0, "")
	wantRun(t, "decode --holder 1541815603606036480", 2, "FIRN_STORE is empty")
}
