package segment

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/pattern"
)

var formatRecord = kv.Format{Version: 1, Remedy: "repair it, or remove it and set the same pattern and zone with 'firn tags format'"}

// A storedFormat is the record of a tag's format. It has a key of its own, since an
// older firn drops the fields that it does not know from a tag's record.
type storedFormat struct {
	Version int       `json:"version"`
	Tag     string    `json:"tag"`
	Pattern string    `json:"pattern"`
	Zone    string    `json:"zone"`
	Written time.Time `json:"written"`
	Token   string    `json:"token"`

	pattern pattern.Pattern
	value   []byte // as it was read
}

// newFormat checks a tag's pattern and zone.
func newFormat(name, text, zone string) (*storedFormat, error) {
	p, err := pattern.Parse(text)
	if err != nil {
		return nil, invalidf("pattern %.140q: %v", text, err)
	}
	if _, err := pattern.LoadZone(zone); err != nil {
		return nil, invalidf("%v", err)
	}
	return &storedFormat{Version: formatRecord.Version, Tag: name, Pattern: text, Zone: zone, pattern: p}, nil
}

func (f *storedFormat) String() string { return fmt.Sprintf("%q in %s", f.Pattern, f.Zone) }

// SetFormat stores the format of a tag's dated numbers, for [Set.Dated].
//
// In a pattern such as "SO-{yyyyMMdd}{6}", braces hold the parts of the date (yyyy or
// yy, MM, dd) and the counter's width, 1 to 18. The rest is literal: up to 64 bytes of
// printable text. The counter starts again with the finest part, and the coarser ones
// must be there too. The zone is an IANA name such as "Asia/Shanghai"; empty means UTC.
//
// A format is set once. It can be set again with another width, and the greater one
// stays; running processes take it up when theirs is used up. Any other change is
// [ErrInvalid], and so is a format that could repeat the numbers of the tag's [Daily].
//
// On a [firn.StoreClaimer] it waits, as long as ctx allows, for a replica or for the
// end of a failover's grace. It does not work on Leaf's table.
func (s *Set) SetFormat(ctx context.Context, name, pattern, zone string) error {
	table, err := s.datedTable()
	if err != nil {
		return err
	}
	f, err := newFormat(name, pattern, cmp.Or(zone, "UTC"))
	if err != nil {
		return err
	}
	for tries := 0; ; tries++ {
		set, err := s.trySetFormat(ctx, table, f)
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
func (s *Set) trySetFormat(ctx context.Context, table storeTable, f *storedFormat) (bool, error) {
	_, old, err := s.lookUpFormat(ctx, table, f.Tag)
	var oldValue []byte
	switch {
	case err != nil:
		return false, err
	case old == nil:
		if err := s.checkFirstFormat(ctx, f); err != nil {
			return false, err
		}
	case old.Zone == f.Zone && old.pattern.Covers(f.pattern): // as a program does at each start
		f.Pattern, f.pattern, oldValue = old.Pattern, old.pattern, old.value
	case old.Zone != f.Zone || !f.pattern.Covers(old.pattern):
		return false, old.errSetAlready()
	default:
		oldValue = old.value
	}
	f.Written, f.Token = s.cfg.Clock().UTC().Truncate(time.Millisecond), rand.Text()
	value, err := json.Marshal(f)
	if err != nil {
		return false, err
	}
	set, err := inTurn(ctx, s, func() (bool, error) { return table.store.Claim(ctx, table.formatKey(f.Tag), oldValue, value, 0) })
	if err != nil {
		return false, storeError(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.datedTagLocked(f.Tag).noFormat = time.Time{}
	return set, nil
}

func (f *storedFormat) errSetAlready() error {
	return invalidf("tag %q has the format %v, which running processes keep, and another could repeat its numbers: "+
		"only the width can grow; for anything else create a new tag, with other literal text", f.Tag, f)
}

// formatNote starts the description in the record of a period that a format has made.
// Unlike a new field, a description outlives the writes of an older firn.
const formatNote = "in the format "

// describe returns tag as a new period's record has it. f is nil, or a Daily's, if the
// tag has no format.
func (f *storedFormat) describe(tag Tag) Tag {
	if f != nil && f.Pattern != "" {
		tag.Description = formatNote + f.Pattern
	}
	return tag
}

// checkFirstFormat holds a tag's first format against the periods that it has already.
// They are a Daily's, or those of a format that the store has lost or has just been given.
func (s *Set) checkFirstFormat(ctx context.Context, f *storedFormat) error {
	rows, err := s.periodRows(ctx, f.Tag)
	if err != nil {
		return err
	}
	var used string // the latest period
	var lost bool
	for id, r := range rows {
		used = max(used, id.day)
		text, noted := strings.CutPrefix(r.Description, formatNote)
		if former, err := pattern.Parse(text); noted && err == nil {
			if lost = true; !f.pattern.Covers(former) {
				return invalidf("tag %q has numbers in the format %q, and another could repeat them: set that one again, or create a new tag with other literal text", f.Tag, text)
			}
		}
	}
	switch {
	case lost || used == "":
	case pattern.UnitOf(used) != f.pattern.Unit():
		return invalidf("tag %q has numbers by the %v (%s), and those by the %v could repeat them: use a pattern by the %[2]v, or a new tag with other literal text",
			f.Tag, pattern.UnitOf(used), used, f.pattern.Unit())
	case f.pattern.MimicsDaily():
		return invalidf("tag %q has numbers from Daily (%s), and %q could repeat one of another day: end it with {yyyyMMdd} and the width, or use a new tag with other literal text",
			f.Tag, used, f.Pattern)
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
func (s *Set) datedTable() (storeTable, error) {
	table, ok := s.table.(storeTable)
	if !ok {
		return table, invalidf("dated numbers need a Store: Leaf's table has no room for their formats and periods")
	}
	return table, nil
}

// lookUpFormat returns a tag and its format, which is nil if it has none. It waits up
// to MaxWait for each.
func (s *Set) lookUpFormat(ctx context.Context, table storeTable, name string) (Tag, *storedFormat, error) {
	tag, err := s.lookUp(ctx, name)
	if err != nil {
		return Tag{}, nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, s.cfg.MaxWait)
	defer cancel()
	f, err := inTurn(waiting, s, func() (*storedFormat, error) { return table.loadFormat(waiting, name) })
	if err != nil && !errors.Is(err, firn.ErrClosed) {
		err = cmp.Or(ctx.Err(), storeError(err))
	}
	return tag, f, err
}

func (t storeTable) formatKey(name string) string {
	return t.namespace + "/tags/format/" + keyPart(name)
}

func (t storeTable) loadFormat(ctx context.Context, name string) (*storedFormat, error) {
	key := t.formatKey(name)
	value, err := t.store.Load(ctx, key)
	if err != nil || value == nil {
		return nil, err
	}
	f := &storedFormat{value: value}
	if err = json.Unmarshal(value, f); err == nil {
		f.pattern, err = pattern.Parse(f.Pattern)
	}
	if err != nil || f.Tag != name || !pattern.IsZone(f.Zone) {
		err = fmt.Errorf("it reads %.200q", value)
	}
	if err := t.store.Check(formatRecord, key, f.Version, err); err != nil {
		return nil, err
	}
	return f, nil
}
