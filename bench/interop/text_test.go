package interop

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bwmarrin/snowflake"

	"github.com/firn-id/firn"
)

func TestTextFormsAreBwmarrins(t *testing.T) {
	forms := map[firn.Encoding]struct {
		format func(snowflake.ID) string
		parse  func(string) (snowflake.ID, error)
	}{
		firn.Decimal: {snowflake.ID.String, snowflake.ParseString},
		firn.Base32:  {snowflake.ID.Base32, func(s string) (snowflake.ID, error) { return snowflake.ParseBase32([]byte(s)) }},
		firn.Base36:  {snowflake.ID.Base36, snowflake.ParseBase36},
		firn.Base58:  {snowflake.ID.Base58, func(s string) (snowflake.ID, error) { return snowflake.ParseBase58([]byte(s)) }},
		firn.Base64:  {snowflake.ID.Base64, snowflake.ParseBase64},
	}
	r := rand.New(rand.NewPCG(1, 2))
	ids := []int64{0, 1, math.MaxInt64}
	for range 20_000 {
		ids = append(ids, r.Int64()>>r.IntN(63))
	}
	for _, n := range ids {
		ours, theirs := firn.ID(n), snowflake.ID(n)
		for e, form := range forms {
			weRead, ourErr := e.Parse(form.format(theirs))
			theyRead, theirErr := form.parse(e.Format(ours))
			if e.Format(ours) != form.format(theirs) || weRead != ours || theyRead != theirs || ourErr != nil || theirErr != nil {
				t.Fatalf("%s of %d: ours %q (%v), theirs %q (%v)", e, n, e.Format(ours), ourErr, form.format(theirs), theirErr)
			}
		}
		ourJSON, _ := ours.MarshalJSON()
		theirJSON, _ := theirs.MarshalJSON()
		ourBytes, _ := ours.MarshalBinary()
		if theirBytes := theirs.IntBytes(); !bytes.Equal(ourJSON, theirJSON) || !bytes.Equal(ourBytes, theirBytes[:]) {
			t.Fatalf("%d: ours %s and %x, theirs %s and %x", n, ourJSON, ourBytes, theirJSON, theirBytes)
		}
	}
}

// The benchmarks call both libraries as a program would, directly, so that
// either may be inlined. Results go to these so that they are kept.
var (
	textSink  string
	bytesSink []byte
	idSink    int64
)

const samples = 256

func sampleIDs() (ids [samples]int64) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range ids {
		ids[i] = 1541815603606036480 + r.Int64N(1<<58)
	}
	return ids
}

func pair(b *testing.B, form string, ours, theirs func(i uint8)) {
	for _, lib := range []struct {
		name string
		op   func(uint8)
	}{{"bwmarrin", theirs}, {"firn", ours}} {
		b.Run("form="+form+"/lib="+lib.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := range b.N {
				lib.op(uint8(i))
			}
		})
	}
}

func BenchmarkFormat(b *testing.B) {
	ids := sampleIDs()
	pair(b, "decimal",
		func(i uint8) { textSink = firn.ID(ids[i]).String() },
		func(i uint8) { textSink = snowflake.ID(ids[i]).String() })
	pair(b, "base32",
		func(i uint8) { textSink = firn.Base32.Format(firn.ID(ids[i])) },
		func(i uint8) { textSink = snowflake.ID(ids[i]).Base32() })
	pair(b, "base36",
		func(i uint8) { textSink = firn.Base36.Format(firn.ID(ids[i])) },
		func(i uint8) { textSink = snowflake.ID(ids[i]).Base36() })
	pair(b, "base58",
		func(i uint8) { textSink = firn.Base58.Format(firn.ID(ids[i])) },
		func(i uint8) { textSink = snowflake.ID(ids[i]).Base58() })
	pair(b, "base64",
		func(i uint8) { textSink = firn.Base64.Format(firn.ID(ids[i])) },
		func(i uint8) { textSink = snowflake.ID(ids[i]).Base64() })
	pair(b, "json",
		func(i uint8) { bytesSink, _ = firn.ID(ids[i]).MarshalJSON() },
		func(i uint8) { bytesSink, _ = snowflake.ID(ids[i]).MarshalJSON() })
}

func BenchmarkParse(b *testing.B) {
	// Each library gets the type that its function takes.
	var texts [samples]string
	var raw [samples][]byte
	prepare := func(e firn.Encoding, quote string) {
		for i, id := range sampleIDs() {
			texts[i] = quote + e.Format(firn.ID(id)) + quote
			raw[i] = []byte(texts[i])
		}
	}
	prepare(firn.Decimal, "")
	pair(b, "decimal",
		func(i uint8) { keep(firn.ParseID(texts[i])) },
		func(i uint8) { keep(snowflake.ParseString(texts[i])) })
	prepare(firn.Base32, "")
	pair(b, "base32",
		func(i uint8) { keep(firn.Base32.Parse(texts[i])) },
		func(i uint8) { keep(snowflake.ParseBase32(raw[i])) })
	prepare(firn.Base36, "")
	pair(b, "base36",
		func(i uint8) { keep(firn.Base36.Parse(texts[i])) },
		func(i uint8) { keep(snowflake.ParseBase36(texts[i])) })
	prepare(firn.Base58, "")
	pair(b, "base58",
		func(i uint8) { keep(firn.Base58.Parse(texts[i])) },
		func(i uint8) { keep(snowflake.ParseBase58(raw[i])) })
	prepare(firn.Base64, "")
	pair(b, "base64",
		func(i uint8) { keep(firn.Base64.Parse(texts[i])) },
		func(i uint8) { keep(snowflake.ParseBase64(texts[i])) })
	prepare(firn.Decimal, `"`)
	var ours firn.ID
	var theirs snowflake.ID
	pair(b, "json",
		func(i uint8) { keep(ours, ours.UnmarshalJSON(raw[i])) },
		func(i uint8) { keep(theirs, theirs.UnmarshalJSON(raw[i])) })
}

func keep[ID ~int64](id ID, err error) {
	if err != nil {
		panic(err)
	}
	idSink = int64(id)
}
