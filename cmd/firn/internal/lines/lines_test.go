package lines_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/firn-id/firn/cmd/firn/internal/lines"
)

func noIdle() error { return nil }

// read returns the lines joined again, and each one's number and text.
func read(t *testing.T, src io.Reader) (whole, list string, err error) {
	var b bytes.Buffer
	var each []string
	in := lines.New(t.Context(), src, noIdle)
	for l, ok := in.Next(); ok; l, ok = in.Next() {
		b.Write(l.Text)
		b.Write(l.End)
		if l.Long {
			l.Text = []byte("long")
		}
		each = append(each, fmt.Sprintf("%d %.20s", l.Number, l.Text))
	}
	return b.String(), strings.Join(slices.Compact(each), "|"), in.Err
}

func TestLines(t *testing.T) {
	full := strings.Repeat("x", 1<<20)
	for text, want := range map[string]string{
		"":                        "",
		"a\r\n\r\nb\rc\n\nd":      "1 a|2 |3 b|4 c|5 |6 d",
		"a\r":                     "1 a",
		"PK\n":                    "1 PK",
		"a\x00b\xff\n":            "1 a\x00b\xff",
		"\x00ab\n":                "1 \x00ab",
		full + "\r\nb":            "1 " + full[:20] + "|2 b",
		"a\n" + full + "x\r\nb\n": "1 a|2 long|3 b",
		full + full + full:        "1 long",
	} {
		sources := []io.Reader{strings.NewReader(text), iotest.DataErrReader(strings.NewReader(text))}
		if len(text) < 100 {
			sources = append(sources, iotest.OneByteReader(strings.NewReader(text)))
		}
		for _, src := range sources {
			if whole, got, err := read(t, src); !errors.Is(err, io.EOF) || whole != text || got != want {
				t.Errorf("%.30q gives %q, %v", text, got, err)
			}
		}
	}
}

type endless struct{}

func (endless) Read(b []byte) (int, error) { return copy(b, strings.Repeat("7", len(b))), nil }

func TestInputThatCannotBeRead(t *testing.T) {
	for want, src := range map[string]io.Reader{
		"no end within 64 MiB": endless{},
		"gzip -dc":             iotest.OneByteReader(strings.NewReader("\x1f\x8b\x08")),
		"disk on fire":         io.MultiReader(strings.NewReader("id 154181560360603648"), iotest.ErrReader(errors.New("disk on fire"))),
	} {
		if _, got, err := read(t, src); got != "" && got != "1 long" || !strings.Contains(err.Error(), want) {
			t.Errorf("read %q, %v; want %s", got, err, want)
		}
	}
}

func TestUTF16(t *testing.T) {
	const text = "id 订单\r\n7"
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		if whole, _, err := read(t, iotest.OneByteReader(strings.NewReader(encoded))); whole != text {
			t.Errorf("got %q, %v", whole, err)
		}
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		src, w := io.Pipe()
		defer w.Close()
		in := lines.New(ctx, src, noIdle)
		if _, ok := in.Next(); ok || !errors.Is(in.Err, context.DeadlineExceeded) {
			t.Errorf("got %v", in.Err)
		}
	})
}
