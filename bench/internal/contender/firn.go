package contender

import (
	"context"
	"log/slog"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store/memstore"
)

// configure completes tuning with the layout and an empty store, so that no
// generator inherits time that another has borrowed.
func configure(l Layout, tuning firn.Config) (_ firn.Config, err error) {
	tuning.Store = memstore.New()
	tuning.Logger = slog.New(slog.DiscardHandler)
	tuning.Layout, err = firn.ParseLayout(l.String())
	return tuning, err
}

func openNode(l Layout, tuning firn.Config) (*Instance, error) {
	config, err := configure(l, tuning)
	if err != nil {
		return nil, err
	}
	g, err := atomicnode.New(context.Background(), config)
	if err != nil {
		return nil, err
	}
	in := snowflake(shared(nodeCaller{g}))
	in.Workers = func() int { return len(g.Stats().Workers) }
	in.Close = g.Close
	return in, nil
}

func openCached(as func(*cachedgen.Generator) Caller, changes ...func(*firn.Config)) func(Layout, firn.Config) (*Instance, error) {
	return func(l Layout, tuning firn.Config) (*Instance, error) {
		config, err := configure(l, tuning)
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			change(&config)
		}
		g, err := cachedgen.New(context.Background(), config)
		if err != nil {
			return nil, err
		}
		in := snowflake(func() Caller { return as(g) })
		in.Workers = func() int { return len(g.Stats().Workers) }
		in.Close = g.Close
		return in, nil
	}
}

func noRing(c *firn.Config)      { c.RingSize = -1 }
func manyWorkers(c *firn.Config) { c.MaxWorkers = 128 }

func asNext(g *cachedgen.Generator) Caller  { return cachedCaller{g} }
func asLocal(g *cachedgen.Generator) Caller { return localCaller{g.Local()} }
func asFill(g *cachedgen.Generator) Caller  { return &fillCaller{g: g} }

type nodeCaller struct{ g *atomicnode.Node }

func (c nodeCaller) Take(n int) (last Key, sum uint64, _ error) {
	for range n {
		id, err := c.g.Next()
		if err != nil {
			return Key{}, 0, err
		}
		last.Lo = uint64(id)
		sum += last.Lo
	}
	return last, sum, nil
}

type cachedCaller struct{ g *cachedgen.Generator }

func (c cachedCaller) Take(n int) (last Key, sum uint64, _ error) {
	for range n {
		id, err := c.g.Next()
		if err != nil {
			return Key{}, 0, err
		}
		last.Lo = uint64(id)
		sum += last.Lo
	}
	return last, sum, nil
}

type localCaller struct{ g *cachedgen.Local }

func (c localCaller) Take(n int) (last Key, sum uint64, _ error) {
	for range n {
		id, err := c.g.Next()
		if err != nil {
			return Key{}, 0, err
		}
		last.Lo = uint64(id)
		sum += last.Lo
	}
	return last, sum, nil
}

// A fillCaller serves from a slice that it refills. Fill's stores cannot be
// dropped, so the sum takes one ID from each slice: to add up all of them
// would cost as much as to make them.
type fillCaller struct {
	g    *cachedgen.Generator
	left int // IDs at the end of ids that are not yet taken
	ids  [1024]firn.ID
}

func (c *fillCaller) Take(n int) (last Key, sum uint64, _ error) {
	for n > 0 {
		if c.left == 0 {
			if err := c.g.Fill(c.ids[:]); err != nil {
				return Key{}, 0, err
			}
			c.left = len(c.ids)
		}
		taken := min(n, c.left)
		n -= taken
		c.left -= taken
		last.Lo = uint64(c.ids[len(c.ids)-c.left-1])
		sum += last.Lo
	}
	return last, sum, nil
}
