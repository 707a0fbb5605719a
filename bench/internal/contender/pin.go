package contender

import (
	_ "unsafe" // for go:linkname

	"github.com/firn-id/firn"
	"golang.org/x/sys/cpu"
)

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

func openPinned(l Layout, tuning firn.Config) (*Instance, error) {
	in, err := openIncrement(l, tuning)
	if err != nil {
		return nil, err
	}
	plain := in.Caller
	in.Caller = func() Caller { return pinned{plain().(*counter)} }
	return in, nil
}

type pinned struct{ *counter }

func (c pinned) Take(n int) (last Key, sum uint64, err error) {
	for range n {
		procPin()
		c.n++
		procUnpin()
		sum += c.n
	}
	return Key{Lo: c.n}, sum, nil
}

func openPerP(Layout, firn.Config) (*Instance, error) {
	return &Instance{Caller: shared(new(perP))}, nil
}

// perP has a counter for each P. The store to one has to wait for the P's number.
type perP [1024]struct {
	_ cpu.CacheLinePad
	n uint64
	_ [56]byte
}

func (c *perP) Take(n int) (last Key, sum uint64, err error) {
	for range n {
		own := &c[procPin()&(len(c)-1)]
		own.n++
		last.Lo = own.n
		procUnpin()
		sum += last.Lo
	}
	return last, sum, nil
}
