package contender

import (
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/ladder"
)

// snowflake describes a generator with milliseconds since ladder.Epoch above
// 22 other bits, as on the ladder.
func snowflake(caller func() Caller) *Instance {
	return &Instance{
		Caller: caller,
		Time:   func(k Key) time.Time { return ladder.Time(int64(k.Lo)) },
		Tick:   time.Millisecond,
	}
}

func onLadder(open func(ladder.SeqBits) *Instance) func(Layout, firn.Config) (*Instance, error) {
	return func(l Layout, _ firn.Config) (*Instance, error) {
		if err := l.milliseconds(10); err != nil {
			return nil, err
		}
		return open(ladder.SeqBits(l.spec.SeqBits)), nil
	}
}

func openMutex(bits ladder.SeqBits) *Instance {
	return snowflake(shared(mutexCaller{ladder.NewMutex(bits)}))
}

func openCAS(bits ladder.SeqBits) *Instance {
	return snowflake(shared(casCaller{ladder.NewCAS(bits)}))
}

func openRing(bits ladder.SeqBits) *Instance {
	r := ladder.NewRing(bits)
	in := snowflake(shared(ringCaller{r}))
	in.Close = func() error { r.Close(); return nil }
	return in
}

func openShards(bits ladder.SeqBits) *Instance {
	s := ladder.NewShards(bits)
	in := snowflake(shared(shardsCaller{s}))
	in.Close = func() error { s.Close(); return nil }
	return in
}

type mutexCaller struct{ g *ladder.Mutex }

func (c mutexCaller) Take(n int) (last Key, sum uint64, err error) {
	for range n {
		last.Lo = uint64(c.g.Next())
		sum += last.Lo
	}
	return last, sum, nil
}

type casCaller struct{ g *ladder.CAS }

func (c casCaller) Take(n int) (last Key, sum uint64, err error) {
	for range n {
		last.Lo = uint64(c.g.Next())
		sum += last.Lo
	}
	return last, sum, nil
}

type ringCaller struct{ g *ladder.Ring }

func (c ringCaller) Take(n int) (last Key, sum uint64, err error) {
	for range n {
		last.Lo = uint64(c.g.Next())
		sum += last.Lo
	}
	return last, sum, nil
}

type shardsCaller struct{ g *ladder.Shards }

func (c shardsCaller) Take(n int) (last Key, sum uint64, err error) {
	for range n {
		last.Lo = uint64(c.g.Next())
		sum += last.Lo
	}
	return last, sum, nil
}
