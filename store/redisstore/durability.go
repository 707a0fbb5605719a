package redisstore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/store/internal/remote"
)

// checkDurability judges the settings that decide whether a write outlasts the server.
// It reports whether WAITAOF must follow each write.
func (n node) checkDurability(ctx context.Context, a *remote.Audit) (awaitSync bool, err error) {
	switch {
	case n.infoErr != nil:
		a.Risk(checkup.Durability, "the server's settings are unknown ("+n.infoErr.Error()+")", "allow this user INFO")
	case n.field("aof_enabled") == "1":
		awaitSync, err = n.checkFile(ctx, a)
	case n.field("os") == "Amazon ElastiCache":
		a.Risk(checkup.Durability, "ElastiCache keeps no append-only file, and firn cannot see whether it has durability with synchronous writes",
			"if it has, and is in one region, it keeps every write and only needs unsafe=true; otherwise use another store")
	case n.field("os") == "Amazon MemoryDB":
		a.Risk(checkup.Durability, "MemoryDB keeps no append-only file, and firn cannot see whether the cluster is Multi-Region",
			"if it is in one region, it keeps every write and only needs unsafe=true; otherwise use another store")
	default:
		a.Risk(checkup.Durability, "the server has appendonly no", "set appendonly yes and appendfsync always")
	}
	if policy := n.field("maxmemory_policy"); strings.HasPrefix(policy, "allkeys") {
		a.Risk(checkup.Durability, "the server has maxmemory-policy "+policy, "set it to noeviction or a volatile policy")
	}
	return awaitSync, err
}

// checkFile finds out whether a reply means that the write is in the append-only file
// and on the disk, or whether WAITAOF can make up for that.
func (n node) checkFile(ctx context.Context, a *remote.Audit) (awaitSync bool, err error) {
	// After CONFIG SET appendonly yes, a restart reads nothing new until a rewrite has ended.
	rewriting := n.field("aof_rewrite_in_progress") == "1" || n.field("aof_rewrite_scheduled") == "1"
	if rewriting && n.field("aof_base_size") == "0" {
		const finding, remedy = "the server is still writing its first append-only file", "wait until that has ended"
		if !a.Thorough() {
			return false, errors.New(finding + ", and a crash could lose every write: " + remedy) // an outage, not a Refusal
		}
		a.Risk(checkup.Durability, finding, remedy)
	}

	config, err := n.ConfigGet(ctx, "*appendfsync*").Result()
	mode := config["appendfsync"]
	_, answered := errors.AsType[redis.Error](err) // a proxy may turn CONFIG down in words of its own
	var lax, remedy string
	switch {
	case err != nil && !answered:
		return false, err
	case mode == "":
		lax, remedy = "the server does not show its appendfsync setting", "allow this user CONFIG GET"
	case mode == "no": // WAITAOF would wait for ever
		a.Risk(checkup.Durability, "the server has appendfsync no", "set appendfsync always")
		return false, nil
	case mode != "always":
		lax, remedy = "the server has appendfsync "+mode, "set appendfsync always"
	case config["no-appendfsync-on-rewrite"] == "yes":
		lax, remedy = "the server has no-appendfsync-on-rewrite yes", "set it to no"
	default:
		a.OK(checkup.Durability, "the server has appendonly yes and appendfsync always")
		if !rewriting || n.adrift() {
			return false, nil
		}
		// INFO does not show that a file which was turned off and on again is stale. WAITAOF does.
		return n.hasWaitAOF(ctx)
	}

	has, err := n.hasWaitAOF(ctx)
	switch version, holds := n.waitAOFHolds(); {
	case err != nil:
		return false, err
	case !has:
		a.Risk(checkup.Durability, lax, remedy)
	case n.adrift():
		a.Risk(checkup.Durability, lax+", and this client may send WAITAOF to any node of the cluster", passCluster)
		return false, nil
	case holds || mode == "always":
		a.OK(checkup.Durability, lax+", but firn waits for each write's sync with WAITAOF")
	default:
		a.Risk(checkup.Durability, lax+", and under everysec the WAITAOF of "+version+" answers before the sync", remedy)
	}
	return has, nil
}

func (n node) hasWaitAOF(ctx context.Context) (bool, error) {
	err := n.Do(ctx, "waitaof", 0, 0, 1).Err()
	if denied(err) {
		return false, nil
	}
	return err == nil, err
}

// waitAOFHolds reports whether WAITAOF waits for the sync under appendfsync everysec.
// After 7.2 both Redis and Valkey came to count a write as synced while no sync was
// due yet. Redis mended that in 7.4.3 and 8.0; Valkey 9.1 still does it.
func (n node) waitAOFHolds() (version string, holds bool) {
	name, number := "Redis", n.field("redis_version")
	if valkey := n.field("valkey_version"); valkey != "" {
		name, number = "Valkey", valkey // its redis_version stays at 7.2.4
	}
	var major, minor, patch int
	_, _ = fmt.Sscanf(number, "%d.%d.%d", &major, &minor, &patch) // zeros are not trusted
	mended := name == "Redis" && (major >= 8 || major == 7 && minor == 4 && patch >= 3)
	return name + " " + number, major == 7 && minor == 2 || mended
}
