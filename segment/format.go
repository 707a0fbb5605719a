package segment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/crew"
	"github.com/firn-id/firn/segment/internal/pattern"
	"github.com/firn-id/firn/segment/internal/table"
)

// SetFormat stores the format of a tag's dated numbers, for [Set.Dated].
//
// In a pattern such as "SO-{yyyyMMdd}{6}", braces hold the parts of the date (yyyy or
// yy, MM, dd) and the counter's width, 1 to 18. The rest is literal: up to 64 bytes of
// printable text. The counter starts again with the finest part, and the coarser ones
// must be there too. The zone is an IANA name such as "Asia/Shanghai"; empty means UTC.
//
// A format is set once. It can be set again with another width, and the greater one
// stays; running processes take it up when theirs is nearly used up. Any other change is
// [ErrInvalid], and so is a first format that could repeat numbers of the periods that the
// tag has already.
//
// On a [firn.StoreClaimer] it waits, as long as ctx allows, for a replica or for the
// end of a failover's grace. It does not work on Leaf's table.
func (s *Set) SetFormat(ctx context.Context, name, pattern, zone string) error {
	store, err := s.datedTable()
	if err != nil {
		return err
	}
	f, err := table.NewFormat(name, pattern, cmp.Or(zone, "UTC"))
	if err != nil {
		return err
	}
	for tries := 0; ; tries++ {
		set, err := s.trySetFormat(ctx, store, f)
		pause := kv.AfterRace
		switch {
		case kv.IsNotYet(err):
			pause = kv.AfterFailure
		case set || err != nil:
			return err
		}
		if stop := kv.Sleep(ctx, kv.Backoff(tries, pause)); stop != nil {
			return cmp.Or(err, stop)
		}
	}
}

// trySetFormat writes even a format that is there, since its claim may be unconfirmed.
func (s *Set) trySetFormat(ctx context.Context, store table.Store, f *table.Format) (bool, error) {
	_, old, err := s.lookUpFormat(ctx, store, f.Tag)
	switch {
	case err != nil:
		return false, err
	case old == nil:
		if err := s.checkFirstFormat(ctx, f); err != nil {
			return false, err
		}
	case old.Zone == f.Zone && old.Parsed.Covers(f.Parsed): // as a program does at each start
		f.Pattern, f.Parsed = old.Pattern, old.Parsed
	case old.Zone != f.Zone || !f.Parsed.Covers(old.Parsed):
		return false, errSetAlready(old)
	}
	set, err := crew.InTurn(ctx, s.crew, func() (bool, error) { return store.ClaimFormat(ctx, old, *f) })
	if set, err = s.await(ctx, set, err); err != nil {
		return false, table.StoreError(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.datedTagLocked(f.Tag).noFormat = time.Time{}
	return set, nil
}

func errSetAlready(f *table.Format) error {
	return table.Invalidf("tag %q has the format %v, which running processes keep, and another could repeat its numbers: "+
		"only the width can grow; for anything else create a new tag, with other literal text", f.Tag, f)
}

// formatNote starts the description in the record of a period.
const formatNote = "in the format "

// withFormatNote returns tag as a new period's record has it.
func withFormatNote(tag table.Tag, f *table.Format) table.Tag {
	tag.Description = formatNote + f.Pattern
	return tag
}

// checkFirstFormat holds a tag's first format against the periods that it has already,
// as when the store has lost its format. Days that name none were numbered as some
// literal text, yyyyMMdd and the counter.
func (s *Set) checkFirstFormat(ctx context.Context, f *table.Format) error {
	rows, err := s.periodRows(ctx, f.Tag)
	if err != nil {
		return err
	}
	var named bool
	for _, r := range rows {
		text, noted := strings.CutPrefix(r.Description, formatNote)
		if former, err := pattern.Parse(text); noted && err == nil {
			if named = true; !f.Parsed.Covers(former) {
				return table.Invalidf("tag %q has numbers in the format %q, and another could repeat them: set that one again, or create a new tag with other literal text", f.Tag, text)
			}
		}
	}
	for id := range rows {
		if !named && (pattern.UnitOf(id.Day) != pattern.ByDay || !f.Parsed.EndsInDayAndCounter()) {
			return table.Invalidf("tag %q has numbers of %s in a format that is not stored, and %q could repeat them: "+
				"for days use their prefix, {yyyyMMdd} and the width, or else create a new tag with other literal text", f.Tag, id.Day, f.Pattern)
		}
	}
	return nil
}

// A noFormatError names a tag that has no format.
type noFormatError string

func (e noFormatError) Error() string {
	return fmt.Sprintf("firn: tag %q has no format for dated numbers: set one with 'firn tags format'", string(e))
}

func (noFormatError) Unwrap() error { return ErrUnknownTag }

// datedTable returns the table of formats and periods.
func (s *Set) datedTable() (table.Store, error) {
	store, ok := s.table.(table.Store)
	if !ok {
		return store, table.Invalidf("dated numbers need a Store: Leaf's table has no room for their formats and periods")
	}
	return store, nil
}

// lookUpFormat returns a tag and its format, which is nil if it has none. It waits up
// to MaxWait for each.
func (s *Set) lookUpFormat(ctx context.Context, store table.Store, name string) (table.Tag, *table.Format, error) {
	tag, err := s.lookUp(ctx, name)
	if err != nil {
		return table.Tag{}, nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, s.cfg.MaxWait)
	defer cancel()
	f, err := crew.InTurn(waiting, s.crew, func() (*table.Format, error) { return store.LoadFormat(waiting, name) })
	if err != nil && !errors.Is(err, firn.ErrClosed) {
		err = cmp.Or(ctx.Err(), table.StoreError(err))
	}
	return tag, f, err
}
