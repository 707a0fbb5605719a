package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/firn-id/firn"
)

func TestNextInATextForm(t *testing.T) {
	t.Setenv("FIRN_STORE", "file:"+t.TempDir())
	lines := strings.Fields(wantRun(t, "next -n 3000 --to base62 --shard 1001"+sharded, 0, ""))
	if !slices.IsSorted(lines) || len(slices.Compact(lines)) != 3000 {
		t.Error("not 3000 ascending lines")
	}
	for _, line := range lines {
		if id, err := firn.Base62.Parse(line); id%128 != 105 || err != nil {
			t.Fatalf("%s is read as %d, %v", line, id, err)
		}
	}
	if line := wantRun(t, "next --to crockford --shard 0"+sharded, 0, ""); len(line) != 14 {
		t.Errorf("got %q", line)
	}
	runTagsCalls(t, []tagsCall{
		{"tags create order", 0, ""},
		{"next --tag order --to base63", 2, "use one of decimal"},
		{"next --tag order --to hex --dated", 2, "not both"},
		{"next --tag order --to hex -n 2", 0, "0000000000000001\n0000000000000002\n"},
	})
}
