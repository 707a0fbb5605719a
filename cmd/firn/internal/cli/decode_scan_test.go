package cli_test

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/firn-id/firn/cmd/firn/internal/cli"
)

const (
	idA, rowA, noteA = "1541815603606036480", idA + "\t2022-06-28T16:07:40.105Z\t378\t0\n", "  [2022-06-28T16:07:40.105Z worker=378]"
	idB, rowB, noteB = "1098230906194546688", idB + "\t2019-02-20T14:40:26.837Z\t333\t0\n", "  [2019-02-20T14:40:26.837Z worker=333]"
)

func TestScan(t *testing.T) {
	const log = "paid order=" + idA + " cents=1999\nGET /u/" + idB + " trace=77aa0c1234567890123456789fe01b22\nidle\n"
	long := strings.Repeat("x", 1<<20) + idB + "\n"
	runIDCases(t, []idCase{
		{"decode", log, 1, "", "--scan"},
		{"decode https://example.com/p/" + idA, "", 1, "", "--scan"},
		{"decode --scan", log, 0, rowA + rowB, ""},
		{"decode --scan", "-[ RECORD 1 ]-\nid | " + idA + "\nn  | 7\n", 0, rowA, ""},
		{"decode --scan", "var posts = [{\"span\": [\"3\", \"77\"],\n\"id\": \"" + idA + "\"}]", 0, rowA, ""},
		{"decode --scan", "│ " + idA + " │ a|b │\n│ " + idB + " │ 2 │\n", 0, rowA + rowB, ""},
		{"decode --scan https://example.com/p/" + idA + " <@" + idB + ">", "", 0, rowA + rowB, ""},
		{"decode --scan --csv", "x" + idA, 0, "id,time,worker,seq\n" + strings.ReplaceAll(rowA, "\t", ","), ""},
		{"decode --scan --json", "x" + idA, 0, `{"id":"` + idA + `","time":"2022-06-28T16:07:40.105Z","worker":378,"seq":0}` + "\n", ""},
		{"decode --scan --layout js", "at=1704067200000 id=519638630400001", 0, "519638630400001\t2024-01-01T00:15:00.000Z\t0\t1\n", ""},
		{"decode --scan", "idle\n", 0, "", "holds no IDs"},
		{"decode --scan decode.go", "", 0, "", "use --file"},
		{"decode --scan", idA + "\nid=519638630400001\n", 0, rowA, "on line 2, 519638630400001 decodes to 2010-11-05"},
		{"decode --scan", long + idA, 1, rowA, "line 1: the line is longer than the limit of 1 MiB"},
		{"decode --scan", "put " + idA + ".1.jpg\nput " + idB + ".jpg\n", 0, rowA + rowB, ""},
		{"decode --scan", "id,parent\n" + idA + ",1.1e+18\n" + idB + "," + idA + ".0\n", 0, rowA + rowB, "left out, 2 in all, the first on line 2"},
		{"decode --scan", idB + "\n" + `{"time_ns":` + idA + "}\n", 0, rowB + rowA, "name of a time were taken for IDs, 1 in all, the first on line 2"},
		{"decode --scan", strings.Join(strings.Split(idA+"\n", ""), "\x00") + "\x00", 1, "", "UTF-16 without a byte-order mark"},
		{"decode --scan", "a\x00 " + idA, 0, rowA, ""},
		{"decode --scan --from base58", "", 2, "", "decimal"},
		{"decode --annotate --column id", "", 2, "", "--column"},

		{"decode --annotate", "\uFEFFa\xff " + idA + " " + idB + "\r\n\nidle\r" + idB, 0,
			"\uFEFFa\xff " + idA + " " + idB + noteA + noteB + "\r\n\nidle\r" + idB + noteB, ""},
		{"decode --annotate --tz +01:00 " + idA, "", 0, idA + "  [2022-06-28T17:07:40.105+01:00 worker=378]\n", ""},
		{"decode --annotate", long + idA, 1, long + idA + noteA, "line 1: the line is longer"},
		{"decode --annotate --json", "", 2, "", "use --scan"},
	})
}

