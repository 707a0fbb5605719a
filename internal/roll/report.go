package roll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
)

// Report tells an operator which replicas are late or written off, and whether claims are
// confirmed. It judges by positions: a lag that the server gives stands still with the replica.
func (c *Caller) Report(ctx context.Context, report *checkup.Report) error {
	add := func(verdict checkup.Verdict, text, remedy string) {
		report.Add(verdict, checkup.Failover, text, remedy)
	}
	t, err := c.Call(ctx)
	position := t.Position
	isLate := func(b standby) bool { return !b.unfit() && (b.Gone || b.position < position) }
	for began := time.Now(); err == nil && len(t.those(isLate)) > 0 && time.Since(began) < lateAfter+AskLimit; {
		if err = kv.Sleep(ctx, kv.MinPause); err == nil {
			t, err = c.Call(ctx)
		}
	}
	if errors.Is(err, kv.ErrUnusable) {
		add(checkup.Unsafe, "no claim can be made", err.Error())
		return nil
	} else if err != nil {
		return err
	}

	const remedy = "let it catch up before any failover to it; if it is gone for good, drop its slot and take it out of the URL"
	off, late := t.those(standby.unfit), t.those(isLate)
	if len(off) > 0 {
		add(checkup.Unsafe, "a replica is written off, so ranges have gone on without it and promoting it can repeat numbers ("+list(off)+")", remedy)
	}
	if len(late) > 0 {
		add(checkup.Unsafe, fmt.Sprintf("a replica is away or behind, and holds up new ranges for %v (%s)", kv.ReplicaPatience, list(late)), remedy)
	}
	if t.doubtful() {
		add(checkup.Unsafe, "this server may no longer be the primary", t.unvouched.Error())
	}
	if name := t.sharedName(); name != "" {
		add(checkup.Unknown, "several replicas have one name, so a new one can stand in for one that is away ("+name+")",
			"give each a slot, or a name or address of its own")
	}
	if t.Hidden && t.Unseen == "" {
		add(checkup.Unknown, "this user may not count the replicas", "see that the URL lists every one that can be promoted")
	}
	switch {
	case t.Unseen != "":
		add(checkup.Unknown, fmt.Sprintf("ranges are not confirmed: a process stays up to %v after its last one, and if it is killed or "+
			"a replica lags by over 10 s, a failover can repeat numbers", kv.WatchFor), t.Unseen)
	case len(t.standbys) == 0:
		add(checkup.OK, "the server has no replica, so there is no failover; a restart loses nothing", "")
	case t.Counted() > 0:
		counted := t.those(func(b standby) bool { return !b.Off })
		add(checkup.OK, "ranges are confirmed: each waits for every replica ("+list(counted)+"), so a failover repeats no number", "")
	}
	return nil
}

// sharedName returns a name that two replicas have whose positions firn goes by, if there is one.
func (t Tally) sharedName() string {
	for i, r := range t.Replicas {
		if !r.Blind && slices.ContainsFunc(t.Replicas[:i], func(other Replica) bool { return other.Name == r.Name }) {
			return r.Name
		}
	}
	return ""
}
