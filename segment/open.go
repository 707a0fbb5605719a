package segment

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/table"
)

// Counter returns the counter of a tag, or [ErrUnknownTag]. The first call for
// a tag asks the store, waiting up to MaxWait; later ones return the same
// counter at the cost of a map look-up.
//
// Names may come from outside. Unknown ones are not remembered, and a flood of
// them is answered from a list of the tags, read at most once a second; only
// then can a tag that another process has just created take that long to show,
// or longer if the list takes over a quarter of a second to read.
func (s *Set) Counter(ctx context.Context, name string) (*Counter, error) {
	if err := s.errIfClosed(); err != nil {
		return nil, err
	}
	id := counterID{table.RowID{Tag: name}, table.EndOfNumbers}
	if c, ok := s.counters.Load(id); ok {
		return c.(*Counter), nil
	}
	tag, err := s.lookUp(ctx, name)
	if err != nil {
		return nil, err
	}
	id.Tag = strings.Clone(name) // which may be part of a whole request
	return s.open(id, tag, time.Time{})
}

// open returns the set's counter for id, starting it if there is none.
func (s *Set) open(id counterID, tag table.Tag, expires time.Time) (*Counter, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.errIfClosed(); err != nil {
		return nil, err
	}
	if c, ok := s.counters.Load(id); ok {
		return c.(*Counter), nil
	}
	c := newCounter(s, id, tag, expires)
	s.counters.Store(id, c)
	if id.Day != "" {
		s.addPeriodLocked(c)
	}
	return c, nil
}

// An opening is a look-up in progress, shared by all who want that tag.
type opening struct {
	job     *job
	callers int // under the set's mu

	done chan struct{} // closed once the rest is set
	tag  table.Tag
	err  error
}

// errAskTheList means that only a new list of the tags can admit a look-up.
var errAskTheList = errors.New("the list of tags is out of date")

func (s *Set) lookUp(ctx context.Context, name string) (table.Tag, error) {
	if err := cmp.Or(table.CheckName(name), ctx.Err()); err != nil {
		return table.Tag{}, err
	}
	deadline := time.Now().Add(s.cfg.MaxWait)
	wait := func(done <-chan struct{}) error {
		select {
		case <-done:
			return nil
		case <-s.closing:
			return firn.ErrClosed
		case <-time.After(time.Until(deadline)):
			return s.errNoAnswer(name, nil)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for listed := false; ; {
		o, listing, err := s.beginLookUp(name, listed)
		if err != nil {
			return table.Tag{}, err
		}
		if o == nil {
			if err := wait(listing); err != nil {
				return table.Tag{}, err
			}
			listed = true
			continue
		}
		if err := wait(o.done); err != nil {
			s.leaveOpening(name, o)
			return table.Tag{}, err
		}
		if !errors.Is(o.err, errAskTheList) {
			return o.tag, o.err
		}
	}
}

// beginLookUp returns one of three: the opening to wait for, a listing to wait
// for before asking again with listed set, or the answer.
func (s *Set) beginLookUp(name string, listed bool) (*opening, <-chan struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.errIfClosed(); err != nil {
		return nil, nil, err
	}
	o, d := s.opening[name], &s.directory
	switch heldUp := d.holdUp(name); {
	case o != nil:
	case heldUp != nil:
		return nil, nil, heldUp
	case d.admits(name):
		o = &opening{done: make(chan struct{})}
		s.opening[name] = o
		o.job = s.crew.add(asking, func() { s.runOpening(name, o) })
	case d.listing != nil, !listed && !time.Now().Before(d.freshUntil):
		return nil, s.listLocked(), nil
	default:
		return nil, nil, cmp.Or(d.err, table.UnknownTag(name))
	}
	o.callers++
	return o, nil, nil
}

// leaveOpening drops a queued look-up that nobody waits for any more.
func (s *Set) leaveOpening(name string, o *opening) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o.callers--; o.callers == 0 && s.crew.remove(o.job) {
		delete(s.opening, name)
	}
}

func (s *Set) runOpening(name string, o *opening) {
	defer close(o.done)
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.opening, name)
	// The look-ups ahead of this one may have failed, or used up the misses.
	d := &s.directory
	if o.err = d.holdUp(name); o.err != nil {
		return
	}
	if !d.admits(name) {
		o.err = errAskTheList
		return
	}
	d.begin(name)

	s.mu.Unlock()
	ctx, cancel := s.callContext()
	r, err := s.table.Load(ctx, table.RowID{Tag: name})
	cancel()
	s.mu.Lock()

	switch {
	case err != nil:
		o.err = table.StoreError(err)
	case r == nil:
		o.err = table.UnknownTag(name)
	default:
		o.tag = r.Tag
	}
	d.note(name, o.err)
}

// listLocked has the directory read anew, and returns a channel that is closed
// when it has been.
func (s *Set) listLocked() <-chan struct{} {
	d := &s.directory
	if d.listing != nil {
		return d.listing
	}
	d.listing, d.created = make(chan struct{}), nil
	s.crew.add(asking, func() {
		ctx, cancel := s.callContext()
		defer cancel()
		began := time.Now()
		tags, err := s.table.List(ctx)
		names := make(map[string]bool, len(tags))
		for _, tag := range tags {
			names[tag.Name] = true
		}

		s.mu.Lock()
		defer s.mu.Unlock()
		for _, name := range d.created {
			names[name] = true
		}
		if err != nil && !errors.Is(err, kv.ErrUnusable) {
			d.err, d.freshUntil = table.StoreError(err), time.Now().Add(longestPause)
		} else {
			d.names, d.err, d.freshUntil = names, nil, time.Now().Add(max(listInterval, 4*time.Since(began)))
		}
		close(d.listing)
		d.listing = nil
	})
	return d.listing
}
