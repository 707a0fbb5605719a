package kubestore

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/store/internal/remote"
)

// noKey is no valid key, so no trial meets a record.
const noKey = "dry.run"

// Check tries the writes in a dry run. Without patch, a start would succeed and then fail
// to renew; and a Kubernetes namespace that is missing reads as an empty one.
func (r *records) Check(ctx context.Context, a *remote.Audit) error {
	if a.Thorough() {
		return r.report(ctx, a)
	}
	if !a.ReadOnly {
		if err := r.tryPatch(ctx); err != nil {
			return err
		}
	}
	if r.created.Load() {
		return nil
	}
	err := r.tryCreate(ctx)
	// A quota or a policy that bars new records must not keep the others from being used.
	if refused := refusalOf(err); refused.Reason == "" && err != nil || refused.missing("namespaces") || refused.lacksRight() && !a.ReadOnly {
		return err
	}
	r.created.Store(err == nil || !a.ReadOnly)
	return nil
}

func (r *records) tryCreate(ctx context.Context) error {
	_, err := r.write(ctx, noKey, nil, []byte("new"), "?dryRun=All")
	return err
}

func (r *records) tryPatch(ctx context.Context) error {
	_, err := r.write(ctx, noKey, []byte("old"), []byte("new"), "?dryRun=All")
	if refusalOf(err).missing("configmaps") {
		return nil
	}
	return err
}

// report is Check for an operator.
func (r *records) report(ctx context.Context, a *remote.Audit) error {
	if _, err := r.Load(ctx, noKey); err != nil {
		return err
	}
	theirs, err := r.now(ctx) // which takes the right to list
	if err != nil {
		return err
	}
	if time.Since(theirs).Abs() <= time.Second {
		a.OK(checkup.Clock, "this host is within 2 s of the API server, which tells only whole seconds")
	}
	granted := true
	for _, err := range []error{r.tryCreate(ctx), r.tryPatch(ctx)} {
		switch refused := refusalOf(err); {
		case err == nil:
		case refused.Reason == "" || refused.missing("namespaces"):
			return err
		case refused.lacksRight():
			granted = false
			a.Risk(checkup.Privileges, err.Error(), "")
		default:
			a.Risk(checkup.Store, "a write would fail, since "+err.Error(), "")
		}
	}
	if granted {
		a.OK(checkup.Privileges, "this account has "+rights+" in the Kubernetes namespace "+r.Namespace)
	}
	a.OK(checkup.Failover, "the API servers share the cluster's etcd, so a change between them loses nothing")
	a.Unknown(checkup.Durability, "firn cannot see whether anything prunes or restores the ConfigMaps of the Kubernetes namespace "+r.Namespace,
		"keep it out of GitOps sync and of restores")
	return nil
}

// now returns the time within the second of a reply's Date that is nearest to this host's.
// The middle of that second would make a right clock look wrong to a MaxSkew below 1 s.
func (r *records) now(ctx context.Context) (time.Time, error) {
	page, err := r.call(ctx, http.MethodGet, "?fieldSelector=metadata.name%3D"+nameOf(noKey), nil)
	if err != nil {
		return time.Time{}, err
	}
	second, err := http.ParseTime(page.date)
	if err != nil {
		return time.Time{}, errors.New("the server's reply has no Date: trust this host's clock with a negative MaxSkew")
	}
	return second.Add(min(max(time.Since(second), 0), time.Second)), nil
}
