package firntest_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/store/memstore"
)

// Where a test needs IDs that follow the time, run a real generator on synctest's clock.
func TestARealGeneratorInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := firn.Config{Store: memstore.New()}

		// The clock starts in 2000, before the layout's epoch. Sleeping moves it on at once.
		if _, err := cachedgen.New(t.Context(), cfg); !errors.Is(err, firn.ErrTimeOutOfRange) {
			t.Fatal(err)
		}
		time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)))

		// Make and close the generator inside the bubble, since it has goroutines.
		gen, err := cachedgen.New(t.Context(), cfg)
		if err != nil {
			t.Fatal(err)
		}
		defer gen.Close()

		time.Sleep(time.Hour)
		id, err := gen.Next()
		if made := cfg.Layout.Decode(id).Time; err != nil || !made.Equal(time.Now()) {
			t.Errorf("an ID of %v at %v, %v", made, time.Now(), err)
		}
	})
}
