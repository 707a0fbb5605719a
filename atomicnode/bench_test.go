package atomicnode_test

import (
	"testing"

	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/internal/test/ladder"
)

// To see the ways side by side: go test -bench . -cpu 1,2 -count 6 | benchstat -col /way -
func BenchmarkNext(b *testing.B) {
	ladder.Benchmark(b)
	b.Run("way=atomicnode", func(b *testing.B) {
		node, err := atomicnode.New(b.Context(), ladder.Config(b))
		if err != nil {
			b.Fatal(err)
		}
		defer node.Close()
		b.ResetTimer()
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				if _, err := node.Next(); err != nil {
					b.Error(err)
					return
				}
			}
		})
	})
}
