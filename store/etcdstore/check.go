package etcdstore

import (
	"context"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/store/internal/remote"
)

func (k *keyspace) Check(ctx context.Context, a *remote.Audit) error {
	version, err := k.version(ctx)
	if err != nil {
		return err
	}
	_, readErr := k.Load(ctx, "-")
	if readErr != nil && (!a.Thorough() || !errors.Is(readErr, rpctypes.ErrPermissionDenied)) {
		return readErr
	}
	if a.Thorough() || losesWritesAlone(version) {
		err = k.checkMembers(ctx, a, version)
	}
	if a.Thorough() && err == nil {
		err = k.reportRights(ctx, a)
	}
	return errors.Join(readErr, err)
}

// version returns a member's version, or nothing if this user may not ask.
// It goes round the client, whose calls wait for a connection and then report
// only a deadline; this one fails at once, with the cause.
func (k *keyspace) version(ctx context.Context) (string, error) {
	conn := k.client.ActiveConnection()
	if conn == nil { // a client inside the server's own process
		return "", nil
	}
	reply, err := etcdserverpb.NewMaintenanceClient(conn).Status(ctx, &etcdserverpb.StatusRequest{})
	if status.Code(err) == codes.Unavailable {
		// Otherwise gRPC tries again only after up to two minutes.
		conn.ResetConnectBackoff()
		return "", err
	}
	return reply.GetVersion(), nil
}

// checkMembers judges the version by the size of the cluster.
func (k *keyspace) checkMembers(ctx context.Context, a *remote.Audit, version string) error {
	const upgrade, look = "upgrade to 3.4.21, 3.5.5 or later", "look with etcdctl endpoint status --cluster"
	voters, err := k.voters(ctx)
	switch {
	case err != nil && !a.Thorough():
		return err
	case err != nil:
		a.Unknown(checkup.Failover, "the cluster does not show its members ("+err.Error()+")", look)
	case voters == 1:
		a.OK(checkup.Failover, "there is one member, and so no failover")
	case divergesInACrash(version):
		a.Risk(checkup.Failover, "a member of etcd "+version+" can drop writes in a crash, and go on serving without them",
			"upgrade to 3.5.5 or later")
	default:
		a.OK(checkup.Failover, fmt.Sprintf("%d members vote: a failover loses nothing, and %d may be down", voters, (voters-1)/2))
	}
	switch {
	case voters == 1 && losesWritesAlone(version):
		a.Risk(checkup.Durability, "the cluster is one member of etcd "+version, upgrade)
	case version == "":
		a.Unknown(checkup.Durability, "the cluster does not show this user its version", look+"; it should be 3.4.21, 3.5.5 or later")
	case voters == 0 && losesWritesAlone(version):
		a.Unknown(checkup.Durability, "etcd "+version+" can lose a write if it has one member", upgrade)
	default:
		a.OK(checkup.Durability, "etcd "+version+" syncs a write before it acknowledges it, unless it runs with --unsafe-no-fsync")
	}
	return nil
}

func (k *keyspace) voters(ctx context.Context) (n int, err error) {
	cluster, err := k.client.MemberList(ctx)
	if err != nil {
		return 0, err
	}
	for _, member := range cluster.Members {
		if !member.IsLearner {
			n++
		}
	}
	return n, nil
}

// reportRights sends a transaction whose condition cannot hold. etcd checks the rights
// and the quota for a branch whether it takes it or not.
func (k *keyspace) reportRights(ctx context.Context, a *remote.Audit) error {
	key := k.prefix + "-"
	_, err := k.client.Txn(ctx).If(clientv3.Compare(clientv3.Version(key), "<", 0)).
		Then(clientv3.OpGet(k.prefix, clientv3.WithPrefix()), clientv3.OpPut(key, "")).Commit()
	switch {
	case err == nil:
		a.OK(checkup.Privileges, "this user may read and write below "+k.prefix)
	case errors.Is(err, rpctypes.ErrPermissionDenied):
		a.Risk(checkup.Privileges, "this user may not both read and write below "+k.prefix,
			"run etcdctl role grant-permission ROLE --prefix=true readwrite "+k.prefix)
	case errors.Is(err, rpctypes.ErrNoSpace):
		a.Risk(checkup.Store, "the cluster's quota is full, so it takes no writes", quotaRemedy)
		a.Unknown(checkup.Privileges, "the right to write cannot be tried while the quota is full", "check again once it is not")
	default:
		return err
	}
	return nil
}

// losesWritesAlone reports whether a one-member cluster of this version
// acknowledges a write before it has synced it.
func losesWritesAlone(version string) bool {
	minor, patch, ok := release(version)
	return ok && (minor < 4 || minor == 4 && patch < 21 || minor == 5 && patch < 5)
}

// divergesInACrash reports whether a member of this version can note a write as
// applied before it is, and so skip it after a crash.
func divergesInACrash(version string) bool {
	minor, patch, ok := release(version)
	return ok && minor == 5 && patch < 3
}

func release(version string) (minor, patch int, ok bool) {
	_, err := fmt.Sscanf(version, "3.%d.%d", &minor, &patch)
	return minor, patch, err == nil
}
