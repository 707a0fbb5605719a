// Package firn is the vocabulary of a family of generators that hand out
// unique, time-ordered 64-bit IDs which are reserved in a store before they are issued.
//
//	store, err := filestore.Open("/var/lib/orders/firn")
//	...
//	gen, err := cachedgen.New(ctx, firn.Config{Store: store})
//	...
//	defer gen.Close()
//	id, err := gen.Next() // 1541815603606036480
//
// Package cachedgen holds the fastest generator, and package atomicnode the
// one whose IDs ascend strictly across goroutines. Both take a [Config].
//
// A generator reserves IDs in a [Store] before it issues them, so IDs are
// unique among the generators that share a store and a namespace, and only
// among those. docs/guarantees.md has the two assumptions on which that rests.
//
// A [Layout] says how an [ID] packs its time, worker and sequence.
//
// This package starts no goroutine.
package firn
