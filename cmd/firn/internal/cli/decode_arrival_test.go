package cli

import (
	"io"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/atomic"
)

// A later stamp would have --holder read every record again; an earlier one would
// have it trust a record that is older than the ID.
func TestInputIsStampedWhenItArrivesNotWhenItIsUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, w := io.Pipe()
		var at atomic.Time
		r := stamp(t.Context(), src, &at)
		var times []time.Time
		for i := range byte(arrivals) {
			time.Sleep(time.Second)
			times = append(times, time.Now())
			_, _ = w.Write([]byte{i})
		}
		w.Close()
		time.Sleep(time.Hour)
		for i, arrived := range times {
			var b [1]byte
			_, err := r.Read(b[:])
			if late := at.Load().Sub(arrived); err != nil || int(b[0]) != i || late < 0 || late > time.Second {
				t.Fatalf("read %d gave %d, stamped %v late, %v", i, b[0], late, err)
			}
		}
	})
}
