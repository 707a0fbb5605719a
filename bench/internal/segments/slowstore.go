package segments

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/segment"
)

const (
	addedDelay = 50 * time.Millisecond
	warming    = time.Second
)

// A delayedStore adds addedDelay to every call.
type delayedStore struct{ firn.Store }

func (s delayedStore) Load(ctx context.Context, key string) ([]byte, error) {
	time.Sleep(addedDelay)
	return s.Store.Load(ctx, key)
}

func (s delayedStore) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	time.Sleep(addedDelay)
	return s.Store.List(ctx, prefix)
}

func (s delayedStore) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	time.Sleep(addedDelay)
	return s.Store.CompareAndSwap(ctx, key, old, new)
}

// slowStore draws a number a microsecond from a new tag with the default step,
// and returns an error if a call waited for the store after the warming.
func slowStore(ctx context.Context, stdout io.Writer, st firn.Store, length time.Duration) error {
	set, err := segment.New(ctx, segment.Config{Store: delayedStore{st}})
	if err != nil {
		return err
	}
	defer set.Close()
	if err := set.Create(ctx, segment.Tag{Name: "steady"}); err != nil {
		return err
	}
	c, err := set.Counter(ctx, "steady")
	if err != nil {
		return err
	}
	if err := drawSteadily(c, warming); err != nil {
		return err
	}
	warm, start := c.Stats(), time.Now()
	if err := drawSteadily(c, length); err != nil {
		return err
	}
	took, end := time.Since(start), c.Stats()

	fmt.Fprintf(stdout, "\nwith %v added to every store call\n", addedDelay)
	fmt.Fprintf(stdout, "warming for %v: %d waits, %d fetches\n", warming, warm.Waits, warm.Fetches)
	fmt.Fprintf(stdout, "then %.0f numbers/s for %v: %d waits, %d fetches; the step ended at %d, with %d buffered\n",
		float64(end.Issued-warm.Issued)/took.Seconds(), length, end.Waits-warm.Waits, end.Fetches-warm.Fetches, end.Step, end.Buffered)
	if end.Waits > warm.Waits {
		return fmt.Errorf("missed: %d calls waited for the store once warm", end.Waits-warm.Waits)
	}
	return nil
}

func drawSteadily(c *segment.Counter, length time.Duration) error {
	start := time.Now()
	for drawn := int64(0); drawn < length.Microseconds(); time.Sleep(time.Millisecond) {
		due := min(time.Since(start), length).Microseconds()
		if err := drawNext(c, int(due-drawn)); err != nil {
			return err
		}
		drawn = due
	}
	return nil
}
