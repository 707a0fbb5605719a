package ladder

import (
	"log/slog"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store/memstore"
)

// wide is a sequence at which no tick is used up, which leaves the cost of the code.
const wide = 21

// Config returns the settings for a generator that is measured beside the ladder.
func Config(b *testing.B) firn.Config {
	layout, err := firn.ParseLayout("time=41,worker=1,seq=21")
	if err != nil {
		b.Fatal(err)
	}
	return firn.Config{Store: memstore.New(), Layout: layout, Logger: slog.New(slog.DiscardHandler)}
}

// Benchmark runs the first two steps, as way=mutex and way=cas.
func Benchmark(b *testing.B) {
	b.Run("way=mutex", func(b *testing.B) {
		m := NewMutex(wide)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				m.Next()
			}
		})
	})
	b.Run("way=cas", func(b *testing.B) {
		c := NewCAS(wide)
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				c.Next()
			}
		})
	})
}
