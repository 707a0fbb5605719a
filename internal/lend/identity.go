package lend

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
)

// An identity is the record under names.IdentityKey.
type identity struct {
	Version int    `json:"v"`
	ID      string `json:"id"`

	read time.Time
}

var identityFormat = kv.Format{Version: 1, Remedy: "delete that record, and restart the lenders and their borrowers"}

// Identify returns the store's random name, and gives it one if it has none. It looks again
// as often as a watch does, since a failover can lose the record, which is then put back,
// and since the store's address can come to lead to another.
func (l *Lender) Identify(ctx context.Context) (string, error) {
	known := l.identity.Load()
	if known != nil && time.Since(known.read) < kv.WatchEvery {
		return known.ID, nil
	}
	found := identity{read: time.Now()}
	value, err := l.store.Load(ctx, names.IdentityKey)
	if value == nil && err == nil {
		value, err = l.writeIdentity(ctx, known)
	}
	if err != nil {
		return "", err
	}
	damage := json.Unmarshal(value, &found)
	if damage == nil && (found.ID == "" || len(found.ID) > 64) {
		damage = errors.New("its id is not 1 to 64 bytes")
	}
	if err := l.client.Check(identityFormat, names.IdentityKey, found.Version, damage); err != nil {
		return "", err
	}
	l.identity.Store(&found)
	return found.ID, nil
}

// writeIdentity returns the record that the store has afterwards. A new one is a claim, so
// that after a failover those who know the old one come first.
func (l *Lender) writeIdentity(ctx context.Context, known *identity) ([]byte, error) {
	if known == nil {
		known, ctx = &identity{Version: identityFormat.Version, ID: rand.Text()}, l.client.Claiming(ctx, kv.Claim{Starts: true})
	}
	record, _ := json.Marshal(known) // which cannot fail
	_, swapErr := l.store.CompareAndSwap(ctx, names.IdentityKey, nil, record)
	value, err := l.store.Load(ctx, names.IdentityKey)
	if value == nil {
		err = cmp.Or(swapErr, err, errors.New("the store does not keep "+names.IdentityKey))
	}
	return value, err
}
