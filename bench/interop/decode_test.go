package interop

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/bwmarrin/snowflake"
	sonyflake1 "github.com/sony/sonyflake"
	sonyflake2 "github.com/sony/sonyflake/v2"

	"github.com/firn-id/firn"
)

const sonyflakeV2 = "sonyflake,epoch=2025-01-01"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newSonyflake2(machine int) *sonyflake2.Sonyflake {
	return must(sonyflake2.New(sonyflake2.Settings{MachineID: func() (int, error) { return machine, nil }}))
}

func TestDecodeAgrees(t *testing.T) {
	v2 := newSonyflake2(1)
	for spec, theirs := range map[string]func(int64) (time.Time, int64, int64){
		"twitter": func(n int64) (time.Time, int64, int64) {
			id := snowflake.ID(n)
			return time.UnixMilli(id.Time()), id.Node(), id.Step()
		},
		"sonyflake": func(n int64) (time.Time, int64, int64) {
			id, start := uint64(n), time.Date(2014, 9, 1, 0, 0, 0, 0, time.UTC)
			return start.Add(sonyflake1.ElapsedTime(id)), int64(sonyflake1.MachineID(id)), int64(sonyflake1.SequenceNumber(id))
		},
		sonyflakeV2: func(n int64) (time.Time, int64, int64) {
			parts := v2.Decompose(n)
			return v2.ToTime(n), parts["machine"], parts["sequence"]
		},
	} {
		l, r := must(firn.ParseLayout(spec)), rand.New(rand.NewPCG(5, 6))
		for range 20_000 {
			n := r.Int64() >> r.IntN(40)
			at, worker, seq := theirs(n)
			if p := l.Decode(firn.ID(n)); !p.Time.Equal(at) || p.Worker != worker || p.Sequence != seq {
				t.Fatalf("%s: %d is %+v to us and %v, %d, %d to them", spec, n, p, at, worker, seq)
			}
		}
	}
}
