package kv

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/names"
)

// Namespaces returns the sorted names of those that have any record.
func (c *Client) Namespaces(ctx context.Context) ([]string, error) {
	all, err := c.List(ctx, "")
	found := map[string]bool{}
	for key := range all {
		if name, _, ok := strings.Cut(key, "/"); ok {
			found[name] = true
		}
	}
	return slices.Sorted(maps.Keys(found)), err
}

// Admit precedes a write that would create a namespace. It returns the key of a record that
// shows it to exist, or "" if this store creates it on first use, or firn.ErrNoNamespace.
func (c *Client) Admit(ctx context.Context, namespace string) (proof string, err error) {
	records, err := c.List(ctx, namespace+"/")
	for key := range records {
		return key, nil
	}
	if err != nil {
		return "", err
	}
	creates, err := c.Load(ctx, names.AboutKey)
	if err != nil || string(creates) == names.CreatesAny {
		return "", err
	}
	others, err := c.Namespaces(ctx)
	if err != nil || slices.Contains(others, namespace) || len(others) == 0 && string(creates) == names.CreatesFirst {
		return "", err
	}
	return "", Absent(namespace, others)
}

// Absent returns the error for a namespace that does not exist.
func Absent(namespace string, others []string) error {
	var beside string
	if len(others) > 0 {
		beside = fmt.Sprintf(", beside %.200s", strings.Join(others, ", "))
	}
	return fmt.Errorf("%w: %s%s; check the store and the name, or create it with 'firn init'", firn.ErrNoNamespace, namespace, beside)
}
