package contender

import (
	_ "unsafe" // for go:linkname

	"github.com/firn-id/firn"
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
