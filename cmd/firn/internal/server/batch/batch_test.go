package batch

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
)

func from(first int64) func([]int64) error {
	return func(ids []int64) error {
		for i := range ids {
			ids[i] = first + int64(i)
		}
		return nil
	}
}

// someNumbers returns runs of all steps, many of which cross a power of ten.
func someNumbers(rng *rand.Rand) []int64 {
	var ids []int64
	for range 1 + rng.IntN(8) {
		id := []int64{1, int64(math.Pow10(rng.IntN(19))) - rng.Int64N(300), rng.Int64(), math.MaxInt64 - 150}[rng.IntN(4)]
		step := []int64{1, 1, 2, 7, 100, 1 << 16, -1, rng.Int64()}[rng.IntN(8)]
		for n := 1 + rng.IntN(600); n > 0 && id > 0; n, id = n-1, id+step {
			ids = append(ids, id)
		}
	}
	return append(ids, 1+rng.Int64N(200))
}

func TestTextIsThatOfTheNumbersDrawn(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	d := NewDrawer[int64](time.Second)
	for range 300 {
		ids := someNumbers(rng)
		b, err := d.Draw(len(ids), func(buf []int64) error { copy(buf, ids); return nil })
		if err != nil || b.Len() != len(ids) {
			t.Fatalf("drew %d of %d: %v", b.Len(), len(ids), err)
		}
		for _, f := range []Format{{Open: `["`, Between: `","`, Close: `"]`}, {Between: "\r\n", Close: "\r\n", Counted: true}} {
			texts := make([]string, len(ids))
			for i, id := range ids {
				if texts[i] = fmt.Sprint(id); f.Counted {
					texts[i] = fmt.Sprintf("$%d\r\n%d", len(texts[i]), id)
				}
			}
			var got strings.Builder
			if err := b.Write(&got, f); err != nil {
				t.Fatal(err)
			}
			if want := f.Open + strings.Join(texts, f.Between) + f.Close; got.String() != want {
				t.Fatalf("got  %q\nwant %q", got.String(), want)
			}
			if !f.Counted && b.Size(f) != got.Len() {
				t.Fatalf("Size = %d, but %d bytes were written", b.Size(f), got.Len())
			}
		}
	}
}

func TestConsecutiveIDsPackIntoOneRun(t *testing.T) {
	b, err := NewDrawer[int64](time.Second).Draw(Max, from(2e18))
	if err != nil || len(b.runs) != 1 {
		t.Errorf("%d runs, %v", len(b.runs), err)
	}
}

func TestLargeBatchesTakeTurnsAndSmallOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := NewDrawer[int64](time.Second)
		release, errFill := make(chan struct{}), errors.New("no IDs")
		for range buffers {
			go func() {
				if _, err := d.Draw(Max, func([]int64) error { <-release; return errFill }); !errors.Is(err, errFill) {
					t.Errorf("a failed fill gave %v", err)
				}
			}()
		}
		synctest.Wait()
		if _, err := d.Draw(small, from(1)); err != nil {
			t.Errorf("a small batch: %v", err)
		}
		if _, err := d.Draw(small+1, from(1)); !errors.Is(err, firn.ErrBusy) {
			t.Errorf("with every buffer in use: %v", err)
		}
		close(release)
		if _, err := d.Draw(Max, from(1)); err != nil {
			t.Errorf("with the buffers free again: %v", err)
		}
	})
}

func TestParseSize(t *testing.T) {
	for s, want := range map[string]int{
		"1": 1, "100000": Max, "007": 7,
		"": 0, "0": 0, "-1": 0, "+1": 0, "100001": 0, "1e3": 0, "1.0": 0, " 1": 0, "0x10": 0, "4294967297": 0,
	} {
		if got, err := ParseSize(s, Max); got != want || (err == nil) != (want > 0) {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", s, got, err, want)
		}
	}
}

func BenchmarkDrawAndWrite(b *testing.B) {
	d := NewDrawer[int64](time.Second)
	for b.Loop() {
		ids, err := d.Draw(Max, from(2e18))
		if err := errors.Join(err, ids.Write(io.Discard, Format{Between: "\n"})); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/Max, "ns/ID")
}
