package redisstore

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn/internal/roll"
)

func TestWhichReplicasInfoShows(t *testing.T) {
	const one = "master_replid:a connected_slaves:1 "
	follows := []roll.Replica{{Name: "[::1]:1", Position: 7}}
	loads := []roll.Replica{{Name: "[::1]:1", Away: true}}
	for lines, want := range map[string]struct {
		replicas []roll.Replica
		hidden   bool
	}{
		"connected_slaves:0": {},
		one + "slave0:ip=::1,port=1,state=online,offset=7,lag=3":                       {replicas: follows},
		one + "slave0:ip=::1,port=1,state=online,offset=7,lag=-1":                      {replicas: follows},
		one + "slave0:ip=::1,port=1,state=online,offset=7,lag=4":                       {replicas: []roll.Replica{{Name: "[::1]:1", Position: 7, Away: true}}},
		one + "slave0:ip=::1,port=1,state=online,offset=0,lag=0":                       {replicas: loads},
		one + "slave0:ip=::1,port=1,state=wait_bgsave,offset=7,lag=0":                  {replicas: loads},
		one + "slave0:ip=::1,port=0,state=wait_bgsave,offset=0,lag=0":                  {},
		one + "slave0:ip=::1,port=1,state=wait_bgsave,offset=0,lag=0,type=rdb-channel": {},
		one + "slave0:state=online":                                                    {hidden: true},
		one:                                                                            {hidden: true},
		"":                                                                             {hidden: true},
		"connected_slaves:1 slave0:ip=::1,port=1,state=online,offset=7,lag=0":          {replicas: follows, hidden: true},
	} {
		got := parseReplication(strings.ReplaceAll("#Replication "+lines+" ", " ", "\r\n"), time.Time{})
		if !slices.Equal(got.replicas, want.replicas) || got.hidden != want.hidden {
			t.Errorf("%q: got %+v, want %+v", lines, got, want)
		}
	}
}
