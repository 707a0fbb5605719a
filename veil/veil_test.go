package veil_test

import (
	"encoding/hex"
	"fmt"
	"log"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/veil"
)

func Example() {
	key, _ := hex.DecodeString("000102030405060708090a0b0c0d0e0f") // yours is random and secret
	orders, err := veil.New(key, firn.Layout{}, "order")
	if err != nil {
		log.Fatal(err)
	}
	public, _ := orders.Veil(1541815603606036480)
	next, _ := orders.Veil(1541815603606036481)
	fmt.Println(public, next)
	fmt.Println(orders.Unveil(public))
	// Output:
	// 254972014567783190 7969650179437207823
	// 1541815603606036480 <nil>
}

func newCipher(t testing.TB, spec string) *veil.Cipher {
	t.Helper()
	l, err := firn.ParseLayout(spec)
	if err != nil {
		t.Fatal(err)
	}
	c, err := veil.New([]byte("0123456789abcdef0123456789abcdef"), l, "order")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// A whole small layout includes the ID that FF1 turns into zero.
func TestPermutesThePositiveIDs(t *testing.T) {
	if testing.Short() {
		t.Skip("goes through a million IDs")
	}
	c := newCipher(t, "time=12,seq=8")
	seen := make([]bool, 1<<20)
	for id := firn.ID(1); id < 1<<20; id++ {
		public, err := c.Veil(id)
		if err != nil || public <= 0 || public >= 1<<20 || seen[public] {
			t.Fatalf("%d is veiled as %d, %v", id, public, err)
		}
		seen[public] = true
		if back, err := c.Unveil(public); back != id {
			t.Fatalf("%d comes back as %d, %v", id, back, err)
		}
	}
}

func TestKeepsTheWidth(t *testing.T) {
	for spec, width := range map[string]int{"twitter": 63, "discord": 63, "js": 53} {
		c := newCipher(t, spec)
		var wg sync.WaitGroup
		for seed := range uint64(4) {
			wg.Go(func() {
				r := rand.New(rand.NewPCG(seed, 0))
				var used firn.ID
				for range 2000 {
					id := firn.ID(max(r.Uint64()>>(64-width)>>r.IntN(width), 1))
					public, err := c.Veil(id)
					if back, _ := c.Unveil(public); err != nil || back != id {
						t.Errorf("%s: %d comes back as %d, %v", spec, id, back, err)
						return
					}
					used |= public
				}
				if used != 1<<width-1 {
					t.Errorf("%s: public IDs use the bits %b", spec, used)
				}
			})
		}
		wg.Wait()
	}
}

func TestRefusals(t *testing.T) {
	c := newCipher(t, "js")
	for _, id := range []firn.ID{-1, 0, 1 << 53} {
		_, veilErr := c.Veil(id)
		if _, err := c.Unveil(id); err == nil || veilErr == nil {
			t.Errorf("%d: %v, %v", id, veilErr, err)
		}
	}
	narrow, _ := firn.ParseLayout("time=11,seq=8")
	for cause, c := range map[string]struct {
		key, kind string
		layout    firn.Layout
	}{
		"16, 24 or 32": {key: "hunter2"},
		"limit is 256": {key: "hunter2hunter2!!", kind: strings.Repeat("k", 257)},
		"too few IDs":  {key: "hunter2hunter2!!", layout: narrow},
	} {
		if _, err := veil.New([]byte(c.key), c.layout, c.kind); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestAllocatesNothing(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector empties pools at random")
	}
	c := newCipher(t, "twitter")
	if n := testing.AllocsPerRun(1000, func() {
		public, _ := c.Veil(1541815603606036480)
		_, _ = c.Unveil(public)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkCipher(b *testing.B) {
	c := newCipher(b, "twitter")
	for name, turn := range map[string]func(firn.ID) (firn.ID, error){"Veil": c.Veil, "Unveil": c.Unveil} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for id := firn.ID(1541815603606036480); b.Loop(); {
				id, _ = turn(id)
			}
		})
	}
}
