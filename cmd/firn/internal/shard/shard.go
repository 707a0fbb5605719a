// Package shard issues the IDs of a key's shard, the same way for the command
// line and the server.
package shard

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/layout"
)

// A Key chooses a shard of a layout.
type Key struct {
	layout firn.Layout
	value  uint64
}

// Parser returns a function that reads a key as a user types it. That fails for a
// layout without shards, so that no ID is used up to find it out.
func Parser(l firn.Layout) func(text string) (Key, error) {
	unsharded := layout.Of(l).CheckCaller()
	return func(text string) (Key, error) {
		value, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
		if err != nil {
			return Key{}, fmt.Errorf("firn: shard key %.40q: give a decimal number from 0 to %d; hash any other key to one first",
				text, uint64(math.MaxUint64))
		}
		return Key{l, value}, unsharded
	}
}

// Needed reports whether a layout has shards. Its IDs then need a key, or all
// would land in shard 0.
func Needed(l firn.Layout) bool { return layout.Of(l).Caller.Bits > 0 }

// Next is gen.Next for an ID in the key's shard.
func (k Key) Next(gen firn.Generator) (firn.ID, error) {
	id, err := gen.Next()
	if err != nil {
		return 0, err
	}
	return k.layout.WithShard(id, k.value)
}

// Fill is gen.Fill for IDs in the key's shard.
func (k Key) Fill(gen firn.Generator, ids []firn.ID) error {
	err := gen.Fill(ids)
	for i := 0; i < len(ids) && err == nil; i++ {
		ids[i], err = k.layout.WithShard(ids[i], k.value)
	}
	return err
}
