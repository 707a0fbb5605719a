package cli

import (
	"slices"
	"strings"
	"testing"
)

const sharded = " --layout time=41,worker=7,seq=8,shard=7,caller=shard"

func TestNextInAShard(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	for flags, shard := range map[string]int{"--shard 0": 0, "--shard 1001": 105, "--shard 010 --gen atomic": 10, "--shard 18446744073709551615": 127} {
		ids := parseLines(t, wantRun(t, "next -n 3000 "+flags+sharded, 0, ""))
		if !slices.IsSorted(ids) || len(slices.Compact(ids)) != 3000 {
			t.Errorf("%q: not 3000 ascending IDs", flags)
		}
		for _, id := range ids {
			if int(id%128) != shard {
				t.Fatalf("%q: %d is not in shard %d", flags, id, shard)
			}
		}
	}
	for line, message := range map[string]string{
		"next" + sharded:                              "give --shard KEY",
		"next --shard=-1" + sharded:                   "from 0 to 18446744073709551615",
		"next --shard=alice" + sharded:                "hash any other key",
		"next --shard=" + sharded:                     "give a decimal number",
		"next --shard 18446744073709551616" + sharded: "give a decimal number",
		"next --shard 1 --tag invoice" + sharded:      "not both",
		"next --shard 1 --workers shard=3" + sharded:  "is the caller's",
		"next --shard 1 --workers 128" + sharded:      "0 to 127",
		"next --shard 1":                              "no field for a shard",
	} {
		wantRun(t, line, 2, message)
	}
	wantRun(t, "tags create invoice", 0, "")
	wantRun(t, "next --tag invoice"+sharded, 0, "")
	wantRun(t, "next --layout time=41,worker=7,seq=8,shard=7", 1, "layout mismatch")
}

func TestTheCallersFieldIsShown(t *testing.T) {
	for line, want := range map[string]string{
		"decode --json 4293097" + sharded:                    `"worker":3,"seq":3,"fields":{"shard":105}}`,
		"decode 4293097" + sharded:                           "105",
		"layout time=41,worker=7,seq=8,shard=7,caller=shard": "256,000 IDs a second for each worker, 32,768,000 in all\nshards   128 ",
	} {
		if got := wantRun(t, line, 0, ""); !strings.Contains(got, want) {
			t.Errorf("firn %s: no %q in\n%s", line, want, got)
		}
	}
}
