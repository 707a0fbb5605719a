package crew

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/table"
)

const (
	missBurst    = 32
	missInterval = 100 * time.Millisecond
	// ListInterval is the least time between two lists of the tags.
	ListInterval = time.Second

	theList = "" // the name of the query that reads the list, which is no tag's
)

// ErrNoAnswer ends a caller's wait for the store.
var ErrNoAnswer = errors.New("no answer yet")

// errAskTheList means that only a new list of the tags can admit a look-up.
var errAskTheList = errors.New("the list of tags is out of date")

// A Directory looks up tags, and keeps that from flooding the store. A look-up goes to
// the store while a small allowance of misses lasts; after that, only if the latest
// list has the name. While the store fails, look-ups are paced as fetches are.
type Directory struct {
	crew        *Crew
	table       table.Table
	callContext func() (context.Context, context.CancelFunc)

	mu sync.Mutex // taken before the crew's
	// Under mu:
	queries     map[string]*query
	missesUntil time.Time // each miss moves it on by missInterval
	outage      outage
	failed      map[string]error // of up to OutageFrom names, since the store last answered
	names       map[string]bool  // nil until the first list
	listErr     error
	freshUntil  time.Time
	created     []string // while the list is being read, so it may lack them
}

// A query is a read that is queued or under way, shared by all who want it.
type query struct {
	name    string
	job     *Job
	callers int // under the directory's mu

	done chan struct{} // closed once the rest is set
	tag  table.Tag
	err  error
}

// NewDirectory returns a directory of t, whose calls are jobs of c under callContext.
func NewDirectory(c *Crew, t table.Table, callContext func() (context.Context, context.CancelFunc)) *Directory {
	return &Directory{crew: c, table: t, callContext: callContext, queries: map[string]*query{}, failed: map[string]error{}}
}

// LookUp returns a tag, or ErrNoAnswer after maxWait.
func (d *Directory) LookUp(ctx context.Context, name string, maxWait time.Duration) (table.Tag, error) {
	if err := cmp.Or(table.CheckName(name), ctx.Err()); err != nil {
		return table.Tag{}, err
	}
	deadline := time.Now().Add(maxWait)
	for listed := false; ; {
		q, err := d.join(name, listed)
		if err != nil {
			return table.Tag{}, err
		}
		switch err := d.crew.await(ctx, q.done, time.Until(deadline), ErrNoAnswer); {
		case err != nil:
			d.leave(q)
			return table.Tag{}, err
		case q.name == theList:
			listed = true
		case !errors.Is(q.err, errAskTheList):
			return q.tag, q.err
		}
	}
}

// Created notes a tag that this process has created.
func (d *Directory) Created(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.names != nil {
		d.names[name] = true
	}
	if d.queries[theList] != nil {
		d.created = append(d.created, name)
	}
}

// Missed counts a read of the caller's own that found nothing.
func (d *Directory) Missed() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.answeredLocked(table.ErrUnknownTag)
}

// Flooded reports whether the allowance of misses is used up.
func (d *Directory) Flooded() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.floodedLocked()
}

func (d *Directory) floodedLocked() bool { return time.Until(d.missesUntil) >= missBurst*missInterval }

// admitLocked returns the backoff of a name, and the error if it may not go to the store now.
func (d *Directory) admitLocked(name string) (*backoff, error) {
	b := &d.outage.first
	if d.failed[name] != nil {
		b = &d.outage.again
	}
	switch {
	case b.left() > 0:
		return b, cmp.Or(d.failed[name], d.outage.cause)
	case d.floodedLocked() && !d.names[name]:
		return b, errAskTheList
	}
	return b, nil
}

// join returns the answer, or else the query to wait for: the name's or the list's.
// A caller that has waited for one list starts no other.
func (d *Directory) join(name string, listed bool) (*query, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	read := d.loadLocked
	switch _, err := d.admitLocked(name); {
	case d.crew.isClosed():
		return nil, firn.ErrClosed
	case err == nil, d.queries[name] != nil:
	case !errors.Is(err, errAskTheList):
		return nil, err
	case d.queries[theList] != nil, !listed && !time.Now().Before(d.freshUntil):
		name, read = theList, d.listLocked
	default:
		return nil, cmp.Or(d.listErr, table.UnknownTag(name))
	}
	if d.queries[name] == nil {
		q := &query{name: name, done: make(chan struct{})}
		d.queries[name] = q
		q.job = d.crew.Add(asking, func() {
			ctx, cancel := d.callContext()
			defer cancel()
			d.mu.Lock()
			defer d.mu.Unlock()
			read(ctx, q)
			delete(d.queries, q.name)
			close(q.done)
		})
	}
	d.queries[name].callers++
	return d.queries[name], nil
}

// leave drops a queued look-up that nobody waits for any more. A list serves later callers.
func (d *Directory) leave(q *query) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if q.callers--; q.callers == 0 && q.name != theList && d.crew.remove(q.job) {
		delete(d.queries, q.name)
	}
}

// loadLocked answers q. It frees mu while it calls the store.
func (d *Directory) loadLocked(ctx context.Context, q *query) {
	// The look-ups ahead of this one may have failed, or used up the misses.
	b, err := d.admitLocked(q.name)
	if q.err = err; err != nil {
		return
	}
	b.begin()
	d.mu.Unlock()
	r, err := d.table.Load(ctx, table.RowID{Tag: q.name})
	d.mu.Lock()
	switch {
	case err != nil:
		q.err = table.StoreError(err)
	case r == nil:
		q.err = table.UnknownTag(q.name)
	default:
		q.tag = r.Tag
	}
	if !errors.Is(q.err, firn.ErrStoreUnavailable) {
		d.answeredLocked(q.err)
		return
	}
	d.outage.note(b, q.err)
	if d.failed[q.name] != nil || len(d.failed) < OutageFrom {
		d.failed[q.name] = q.err
	}
}

// answeredLocked ends an outage. An answer that is an error is a miss.
func (d *Directory) answeredLocked(err error) {
	d.outage = outage{}
	clear(d.failed)
	if err != nil {
		ahead := min(max(time.Until(d.missesUntil), 0), missBurst*missInterval)
		d.missesUntil = time.Now().Add(ahead + missInterval)
	}
}

// listLocked reads the names anew. It frees mu while it calls the store.
func (d *Directory) listLocked(ctx context.Context, _ *query) {
	d.mu.Unlock()
	began := time.Now()
	tags, err := d.table.List(ctx)
	names := make(map[string]bool, len(tags))
	for _, tag := range tags {
		names[tag.Name] = true
	}
	d.mu.Lock()
	for _, name := range d.created {
		names[name] = true
	}
	d.created = nil
	if err != nil && !errors.Is(err, kv.ErrUnusable) {
		d.listErr, d.freshUntil = table.StoreError(err), time.Now().Add(longestPause)
	} else {
		d.names, d.listErr, d.freshUntil = names, nil, time.Now().Add(max(ListInterval, 4*time.Since(began)))
	}
}
