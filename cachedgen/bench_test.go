package cachedgen_test

import (
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/test/ladder"
)

// An op is one ID. To see the ways side by side:
// go test -bench . -cpu 1,2 -count 6 | benchstat -col /way -
func BenchmarkNext(b *testing.B) {
	ladder.Benchmark(b)
	way(b, "cachedgen", func(gen *cachedgen.Generator, pb *testing.PB) (err error) {
		for err == nil && pb.Next() {
			_, err = gen.Next()
		}
		return err
	})
	way(b, "local", func(gen *cachedgen.Generator, pb *testing.PB) (err error) {
		for local := gen.Local(); err == nil && pb.Next(); {
			_, err = local.Next()
		}
		return err
	})
	way(b, "fill", func(gen *cachedgen.Generator, pb *testing.PB) (err error) {
		var ids [1024]firn.ID
		for i := 0; err == nil && pb.Next(); i++ {
			if i%len(ids) == 0 {
				err = gen.Fill(ids[:])
			}
		}
		return err
	})
}

func way(b *testing.B, name string, draw func(*cachedgen.Generator, *testing.PB) error) {
	b.Run("way="+name, func(b *testing.B) {
		gen, err := cachedgen.New(b.Context(), ladder.Config(b))
		if err != nil {
			b.Fatal(err)
		}
		defer gen.Close()
		b.ResetTimer()
		b.RunParallel(func(pb *testing.PB) {
			if err := draw(gen, pb); err != nil {
				b.Error(err)
			}
		})
	})
}
