package contender

import (
	"encoding/binary"
	"errors"
	"time"

	bwmarrin "github.com/bwmarrin/snowflake"
	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/ladder"
	"github.com/google/uuid"
	"github.com/oklog/ulid/v2"
	"github.com/rs/xid"
	"github.com/sony/sonyflake/v2"
)

func openBwmarrin(l Layout, _ firn.Config) (*Instance, error) {
	if err := l.milliseconds(1); err != nil {
		return nil, err
	}
	bwmarrin.NodeBits, bwmarrin.StepBits = uint8(22-l.spec.SeqBits), uint8(l.spec.SeqBits)
	g, err := bwmarrin.NewNode(0)
	if err != nil {
		return nil, err
	}
	return snowflake(shared(bwmarrinCaller{g})), nil
}

type bwmarrinCaller struct{ g *bwmarrin.Node }

func (c bwmarrinCaller) Take(n int) (last Key, sum uint64, err error) {
	for range n {
		last.Lo = uint64(c.g.Generate())
		sum += last.Lo
	}
	return last, sum, nil
}

func openSonyflake(l Layout, _ firn.Config) (*Instance, error) {
	g, err := sonyflake.New(sonyflake.Settings{
		BitsSequence:  int(l.spec.SeqBits),
		BitsMachineID: max(22-int(l.spec.SeqBits), 1),
		TimeUnit:      l.spec.Tick,
		StartTime:     time.UnixMilli(ladder.Epoch),
		MachineID:     func() (int, error) { return 0, nil },
	})
	if err != nil || l.spec.SeqBits > 21 {
		return nil, errors.Join(ErrLayout, err)
	}
	return &Instance{Caller: shared(sonyflakeCaller{g}), Time: func(k Key) time.Time { return g.ToTime(int64(k.Lo)) }, Tick: l.spec.Tick}, nil
}

type sonyflakeCaller struct{ g *sonyflake.Sonyflake }

func (c sonyflakeCaller) Take(n int) (last Key, sum uint64, _ error) {
	for range n {
		id, err := c.g.NextID()
		if err != nil {
			return Key{}, 0, err
		}
		last.Lo = uint64(id)
		sum += last.Lo
	}
	return last, sum, nil
}

func openXID(Layout, firn.Config) (*Instance, error) {
	return &Instance{
		Caller: shared(xidCaller{}),
		Time:   func(k Key) time.Time { return time.Unix(int64(k.Hi), 0) },
		Tick:   time.Second,
	}, nil
}

type xidCaller struct{}

func (xidCaller) Take(n int) (last Key, sum uint64, err error) {
	var id xid.ID
	for range n {
		id = xid.New()
		sum += uint64(id[11])
	}
	return Key{uint64(binary.BigEndian.Uint32(id[:4])), binary.BigEndian.Uint64(id[4:])}, sum, nil
}

func key128(id [16]byte) Key {
	return Key{binary.BigEndian.Uint64(id[:8]), binary.BigEndian.Uint64(id[8:])}
}

// time48 reads the Unix milliseconds that lead a ULID and a version 7 UUID.
func time48(k Key) time.Time { return time.UnixMilli(int64(k.Hi >> 16)) }

func openULID(Layout, firn.Config) (*Instance, error) {
	return &Instance{Caller: shared(ulidCaller{}), Time: time48, Tick: time.Millisecond}, nil
}

type ulidCaller struct{}

func (ulidCaller) Take(n int) (last Key, sum uint64, err error) {
	var id ulid.ULID
	for range n {
		id = ulid.Make()
		sum += uint64(id[15])
	}
	return key128(id), sum, nil
}

func openUUID4(Layout, firn.Config) (*Instance, error) {
	return &Instance{Caller: shared(uuid4Caller{})}, nil
}

type uuid4Caller struct{}

func (uuid4Caller) Take(n int) (last Key, sum uint64, err error) {
	var id uuid.UUID
	for range n {
		if id, err = uuid.NewRandom(); err != nil {
			return Key{}, 0, err
		}
		sum += uint64(id[15])
	}
	return key128(id), sum, nil
}

// openUUID7 waits until the clock has caught up with the time that earlier
// rounds borrowed, which the package keeps in a variable of its own.
func openUUID7(Layout, firn.Config) (*Instance, error) {
	last, _, err := uuid7Caller{}.Take(1)
	if err != nil {
		return nil, err
	}
	time.Sleep(time.Until(time48(last)))
	return &Instance{Caller: shared(uuid7Caller{}), Time: time48, Tick: time.Millisecond}, nil
}

type uuid7Caller struct{}

func (uuid7Caller) Take(n int) (last Key, sum uint64, err error) {
	var id uuid.UUID
	for range n {
		if id, err = uuid.NewV7(); err != nil {
			return Key{}, 0, err
		}
		sum += uint64(id[15])
	}
	return key128(id), sum, nil
}

func withRandPool(open func(Layout, firn.Config) (*Instance, error)) func(Layout, firn.Config) (*Instance, error) {
	return func(l Layout, tuning firn.Config) (*Instance, error) {
		in, err := open(l, tuning)
		if err != nil {
			return nil, err
		}
		uuid.EnableRandPool()
		in.Close = func() error { uuid.DisableRandPool(); return nil }
		return in, nil
	}
}
