package firn_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/firn-id/firn"
)

// sampleIDs returns the edges of every base in use, and random IDs of every width.
func sampleIDs() []firn.ID {
	ids := []firn.ID{0, math.MaxInt64}
	for _, base := range []firn.ID{2, 10, 36, 58} {
		for n := firn.ID(1); n <= math.MaxInt64/base; {
			n *= base
			ids = append(ids, n-1, n, n+1)
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		ids = append(ids, firn.ID(r.Int64()>>r.IntN(63)), firn.ID(r.Int64()))
	}
	return ids
}

func TestDecimalAgreesWithStrconv(t *testing.T) {
	for _, id := range sampleIDs() {
		want := strconv.FormatInt(int64(id), 10)
		if got, err := firn.ParseID(want); id.String() != want || got != id || err != nil {
			t.Fatalf("%s is written as %s and read as %d, %v", want, id, got, err)
		}
	}
	if got := firn.ID(math.MinInt64).String(); got != "-9223372036854775808" {
		t.Errorf("the smallest int64 is written as %s", got)
	}
}

func TestParseIDRefusesEveryOtherByteAnywhere(t *testing.T) {
	for i := range 19 {
		for c := range 256 {
			text := []byte("1090909090909090909")
			text[i] = byte(c)
			if _, err := firn.ParseID(string(text)); (err == nil) != (c >= '0' && c <= '9') {
				t.Fatalf("%q: %v", text, err)
			}
		}
	}
}

func TestParseIDNamesTheCause(t *testing.T) {
	for _, c := range []struct {
		text, cause string
		kind        error
	}{
		{"", "empty", strconv.ErrSyntax},
		{"-5", "sign", strconv.ErrSyntax},
		{"+5", "sign", strconv.ErrSyntax},
		{" 5", "' ' is not a decimal digit", strconv.ErrSyntax},
		{"0x1f", "'x' is not", strconv.ErrSyntax},
		{"1_000", "'_' is not", strconv.ErrSyntax},
		{"１２", "'１' is not", strconv.ErrSyntax},
		{"12.0", "float", strconv.ErrSyntax},
		{"1.29403E+18", "digits were lost when it was saved", strconv.ErrSyntax},
		{"1,29403E+18", "digits were lost when it was saved", strconv.ErrSyntax},
		{"1e18", "digits were lost", strconv.ErrSyntax},
		{"9223372036854775808", "out of range", strconv.ErrRange},
		{"18446744073709551617", "out of range", strconv.ErrRange},
		{strings.Repeat("9", 1<<20), "out of range", strconv.ErrRange},
	} {
		id, err := firn.ParseID(c.text)
		if id != 0 || !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.cause) || len(err.Error()) > 200 {
			t.Errorf("ParseID(%.30q) = %d, %.300v; want %v and %q", c.text, id, err, c.kind, c.cause)
		}
	}
}
