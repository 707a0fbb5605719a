package redisstore

import (
	"strings"
	"testing"
	"time"
)

func TestOnlyReplicasThatReportAreHeard(t *testing.T) {
	const one = "master_replid:a connected_slaves:1 "
	for lines, want := range map[string]struct {
		heard  int
		hidden bool
	}{
		"connected_slaves:0":                              {},
		one + "slave0:ip=::1,state=online,offset=7,lag=3": {heard: 1},
		one + "slave0:state=online,offset=7,lag=4":        {heard: 1},
		one + "slave0:state=online,offset=7,lag=-1":       {heard: 1},
		one + "slave0:state=online,offset=0,lag=0":        {},
		one + "slave0:state=wait_bgsave,offset=7,lag=0":   {},
		one + "slave0:state=online":                       {hidden: true},
		one:                                               {hidden: true},
		"":                                                {hidden: true},
		"connected_slaves:1 slave0:state=online,offset=7,lag=0": {heard: 1, hidden: true},
	} {
		got := parseReplication(strings.ReplaceAll("#Replication "+lines+" ", " ", "\r\n"), time.Time{})
		if len(got.heard) != want.heard || got.hidden != want.hidden {
			t.Errorf("%q: got %+v, want %+v", lines, got, want)
		}
	}
}
