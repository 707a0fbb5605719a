package cli

import (
	"context"
	"io"
	"time"

	"go.uber.org/atomic"
)

// For a fresh ID --holder needs a record that was read after the ID arrived. With
// much input taken in ahead, one reading of a worker's record serves for all of it.
const (
	arrivalSize = 64 << 10
	arrivals    = 128
)

// An arrival is the result of a read, and its time.
type arrival struct {
	data []byte
	err  error
	at   time.Time
}

// stamp returns a reader of src that reads far ahead, and sets at to a time by
// which all that it has returned had arrived.
func stamp(ctx context.Context, src io.Reader, at *atomic.Time) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	queue := make(chan arrival, arrivals)
	go func() {
		defer close(queue)
		buffers := new([arrivals + 2][arrivalSize]byte) // one is being filled, and one written
		for i, err := 0, error(nil); err == nil && ctx.Err() == nil; i = (i + 1) % len(buffers) {
			var n int
			n, err = src.Read(buffers[i][:])
			queue <- arrival{buffers[i][:n], err, time.Now()}
		}
	}()
	go func() {
		for a := range queue {
			at.Store(a.at)
			if _, _ = w.Write(a.data); a.err != nil {
				w.CloseWithError(a.err)
			}
		}
	}()
	return r
}
