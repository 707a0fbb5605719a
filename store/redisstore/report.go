package redisstore

import (
	"context"
	"strings"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/store/internal/remote"
)

// reportFailover says what the promotion of a replica would do.
func (h *hash) reportFailover(ctx context.Context, a *remote.Audit, n node) error {
	if n.infoErr != nil {
		a.Unknown(checkup.Failover, "this user cannot see the replicas", "see the findings on privileges")
		return nil
	} else if parseReplication(n.info, time.Time{}).hidden {
		return nil
	}
	report, _ := checkup.Of(ctx)
	if err := h.roll.Report(ctx, report); !denied(err) {
		return err
	}
	a.Unknown(checkup.Failover, "this user cannot call the roll of replicas", "see the findings on privileges")
	return nil
}

// rightsScript returns the commands that the user lacks, without running any. It needs
// Redis 7. A command that the server does not know at all is none to grant.
const rightsScript = `if not redis.acl_check_cmd then return {'?'} end
local lacking, k = {}, KEYS[1]
for _, call in ipairs{{'hget', k, 'f'}, {'hset', k, 'f', 'v'}, {'hscan', k, '0'}, {'time'}} do
  local known, may = pcall(redis.acl_check_cmd, unpack(call))
  if known and not may then table.insert(lacking, call[1]) end
end
return lacking`

// reportRights names the rights that the user lacks. The findings on durability name
// CONFIG GET, and those on failover WAIT.
func (h *hash) reportRights(ctx context.Context, a *remote.Audit, n node) error {
	if n.infoErr != nil {
		a.Risk(checkup.Privileges, "this user may not call INFO", "give it +info")
	}
	_, err := h.Load(ctx, "-") // by EVALSHA, as every read
	var lacking []string
	if err == nil {
		lacking, err = h.client.Eval(ctx, rightsScript, []string{h.key}).StringSlice()
	}
	switch {
	case denied(err):
		a.Risk(checkup.Privileges, "this user may not read the hash in a script ("+err.Error()+")", "give it ~"+h.key+" +eval +evalsha +hget +hset +hscan")
	case err != nil:
		return err
	case len(lacking) == 0 && n.infoErr == nil:
		a.OK(checkup.Privileges, "this user may run scripts, read and write the hash, and call TIME and INFO")
	}
	for _, command := range lacking {
		switch command {
		case "?":
			a.Unknown(checkup.Privileges, "a server before Redis 7 shows the right to write only in a write", "see that this user has +hset +hscan +time")
		default:
			a.Risk(checkup.Privileges, "this user may not call "+strings.ToUpper(command), "give it +"+command)
		}
	}
	return nil
}
