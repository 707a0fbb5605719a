package claim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/atomic"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/reserve"
	"github.com/firn-id/firn/internal/workers"
)

// entryHorizon is short, since a successor waits it out after a crash.
const entryHorizon = 2 * time.Second

// A journal lets the processes of one host hand a grant on without the store.
//
// It is a second, local store with a copy of the namespace. A worker's record there,
// an entry, names a grant that the real store acknowledged. The processes take the
// entry in turn, and its own mark divides that grant among them. An entry counts only in
// the place where it was written; elsewhere it is a copy, and the original may be in use.
type journal struct {
	*Claimer
	client *kv.Client
	space  *reserve.Space // the copy, as last read or written
	broken atomic.Bool    // a holding has been given up for the journal's sake, and not yet replaced
}

// A journalError is a failure of the journal, not of the store.
type journalError struct{ error }

func (e journalError) Unwrap() error { return e.error }

func journalFailed(err error) bool { return errors.As(err, new(journalError)) }

// ofJournal marks the error of a call of the journal, unless that only found no entry
// to take.
func ofJournal(err error) error {
	if err == nil || errors.Is(err, firn.ErrNoWorker) || errors.Is(err, reserve.ErrTaken) {
		return err
	}
	if !errors.Is(err, firn.ErrStoreUnavailable) { // which names the journal already
		err = fmt.Errorf("firn: journal: %w", err)
	}
	return journalError{err}
}

// openJournal returns nil if the settings name none.
func (c *Claimer) openJournal() (*journal, error) {
	dir := c.settings.Journal
	if dir == "" {
		return nil, nil
	}
	local, err := c.settings.OpenDir(dir)
	if err != nil {
		return nil, fmt.Errorf("firn: journal: %w", err)
	}
	j := &journal{Claimer: c, client: kv.NewClient(local)}
	j.client.Name = "the journal " + dir
	return j, nil
}

func (j *journal) prefix() string { return j.settings.Namespace + "/journal/" }

// place is asked anew each time, since the directory can be replaced under a running process.
func (j *journal) place() (string, error) {
	place, err := j.settings.PlaceOf(j.settings.Journal)
	if err != nil {
		return "", j.client.Fail(err)
	}
	return place, nil
}

// patience returns how long an entry stays taken after a crash. Nobody waits longer
// in the store or the journal while the other may have something to offer.
func (j *journal) patience() time.Duration {
	return j.settings.MaxLead + entryHorizon + j.settings.Spec.Tick
}

// giveUp notes that a worker is dropped because its entry cannot be renewed. The
// process cannot go on in that worker's grant: once the journal works again, another
// may take the entry.
func (j *journal) giveUp(worker int64, cause error) {
	j.broken.Store(true)
	j.log.Error("firn: "+j.client.String()+" is failing; moving to a worker that it does not know", "worker", worker, "error", cause)
}

// resumeOnline copies the namespace, and goes on with an entry if the store shows
// that its grant is still good. It returns nil if there is none. Only a start fails
// with the journal; a generator that is running does without it.
func (j *journal) resumeOnline(ctx context.Context, v *view, req request) (h *Holding, err error) {
	skip := j.broken.Swap(false)
	if j.space, err = v.CopyTo(ctx, j.client, j.prefix()); err != nil {
		j.space, err = nil, ofJournal(err)
	} else if !skip {
		h, err = j.resumeAndRenew(ctx, v, req)
	}
	if ctx.Err() == nil && (errors.Is(err, firn.ErrNoWorker) || journalFailed(err) && !req.starting) {
		return nil, nil
	}
	return h, err
}

func (j *journal) resumeAndRenew(ctx context.Context, v *view, req request) (*Holding, error) {
	for {
		shared, entry, err := j.resume(ctx, v, req, false)
		if err != nil {
			return nil, err
		}
		if err = shared.write(ctx); err == nil {
			err = ofJournal(entry.write(ctx)) // it can reach further now
		}
		if err == nil {
			return j.newHolding(shared, entry), nil
		}
		// An entry whose grant is taken is written without it, and so not tried again.
		if failure := errors.Join(shared.giveBack(0), ofJournal(entry.giveBack(0))); failure != nil {
			return nil, failure
		}
		if !errors.Is(err, reserve.ErrTaken) {
			return nil, err
		}
	}
}

