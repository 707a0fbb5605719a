package cli

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/firn-id/firn/internal/leafdb"
	"github.com/firn-id/firn/internal/test/testserver"
)

// A tagsCall is a command line, its exit status, and a pattern that its
// standard output must match whole or, if it fails, its message in part.
type tagsCall struct {
	line   string
	status int
	want   string
}

func runTagsCalls(t *testing.T, calls []tagsCall) {
	t.Helper()
	for _, c := range calls {
		var stdout, stderr strings.Builder
		status := Main(strings.Split(c.line, " "), nil, &stdout, &stderr)
		got, pattern := stdout.String(), "^"+c.want+"$"
		if c.status != 0 {
			got, pattern = stderr.String(), c.want
		}
		if status != c.status || !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("firn %s: status %d, %q, %q; want %d and %q", c.line, status, &stdout, &stderr, c.status, c.want)
		}
	}
}

func TestTags(t *testing.T) {
	t.Setenv("FIRN_STORE", "file:"+t.TempDir())
	runTagsCalls(t, []tagsCall{
		{"tags list", 0, ""},
		{"next --tag invoice", 1, `unknown tag "invoice".*firn tags create`},
		{"tags create invoice --description sales", 0, ""},
		{"next --tag invoice", 0, "1\n"},
		{"next --tag invoice", 0, "2\n"},
		{"next --tag invoice -n 3", 0, "3\n4\n5\n"},
		{"next --tag invoice --namespace other", 1, "unknown tag"},
		{"tags create invoice --start 2", 1, "exists"},
		{"tags raise invoice 5", 1, "never lowered"},
		{"tags raise invoice 0100", 0, ""},
		{"next --tag invoice -n 70000", 0, "100\n(\\d+\n)+70099\n"},
		{"tags create a\tb\x1b --increment 2 --offset 2 --step 7", 0, ""},
		{"next --tag a\tb\x1b -n 3", 0, "2\n4\n6\n"},
		{"tags list", 0, `TAG +NEXT +STEP +OFFSET +INCREMENT +WRITTEN +DESCRIPTION\n` +
			`"a\\tb\\x1b" +8 +7 +2 +2 +\S+Z +-\ninvoice +70100 +1000 +1 +1 +\S+Z +sales\n`},
		{"tags list --json", 0, `.*\n{"tag":"invoice","next":"70100","step":1000,"offset":1,"increment":1,"description":"sales","written":"\S+Z"}\n`},

		{"tags create end --start 9223372036854775806", 0, ""},
		{"next --tag end", 0, "9223372036854775806\n"},
		{"next --tag end", 1, "end of int64"},

		{"tags", 2, "create, format, list or raise"},
		{"tags drop invoice", 2, "drop"},
		{"tags create", 2, "arg"},
		{"tags create t --step 0", 2, "step"},
		{"tags create t --step -1", 2, "step"},
		{"tags create t --start 0", 2, "start"},
		{"tags create t --offset 2", 2, "offset"},
		{"tags create " + strings.Repeat("x", 129), 2, "128"},
		{"tags raise invoice 9223372036854775808", 2, "whole number"},
		{"tags raise typo 7", 1, "unknown tag"},
		{"next --tag=", 2, "1 to 128"},
		{"next --tag invoice --leaf-table leaf_alloc", 2, "mysql://"},
		{"next --tag invoice --leaf-table=", 2, "empty"},
	})
}

func TestTagsSideBySideLeaveNoGap(t *testing.T) {
	t.Setenv("FIRN_STORE", "file:"+t.TempDir())
	t.Setenv("FIRN_MAX_WAIT", "1m")
	runTagsCalls(t, []tagsCall{{"tags create t", 0, ""}})
	got := make([]int, 20)
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() {
			var out strings.Builder
			Main([]string{"next", "--tag", "t"}, nil, &out, &out)
			got[i], _ = strconv.Atoi(strings.TrimSpace(out.String()))
		})
	}
	wg.Wait()
	slices.Sort(got)
	for i, n := range got {
		if n != i+1 {
			t.Fatalf("got %v; want 1 to 20", got)
		}
	}
}

func TestTagsOnLeafTable(t *testing.T) {
	url := testserver.Start(t, testserver.MySQL).URL()
	db, _, err := leafdb.Open(url)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(`CREATE TABLE leaf_alloc (biz_tag VARCHAR(128) PRIMARY KEY, max_id BIGINT, step INT,
		description VARCHAR(256), update_time TIMESTAMP) SELECT 'order' biz_tag, 4001 max_id, 2000 step`); err != nil {
		t.Fatal(err)
	}
	t.Setenv("FIRN_STORE", url)
	t.Setenv("FIRN_LEAF_TABLE", "leaf_alloc")
	runTagsCalls(t, []tagsCall{
		{"next --tag order -n 2", 0, "4001\n4002\n"},
		{"tags create user --start 50", 0, ""},
		{"tags raise user 70", 0, ""},
		{"tags list", 0, `TAG.*\norder +4003 +2000 .*\nuser +70 +1000 .*\n`},
		{"tags create odd --increment 2", 2, "increment"},
		{"tags list --leaf-table missing", 2, "no table missing"},
	})
	var tables string
	err = db.QueryRow("SELECT GROUP_CONCAT(table_name) FROM information_schema.tables WHERE table_schema = DATABASE()").Scan(&tables)
	if tables != "leaf_alloc" {
		t.Errorf("the database now has the tables %q (%v)", tables, err)
	}
}
