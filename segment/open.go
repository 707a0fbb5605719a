package segment

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/firn-id/firn/segment/internal/crew"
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

// lookUp reads a tag from the store, waiting up to MaxWait.
func (s *Set) lookUp(ctx context.Context, name string) (table.Tag, error) {
	tag, err := s.directory.LookUp(ctx, name, s.cfg.MaxWait)
	if errors.Is(err, crew.ErrNoAnswer) {
		err = s.errNoAnswer(name, nil)
	}
	return tag, err
}
