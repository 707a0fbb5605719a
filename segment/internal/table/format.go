package table

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/pattern"
)

var formatRecord = kv.Format{Version: 1, Remedy: "repair it, or remove it and set the same pattern and zone with 'firn tags format'"}

// A Format is the record of a tag's format. It has a key of its own, since an
// older firn drops the fields that it does not know from a tag's record.
type Format struct {
	Version int       `json:"version"`
	Tag     string    `json:"tag"`
	Pattern string    `json:"pattern"`
	Zone    string    `json:"zone"`
	Written time.Time `json:"written"`
	Token   string    `json:"token"`

	Parsed pattern.Pattern `json:"-"`
	value  []byte          // as it was read
}

// NewFormat checks a tag's pattern and zone.
func NewFormat(name, text, zone string) (*Format, error) {
	p, err := pattern.Parse(text)
	if err != nil {
		return nil, Invalidf("pattern %.140q: %v", text, err)
	}
	if _, err := pattern.LoadZone(zone); err != nil {
		return nil, Invalidf("%v", err)
	}
	return &Format{Tag: name, Pattern: text, Zone: zone, Parsed: p}, nil
}

func (f *Format) String() string { return fmt.Sprintf("%q in %s", f.Pattern, f.Zone) }

func (t Store) formatKey(name string) string {
	return t.prefix() + "format/" + keyPart(name)
}

// parseFormat returns what it could read even with an error, for the sake of the version.
func parseFormat(value []byte) (f *Format, err error) {
	f = &Format{value: value}
	if err = json.Unmarshal(value, f); err == nil {
		f.Parsed, err = pattern.Parse(f.Pattern)
	}
	return f, err
}

// LoadFormat returns nil if the tag has no format.
func (t Store) LoadFormat(ctx context.Context, name string) (*Format, error) {
	key := t.formatKey(name)
	value, err := t.store.Load(ctx, key)
	if err != nil || value == nil {
		return nil, err
	}
	f, err := parseFormat(value)
	if err != nil || f.Tag != name || !pattern.IsZone(f.Zone) {
		err = fmt.Errorf("it reads %.200q", value)
	}
	if err := t.store.Check(formatRecord, key, f.Version, err); err != nil {
		return nil, err
	}
	return f, nil
}

// ClaimFormat writes f, with a new time and token, in place of old, which is nil if
// there was none. It returns false if the record certainly was not old.
func (t Store) ClaimFormat(ctx context.Context, old *Format, f Format) (bool, error) {
	f.Version, f.Written, f.Token = formatRecord.Version, t.now(), rand.Text()
	value, err := json.Marshal(f)
	if err != nil {
		return false, err
	}
	var oldValue []byte
	if old != nil {
		oldValue = old.value
	}
	return t.store.Swap(t.store.Claiming(ctx, kv.Claim{}), t.formatKey(f.Tag), oldValue, value)
}
