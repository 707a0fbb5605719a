package lines

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// Pause is how long a stream must be silent to count as live.
	Pause = 500 * time.Millisecond

	chunkSize = 4 << 10 // the most that a transform.Reader returns
	ahead     = 32      // chunks
)

// notText has the first bytes of files that people mistake for text.
var notText = map[string]string{
	"PK\x03":       "an Excel workbook or a zip archive; save the sheet as CSV, with the IDs formatted as text",
	"\xd0\xcf\x11": "an Excel workbook; save the sheet as CSV, with the IDs formatted as text",
	"\x1f\x8b\x08": "compressed; pipe it through gzip -dc",
	"\x28\xb5\x2f": "compressed; pipe it through zstd -dc",
}

var wide = regexp.MustCompile(`([ -~]\x00){8}`)

// Unmarked returns an error if text in which no ID was found looks like UTF-16.
func Unmarked(text []byte) error {
	if bytes.IndexByte(text, 0) < 0 || !wide.Match(text) {
		return nil
	}
	return errors.New("the input looks like UTF-16 without a byte-order mark; save it as UTF-8, or pipe it through iconv -f UTF-16LE -t UTF-8")
}

// A source is what a Reader waits on.
type source struct {
	ctx    context.Context
	idle   func() error
	chunks chan chunk
}

type chunk struct {
	text []byte
	err  error
}

// New returns a Reader of src. Without a byte-order mark the bytes pass as they
// are. It calls idle before each wait for input, and again after a Pause. An error
// from idle or the end of ctx ends the text at once; the latter also ends the
// Reader's goroutine, as soon as a blocked read of src returns.
func New(ctx context.Context, src io.Reader, idle func() error) *Reader {
	chunks := make(chan chunk, ahead)
	go pump(ctx, transform.NewReader(bufio.NewReaderSize(src, 64<<10), unicode.BOMOverride(transform.Nop)), chunks)
	return &Reader{Line: 1, source: source{ctx, idle, chunks}}
}

// pump has a buffer for each chunk that waits, one that it fills, and one that is being copied.
func pump(ctx context.Context, src io.Reader, chunks chan<- chunk) {
	var buffers [ahead + 2][chunkSize]byte
	for i, first := 0, true; ; i, first = (i+1)%len(buffers), false {
		n, err := src.Read(buffers[i][:])
		if remedy := notText[string(buffers[i][:min(n, 3)])]; first && remedy != "" {
			n, err = 0, errors.New("the input is not text: it is "+remedy)
		}
		select {
		case chunks <- chunk{buffers[i][:n], err}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// More waits for more text, or for Err.
func (r *Reader) More() {
	if !r.receive(time.Now().Add(Pause)) {
		r.receive(time.Time{})
	}
}

// Gather waits until Rest has size bytes or the text ends, and reports false if
// that takes longer than a Pause.
func (r *Reader) Gather(size int) bool {
	for deadline := time.Now().Add(Pause); len(r.Rest()) < size && r.Err == nil; {
		if !r.receive(deadline) {
			return false
		}
	}
	return true
}

// receive takes the chunks that have come, or waits for one. It reports false at
// the deadline, unless that is zero.
func (r *Reader) receive(deadline time.Time) bool {
	var timeout <-chan time.Time
	if r.Err == nil && len(r.chunks) == 0 {
		if r.Err = r.idle(); !deadline.IsZero() {
			timeout = time.After(time.Until(deadline))
		}
	}
	if r.pos > len(r.buf)/2 && r.Err == nil {
		r.buf, r.pos = append(r.buf[:0], r.Rest()...), 0
	}
	for n := max(len(r.chunks), 1); n > 0 && r.Err == nil; n-- {
		select {
		case c := <-r.chunks:
			r.buf, r.Err = append(r.buf, c.text...), c.err
		case <-r.ctx.Done():
			r.Err = r.ctx.Err()
		case <-timeout:
			return false
		}
	}
	return true
}
