package segment_test

import (
	"sync/atomic"
	"testing"

	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

func benchCounter(t testing.TB) *segment.Counter {
	return counter(t, newSet(t, segment.Config{Store: memstore.New()}, segment.Tag{Name: "t"}), "t")
}

func BenchmarkAtomicAdd(b *testing.B) {
	word := new(struct {
		_ [128]byte
		atomic.Int64
		_ [128]byte
	})
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if word.Add(1) == 0 {
				b.Error("wrapped")
			}
		}
	})
}

func BenchmarkNext(b *testing.B) {
	c := benchCounter(b)
	b.ReportAllocs()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if n, err := c.Next(); n == 0 || err != nil {
				b.Error(n, err)
			}
		}
	})
}

func BenchmarkFill1000(b *testing.B) {
	c := benchCounter(b)
	batch := make([]int64, 1000)
	b.ReportAllocs()
	for b.Loop() {
		must(b, c.Fill(batch))
	}
}

func BenchmarkTake1000(b *testing.B) {
	c := benchCounter(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := c.Take(b.Context(), 1000); err != nil {
			b.Fatal(err)
		}
	}
}

func TestNoAllocations(t *testing.T) {
	set := newSet(t, segment.Config{Store: memstore.New()}, segment.Tag{Name: "t", Step: 1e9})
	c := counter(t, set, "t")
	wantNext(t, c, 1)
	ctx := t.Context()
	for name, call := range map[string]func() error{
		"Next":        func() error { _, err := c.Next(); return err },
		"NextContext": func() error { _, err := c.NextContext(ctx); return err },
		"Fill":        func() error { var batch [100]int64; return c.Fill(batch[:]) },
		"Take":        func() error { _, _, err := c.Take(ctx, 100); return err },
		"Set.Counter": func() error { _, err := set.Counter(ctx, "t"); return err },
	} {
		if n := testing.AllocsPerRun(1000, func() { must(t, call()) }); n != 0 {
			t.Errorf("%s allocates %v times a call", name, n)
		}
	}
}
