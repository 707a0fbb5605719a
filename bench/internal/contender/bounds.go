package contender

import (
	"sync/atomic"

	"github.com/firn-id/firn"
	"golang.org/x/sys/cpu"
)

func openIncrement(Layout, firn.Config) (*Instance, error) {
	var callers atomic.Uint64
	return &Instance{Caller: func() Caller { return &counter{n: callers.Add(1) << 48} }}, nil
}

type counter struct {
	n uint64
	_ cpu.CacheLinePad
}

func (c *counter) Take(n int) (last Key, sum uint64, err error) {
	for range n {
		c.n++
		sum += c.n
	}
	return Key{Lo: c.n}, sum, nil
}

func openSwap(Layout, firn.Config) (*Instance, error) {
	return &Instance{Caller: shared(new(swapped))}, nil
}

type swapped struct {
	_ cpu.CacheLinePad
	n atomic.Uint64
	_ cpu.CacheLinePad
}

func (s *swapped) Take(n int) (last Key, sum uint64, err error) {
	for n > 0 {
		if old := s.n.Load(); s.n.CompareAndSwap(old, old+1) {
			last.Lo, sum, n = old+1, sum+old, n-1
		}
	}
	return last, sum, nil
}

func openNoop(Layout, firn.Config) (*Instance, error) {
	return &Instance{Caller: shared(noop{})}, nil
}

type noop struct{}

func (noop) Take(int) (last Key, sum uint64, err error) { return Key{}, 0, nil }
