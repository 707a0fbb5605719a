package reserve

import (
	"context"
	"errors"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/workers"
)

// journalHorizon is short, since a successor waits it out after a crash.
const journalHorizon = 2 * time.Second

// A Journal lets the processes of one host hand a grant on without the store.
//
// It is a second, local store with the same records and the same protocol. An
// entry names a grant that the real store acknowledged, and its own mark divides
// that grant among the processes that take the entry in turn. A process issues
// only what lies inside both. The real grant is never given back, because no
// process can know that it is the last to use it.
type Journal struct {
	// Space is the journal's copy of the namespace.
	Space *Space
}

func journalPrefix(name string) string { return name + "/journal/" }

// StartJournal copies the namespace, as just read from the store, into local.
func StartJournal(ctx context.Context, local firn.Store, s *Space) (*Journal, error) {
	copied, err := s.copyTo(ctx, NewClient(local), journalPrefix(s.Name))
	return &Journal{copied}, err
}

// ReadJournal returns the journal and, as far as that knows it, the namespace
// in the store behind c, which it does not call.
func ReadJournal(ctx context.Context, local firn.Store, c *Client, name string, spec *layout.Spec) (*Journal, *Space, error) {
	copied, err := find(ctx, NewClient(local), name, journalPrefix(name))
	if err != nil {
		return nil, nil, err
	}
	if copied.Layout == nil {
		return nil, nil, errors.New("nothing has been reserved through it yet")
	}
	remote := *copied
	remote.client, remote.prefix = c, name+"/"
	return &Journal{copied}, &remote, copied.checkLayout(spec)
}

// Resume takes an entry whose process has ended, and returns the grant in s that
// it names and the entry's own. With offline set the grant must have time left;
// otherwise it may have run out, and the caller renews it first.
func (j *Journal) Resume(ctx context.Context, s *Space, req Request, offline bool) (grant, entry *Grant, err error) {
	records, err := j.Space.Records(ctx)
	if err != nil {
		return nil, nil, err
	}
	terms, allowed := req.Terms, req.Allowed
	usable := func(r *record) bool {
		return r != nil && r.Backing != nil &&
			(!offline || s.Layout.TickOf(r.Backing.Mark) > s.Layout.TickAt(terms.Clock.Read().Now+int64(terms.MaxLead)))
	}
	var entries []int64
	for w, r := range records {
		if allowed.Has(w) && usable(r) {
			entries = append(entries, w)
		}
	}
	if !offline && allowed.Len() > 1 { // the store has others, so wait no longer than after a crash
		req.patience = terms.MaxLead + journalHorizon + s.Layout.Tick
	}
	req.Allowed, req.Reserve = workers.Of(entries...), min(req.Reserve, journalHorizon)
	entry, err = j.Space.acquire(ctx, req, records, func(entry *Grant, r *record) bool {
		if !usable(r) {
			return false
		}
		_, upper := allowed.Halves()
		g := s.newGrant(terms, entry.Worker, nil, firstHorizon(entry.Worker, upper))
		g.name, g.Start, g.highest, g.journaled = r.Backing.Grant, r.Backing.Start, r.Backing.Mark, true
		g.mark.Store(r.Backing.Mark)
		g.seen = []byte("unknown") // matches nothing, so the first renewal looks at the record
		entry.backing = g
		return true
	})
	if err != nil {
		return nil, nil, err
	}
	return entry.backing, entry, nil
}

// Enter writes a fresh grant into the journal and returns the entry's own.
func (j *Journal) Enter(ctx context.Context, g *Grant) (*Grant, error) {
	g.journaled = true
	terms := g.terms
	terms.Reserve = min(terms.Reserve, journalHorizon)
	key := j.Space.workerKey(g.Worker)
	for {
		data, err := j.Space.client.load(ctx, key)
		if err != nil {
			return nil, err
		}
		r, err := j.Space.parseRecord(key, data)
		if err != nil {
			return nil, err
		}
		entry := j.Space.newGrant(terms, g.Worker, r, journalHorizon)
		entry.backing = g
		if err := entry.claim(ctx); !errors.Is(err, ErrTaken) {
			return entry, err
		}
	}
}
