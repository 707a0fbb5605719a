package segment

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"regexp"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/pattern"
)

// A storeTable keeps counters in a firn.Store, under these keys:
//
//	NAMESPACE/tags/name/TAG
//	NAMESPACE/tags/day/TAG/YYYYMMDD
//	NAMESPACE/tags/month/TAG/YYYYMM
//	NAMESPACE/tags/year/TAG/YYYY
//	NAMESPACE/tags/format/TAG
//
// A tag that does not fit a key is written there as '_' and its SHA-256.
type storeTable struct {
	store     *kv.Client
	namespace string
	clock     func() time.Time
}

var format = kv.Format{Version: 1, Remedy: `repair it, with "next" above every number in use`}

type record struct {
	Version     int       `json:"version"`
	Tag         string    `json:"tag"`
	Day         string    `json:"day,omitempty"`
	Next        int64     `json:"next"`
	Step        int64     `json:"step"`
	Offset      int64     `json:"offset"`
	Increment   int64     `json:"increment"`
	Description string    `json:"description,omitempty"`
	Written     time.Time `json:"written"`
	Token       string    `json:"token"`             // fresh in every write, so that no value comes twice
	History     *history  `json:"history,omitempty"` // older versions of firn drop it
}

var plainTag = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

func (t storeTable) prefix() string    { return t.namespace + "/tags/" }
func (t storeTable) tagPrefix() string { return t.prefix() + "name/" }

// keyPart returns what stands for a tag in a key.
func keyPart(name string) string {
	if plainTag.MatchString(name) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return "_" + hex.EncodeToString(sum[:])
}

func (t storeTable) key(id rowID) string {
	if id.day != "" {
		return t.periodPrefix(pattern.UnitOf(id.day)) + keyPart(id.tag) + "/" + id.day
	}
	return t.tagPrefix() + keyPart(id.tag)
}

func (t storeTable) load(ctx context.Context, id rowID) (*row, error) {
	key := t.key(id)
	value, err := t.store.Load(ctx, key)
	if err != nil || value == nil {
		return nil, err
	}
	return t.decode(key, value)
}

func (t storeTable) list(ctx context.Context) ([]Tag, error) {
	values, err := t.store.List(ctx, t.tagPrefix())
	if err != nil {
		return nil, err
	}
	tags := make([]Tag, 0, len(values))
	for key, value := range values {
		r, decodeErr := t.decode(key, value)
		if decodeErr != nil {
			err = decodeErr
			continue
		}
		tags = append(tags, r.Tag)
	}
	return tags, err
}

func (t storeTable) swap(ctx context.Context, id rowID, old *row, to change) (*row, error) {
	tag := to.Tag
	tag.Written = t.clock().UTC().Truncate(time.Millisecond)
	value, err := json.Marshal(record{
		Version: format.Version, Tag: id.tag, Day: id.day,
		Next: tag.Next, Step: tag.Step, Offset: tag.Offset, Increment: tag.Increment,
		Description: tag.Description, Written: tag.Written, Token: rand.Text(), History: &to.history,
	})
	if err != nil {
		return nil, err
	}
	var oldValue []byte
	if old != nil {
		oldValue = []byte(old.version)
	}
	var ok bool
	if to.claim {
		ok, err = t.store.Claim(ctx, t.key(id), oldValue, value, 0)
	} else {
		ok, err = t.store.Swap(ctx, t.key(id), oldValue, value)
	}
	if !ok {
		return nil, err
	}
	return &row{tag, to.history, string(value)}, nil
}

func (t storeTable) decode(key string, value []byte) (*row, error) {
	var r record
	err := json.Unmarshal(value, &r) // reads the version even if another field has changed its type
	tag := Tag{
		Name: r.Tag, Next: r.Next, Step: r.Step, Offset: r.Offset, Increment: r.Increment,
		Description: r.Description, Written: r.Written,
	}
	if err != nil || tag.check() != nil || t.key(rowID{r.Tag, r.Day}) != key {
		err = fmt.Errorf("it reads %.200q", value)
	}
	if err := t.store.Check(format, key, r.Version, err); err != nil {
		return nil, err
	}
	if r.History == nil {
		return &row{tag, unknownHistory(tag), string(value)}, nil
	}
	return &row{tag, *r.History, string(value)}, nil
}