// The test would hang if a line waited in a buffer for the next.
func TestAnnotateAnswersEachLineAsItComes(t *testing.T) {
	stdin, feed := io.Pipe()
	answers, stdout := io.Pipe()
	done := make(chan int)
	go func() { done <- cli.Main([]string{"decode", "--annotate"}, stdin, stdout, io.Discard) }()
	lines := bufio.NewReader(answers)
	for _, c := range [][2]string{{"idle\r\n", "idle\r\n"}, {idA + "\n" + idB[:9], idA + noteA + "\n"}, {idB[9:] + "\n", idB + noteB + "\n"}} {
		_, _ = io.WriteString(feed, c[0])
		if got, _ := lines.ReadString('\n'); got != c[1] {
			t.Errorf("got %q, want %q", got, c[1])
		}
	}
	if feed.Close(); <-done != 0 {
		t.Error("it failed")
	}
}

func TestSeveralFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"a": "id\n" + idA, "b,c": `{"key":` + idB + "}\n", "bad": idA + "\nx\n"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	runIDCases(t, []idCase{
		{"decode -f a -f b,c", "", 0, rowA + rowB, ""},
		{"decode --csv -f - -f a", idB, 0, "id,time,worker,seq\n" + strings.ReplaceAll(rowB+rowA, "\t", ","), ""},
		{"decode -f bad -f b,c", "", 1, rowA + rowB, "firn: bad: line 2"},
		{"decode -f a -f nowhere", "", 1, rowA, "nowhere"},
		{"decode -f a -f b,c -c id", "", 2, rowA, "firn: b,c: there is no column"},
		{"decode --annotate -f a -f b,c", "", 0, "id\n" + idA + noteA + "\n" + `{"key":` + idB + "}" + noteB + "\n", ""},
	})
}

func TestDoubtfulIDsGetOneWarning(t *testing.T) {
	const rounded, layout = "spreadsheet or JavaScript", "--layout"
	for _, c := range []struct{ args, warning string }{
		{"1541815603606030000 1098230906194540000", rounded},
		{"1541815603606036500 1098230906194546700 1741610183685046300", rounded},
		{"--scan x1541815603606036500 x1098230906194546700", rounded},
		{"1541815603606030000", ""},
		{"1541815603606036500 1541815603606036500 1541815603606036500", ""},
		{"1541815603606030000 1098230906194540000 " + idA, ""},
		{"1541815603606036400 1098230906194546600", ""},
		{"9100000000000000001 9100000000000000002", layout},
		{"13179370605 " + idA + " 13179370606 13179370607", "3 IDs have unlikely times, the first: 13179370605 decodes"},
		{"519638630400001", layout},
		{"--layout js 519638630400001", ""},
	} {
		var stdout, stderr bytes.Buffer
		status := cli.Main(strings.Fields("decode "+c.args), nil, &stdout, &stderr)
		if status != 0 || stdout.Len() == 0 || strings.Count(stderr.String(), "\n") != min(len(c.warning), 1) || !strings.Contains(stderr.String(), c.warning) {
			t.Errorf("%s: status %d, messages %q; want %q", c.args, status, &stderr, c.warning)
		}
	}
}

func TestALiveStreamIsWarnedOfBeforeItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdin, feed := io.Pipe()
		messages, stderr := io.Pipe()
		go cli.Main([]string{"decode"}, stdin, io.Discard, stderr)
		said := bufio.NewReader(messages)
		_, _ = io.WriteString(feed, "13179370605\n")
		first, _ := said.ReadString('\n')
		_, _ = io.WriteString(feed, "13179370606\n")
		feed.Close()
		if last, _ := said.ReadString('\n'); !strings.Contains(first, "13179370605 decodes to") || !strings.Contains(last, "2 IDs have") {
			t.Errorf("it said %q, then %q", first, last)
		}
	})
}

const logLine = "time=2025-01-01T00:00:00.123Z level=INFO path=/orders/" + idA + " seconds=0.30000000000000004 trace=4bf92f3577b34da6a3ce929d0e0e4736\n"

// Garbage would let the heap grow to where the collector starts.
func TestScanAllocatesNothingForALine(t *testing.T) {
	for _, flag := range []string{"--scan", "--annotate"} {
		allocations := func(lines int) float64 {
			log := strings.Repeat(logLine, lines)
			return testing.AllocsPerRun(1, func() { cli.Main([]string{"decode", flag}, strings.NewReader(log), io.Discard, io.Discard) })
		}
		if few, many := allocations(1000), allocations(21_000); many-few > 2000 {
			t.Errorf("%s: %v allocations, and %v for 20,000 lines more", flag, few, many)
		}
	}
}

func BenchmarkScan(b *testing.B) {
	log := strings.Repeat(logLine, 100_000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		cli.Main([]string{"decode", "--scan"}, strings.NewReader(log), io.Discard, io.Discard)
	}
}
