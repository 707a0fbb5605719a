package contender

import (
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/bench/internal/ladder"
)

// snowflake describes a generator with milliseconds since ladder.Epoch above
// 22 other bits, which is every 64-bit contender.
func snowflake(caller func() Caller) *Instance {
	return &Instance{
		Caller: caller,
		Time:   func(k Key) time.Time { return ladder.Time(int64(k.Lo)) },
		Tick:   time.Millisecond,
	}
}

func openMutex(l Layout, _ firn.Config) (*Instance, error) {
	return snowflake(shared(mutexCaller{ladder.NewMutex(ladder.SeqBits(l.SeqBits))})), nil
}

func openCAS(l Layout, _ firn.Config) (*Instance, error) {
	return snowflake(shared(casCaller{ladder.NewCAS(ladder.SeqBits(l.SeqBits))})), nil
}

func openRing(l Layout, _ firn.Config) (*Instance, error) {
	r := ladder.NewRing(ladder.SeqBits(l.SeqBits))
	in := snowflake(shared(ringCaller{r}))
	in.Close = func() error { r.Close(); return nil }
	return in, nil
}

func openShards(l Layout, _ firn.Config) (*Instance, error) {
	s := ladder.NewShards(ladder.SeqBits(l.SeqBits))
	in := snowflake(shared(shardsCaller{s}))
	in.Close = func() error { s.Close(); return nil }
	return in, nil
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
