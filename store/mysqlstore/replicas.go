package mysqlstore

import (
	"fmt"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/storeurl/mysqlrole"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/sqlkv"
)

func describeFailover(role mysqlrole.Role, settings map[string]string, a *remote.Audit) {
	mode := "asynchronous"
	if settings["rpl_semi_sync_master_enabled"] == "ON" || settings["rpl_semi_sync_source_enabled"] == "ON" {
		mode = "semi-synchronous, which counts as asynchronous"
	}
	switch {
	case role.ReadOnly, role.Applying && copies(role) && role.Replicas <= 0: // it is the primary's replicas that count
	case role.Peer:
		a.Unknown(checkup.Failover, "the server is one of several primaries, so there is no grace",
			"see that the group keeps its writes, and promote no asynchronous replica of it")
	case role.Replicas > 0:
		a.OK(checkup.Failover, fmt.Sprintf("replicas connected: %d, %s; %s", role.Replicas, mode, sqlkv.GraceCovers))
		a.Unknown(checkup.Failover, "firn cannot see from here how far the replicas lag, or that they are read-only",
			"keep their lag under 10 s, and set read_only=ON on them")
	case role.Replicas == 0 || settings["log_bin"] != "ON":
		a.OK(checkup.Failover, "no replica is connected, so there is no failover; a restart loses nothing")
	default:
		a.Unknown(checkup.Failover, "this user may not list the replicas; if there are any, "+sqlkv.GraceCovers,
			"run SHOW REPLICAS as an administrator; keep their lag under 10 s, and set read_only=ON on them")
	}
	if role.HasSource && !role.ReadOnly {
		a.Unknown(checkup.Failover, "the server is set up to copy another one", "see that no process writes to firn's table there")
	}
	if role.Hidden {
		a.Unknown(checkup.Privileges, "this user cannot always tell a replica without read_only from a primary", mysqlrole.Reveal)
	} else {
		a.OK(checkup.Privileges, "this user can see whether the server is a replica")
	}
}