// offline goes on with an entry whose grant has time left, and does not call the store.
func (j *journal) offline(ctx context.Context, req request) (h *Holding, err error) {
	s := &j.settings
	if j.space, err = reserve.Find(ctx, j.client, s.Namespace, j.prefix()); errors.Is(err, firn.ErrNoNamespace) {
		return nil, errors.New("nothing has been reserved through it yet")
	} else if err != nil {
		return nil, err
	}
	if err := j.space.CheckLayout(s.Spec); err != nil {
		return nil, err
	}
	v := j.view.Load()
	if !req.starting {
		req.onWait = func(error) {} // callers are to hear of the store
	} else {
		if v, err = j.adopt(j.space.Original(j.Claimer.client)); err != nil {
			return nil, err
		}
	}
	shared, entry, err := j.resume(ctx, v, req, true)
	if err != nil {
		return nil, err
	}
	return j.newHolding(shared, entry), nil
}

// resume takes an entry whose process has ended, and returns it with the grant that
// it names. Unless offline is set that grant may have run out.
func (j *journal) resume(ctx context.Context, v *view, req request, offline bool) (shared, entry *keeper, err error) {
	records, err := j.space.Records(ctx)
	if err != nil {
		return nil, nil, ofJournal(err)
	}
	s := &j.settings
	place, err := j.place()
	if err != nil {
		return nil, nil, ofJournal(err)
	}
	inForce := func(r *reserve.Record) bool {
		return s.Spec.TickOf(r.Backing.Mark) > s.Spec.TickAt(j.now()+int64(s.MaxLead))
	}
	usable := func(r *reserve.Record) bool {
		return r != nil && r.Backing != nil && r.Backing.Place == place && !j.forsook(r) && (!offline || inForce(r))
	}
	var entries []int64
	copied := false
	for w, r := range records {
		if v.allowed.Has(w) && usable(r) {
			entries = append(entries, w)
		}
		copied = copied || r.Backing != nil && r.Backing.Place != place && inForce(r)
	}
	if copied && len(entries) == 0 && req.starting {
		const why = "may be a copy, since it was written in another directory, on another host, before a reboot or by an earlier release"
		if offline {
			return nil, nil, errors.New("it " + why)
		}
		j.log.Warn("firn: " + j.client.String() + " " + why + "; starting afresh")
	}
	choice := j.choose(j.space, workers.Of(entries...), req)
	if offline && !req.starting || !offline && v.allowed.Len() > 1 { // the store may have more to offer
		choice.patience = j.patience()
	}
	_, upper := v.allowed.Halves()
	entry, err = choice.acquire(ctx, records, func(worker int64, from *reserve.Record) *keeper {
		if !usable(from) {
			return nil
		}
		shared = j.newKeeper(v.Join(j.writer, worker, *from.Backing, offline), firstHorizon(worker, upper), v.reserve)
		k := j.newEntry(v, worker, from)
		k.grant.Divide(shared.grant, place)
		return k
	})
	return shared, entry, ofJournal(err)
}

func (j *journal) newEntry(v *view, worker int64, from *reserve.Record) *keeper {
	k := j.newKeeper(j.space.NewGrant(j.writer, worker, from), entryHorizon, min(v.reserve, entryHorizon))
	k.role = entryRole
	return k
}

// enter tells the journal of a fresh grant.
//
// A write that fails may yet land, and a grant that the journal may know of can never
// be given back. So the entry is taken first, and names the grant only from its second
// write on.
func (j *journal) enter(ctx context.Context, v *view, fresh *keeper, req request) (*Holding, error) {
	var entry *keeper
	place, err := j.place()
	if err == nil {
		entry, err = j.takeEntry(ctx, v, fresh.grant.Worker)
	}
	switch {
	case err == nil:
		entry.grant.Divide(fresh.grant, place)
		_ = entry.write(ctx) // failing that, a renewal does it or finds the trouble
		return j.newHolding(fresh, entry), nil
	case req.starting || ctx.Err() != nil:
		_ = fresh.giveBack(0) // failing that, its mark passes
		return nil, ofJournal(err)
	}
	j.log.Error("firn: going on without "+j.client.String()+"; the next start will need the store", "error", err)
	return j.newHolding(fresh), nil
}

func (j *journal) takeEntry(ctx context.Context, v *view, worker int64) (*keeper, error) {
	if j.space == nil {
		return nil, errors.New("it has no copy of the namespace")
	}
	for {
		from, err := j.space.Record(ctx, worker)
		if err != nil {
			return nil, err
		}
		entry := j.newEntry(v, worker, from)
		// The fresh grant is nobody else's, so the old mark matters only if the store has
		// lost writes, and only inside the grant that it divided. A wrong clock can have
		// put it far beyond.
		entry.start = 0
		if from != nil && from.Backing != nil {
			entry.start = min(*from.Mark, from.Backing.Mark)
		}
		if err := entry.claim(ctx); !errors.Is(err, reserve.ErrTaken) {
			return entry, err
		}
	}
}
