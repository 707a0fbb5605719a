package segment_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/test/faultstore"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store/memstore"
)

func TestEnsure(t *testing.T) {
	tag := segment.Tag{Name: "t", Next: 1001}
	bubble(t, "processes that start at once all succeed, and later ones write nothing", func(t *testing.T) {
		store := delayed(time.Millisecond)
		cfg := segment.Config{Store: store, Reserve: -1}
		var starts sync.WaitGroup
		for range 10 {
			set := newSet(t, cfg)
			starts.Go(func() {
				if err := set.Ensure(t.Context(), tag); err != nil {
					t.Error(err)
				}
			})
		}
		starts.Wait()
		set := newSet(t, cfg)
		wantNext(t, counter(t, set, "t"), 1001)
		swaps := store.swaps.Load()
		for _, next := range []int64{0, 1001, 5000} {
			must(t, set.Ensure(t.Context(), segment.Tag{Name: "t", Next: next, Step: 5}))
		}
		if more := store.swaps.Load() - swaps; more != 0 {
			t.Errorf("%d writes", more)
		}
		wantNext(t, counter(t, set, "t"), 1002)
	})
	bubble(t, "another site's tag is refused", func(t *testing.T) {
		even := segment.Tag{Name: "t", Offset: 2, Increment: 2}
		set := newSet(t, segment.Config{Store: memstore.New()}, even)
		must(t, set.Ensure(t.Context(), even))
		must(t, set.Ensure(t.Context(), tag))
		for _, other := range []segment.Tag{{Name: "t", Increment: 2}, {Name: "t", Offset: 2, Increment: 3}, {Name: "t", Offset: 1}} {
			wantError(t, set.Ensure(t.Context(), other), segment.ErrInvalid, "offset 2 and increment 2")
		}
	})
	bubble(t, "the tag shows at once, even in a flood of unknown names", func(t *testing.T) {
		cfg := segment.Config{Store: memstore.New()}
		set := newSet(t, cfg)
		for i := range 100 {
			_, err := set.Counter(t.Context(), fmt.Sprint(i))
			wantError(t, err, segment.ErrUnknownTag, "")
		}
		newSet(t, cfg, tag)
		must(t, set.Ensure(t.Context(), tag))
		wantNext(t, counter(t, set, "t"), 1001)
	})
	bubble(t, "errors", func(t *testing.T) {
		store := faultstore.New(memstore.New(), 1)
		set := newSet(t, segment.Config{Store: store}, tag)
		wantError(t, set.Ensure(t.Context(), segment.Tag{Name: "t", Step: -1}), segment.ErrInvalid, "step")
		store.Set(faultstore.Down)
		wantError(t, set.Ensure(t.Context(), tag), firn.ErrStoreUnavailable, "")
		must(t, set.Close())
		wantError(t, set.Ensure(t.Context(), tag), firn.ErrClosed, "")
	})
}
