package table

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment/internal/pattern"
)

// A Store keeps counters in a firn.Store, under these keys:
//
//	NAMESPACE/tags/name/TAG
//	NAMESPACE/tags/day/TAG/YYYYMMDD
//	NAMESPACE/tags/month/TAG/YYYYMM
//	NAMESPACE/tags/year/TAG/YYYY
//	NAMESPACE/tags/format/TAG
//
// A tag that does not fit a key is written there as '_' and its SHA-256.
type Store struct {
	store     *kv.Client
	namespace string
	clock     func() time.Time
}

// NewStore returns the table of a namespace. The clock dates its records.
func NewStore(client *kv.Client, namespace string, clock func() time.Time) Store {
	return Store{client, namespace, clock}
}

func (t Store) now() time.Time { return t.clock().UTC().Truncate(time.Millisecond) }

var rowRecord = kv.Format{Version: 1, Remedy: `repair it, with "next" above every number in use`}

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
	Receipts    *Receipts `json:"history,omitempty"` // older versions of firn drop it
}

var plainTag = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)

func (t Store) prefix() string { return t.namespace + "/tags/" }

func (t Store) tagPrefix() string { return t.prefix() + "name/" }

func (t Store) periodPrefix(u pattern.Unit) string {
	return t.prefix() + u.String() + "/"
}

// keyPart returns what stands for a tag in a key.
func keyPart(name string) string {
	if plainTag.MatchString(name) {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return "_" + hex.EncodeToString(sum[:])
}

func (t Store) key(id RowID) string {
	if id.Day != "" {
		return t.periodPrefix(pattern.UnitOf(id.Day)) + keyPart(id.Tag) + "/" + id.Day
	}
	return t.tagPrefix() + keyPart(id.Tag)
}

func (t Store) Load(ctx context.Context, id RowID) (*Row, error) {
	key := t.key(id)
	value, err := t.store.Load(ctx, key)
	if err != nil || value == nil {
		return nil, err
	}
	return t.decode(key, value)
}

func (t Store) List(ctx context.Context) ([]Tag, error) {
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

// ListPeriods returns the periods by the unit u of a tag, or for an empty name those of
// all tags. With kv.ErrUnusable it still returns those that it could read.
func (t Store) ListPeriods(ctx context.Context, u pattern.Unit, name string) (map[RowID]Tag, error) {
	prefix := t.periodPrefix(u)
	if name != "" {
		prefix += keyPart(name) + "/"
	}
	values, err := t.store.List(ctx, prefix)
	if err != nil {
		return nil, err
	}
	rows := make(map[RowID]Tag, len(values))
	for key, value := range values {
		r, decodeErr := t.decode(key, value)
		if decodeErr != nil {
			err = decodeErr
			continue
		}
		rows[RowID{r.Name, key[len(key)-int(u):]}] = r.Tag
	}
	return rows, err
}

func (t Store) Swap(ctx context.Context, id RowID, old *Row, to Change) (*Row, error) {
	tag := to.Tag
	tag.Written = t.now()
	value, err := json.Marshal(record{
		Version: rowRecord.Version, Tag: id.Tag, Day: id.Day,
		Next: tag.Next, Step: tag.Step, Offset: tag.Offset, Increment: tag.Increment,
		Description: tag.Description, Written: tag.Written, Token: rand.Text(), Receipts: &to.Receipts,
	})
	if err != nil {
		return nil, err
	}
	var oldValue []byte
	if old != nil {
		oldValue = []byte(old.Version)
	}
	if to.Claim {
		ctx = t.store.Claiming(ctx, kv.Claim{})
	}
	ok, err := t.store.Swap(ctx, t.key(id), oldValue, value)
	if _, late := errors.AsType[*kv.Unconfirmed](err); !ok && !late {
		return nil, err
	}
	return &Row{tag, to.Receipts, string(value)}, err
}

// decode returns the row in the record under key, or kv.ErrUnusable.
func (t Store) decode(key string, value []byte) (*Row, error) {
	var r record
	err := json.Unmarshal(value, &r) // reads the version even if another field has changed its type
	tag := Tag{
		Name: r.Tag, Next: r.Next, Step: r.Step, Offset: r.Offset, Increment: r.Increment,
		Description: r.Description, Written: r.Written,
	}
	if err != nil || tag.Check() != nil || t.key(RowID{r.Tag, r.Day}) != key {
		err = fmt.Errorf("it reads %.200q", value)
	}
	if err := t.store.Check(rowRecord, key, r.Version, err); err != nil {
		return nil, err
	}
	if r.Receipts == nil {
		return &Row{tag, unknownReceipts(tag), string(value)}, nil
	}
	return &Row{tag, *r.Receipts, string(value)}, nil
}
