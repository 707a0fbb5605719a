package veil

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/hex"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/firn-id/firn"
)

// NIST's FF1 samples 1 to 9. Their AES-128 and AES-192 keys are the start of the AES-256 one.
const nistKey = "2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94"

var nistSamples = []struct {
	keyBytes, radix  int
	tweak            string
	plain, encrypted string
}{
	{16, 10, "", "0123456789", "2433477484"},
	{16, 10, "9876543210", "0123456789", "6124200773"},
	{16, 36, "7777pqrs777", "0123456789abcdefghi", "a9tv40mll9kdu509eum"},
	{24, 10, "", "0123456789", "2830668132"},
	{24, 10, "9876543210", "0123456789", "2496655549"},
	{24, 36, "7777pqrs777", "0123456789abcdefghi", "xbj3kv35jrawxv32ysr"},
	{32, 10, "", "0123456789", "6657667009"},
	{32, 10, "9876543210", "0123456789", "1001623463"},
	{32, 36, "7777pqrs777", "0123456789abcdefghi", "xs8a0azh2avyalyzuwd"},
}

func TestNISTSamples(t *testing.T) {
	key, _ := hex.DecodeString(nistKey)
	for i, s := range nistSamples {
		block, _ := aes.NewCipher(key[:s.keyBytes])
		plain, _ := new(big.Int).SetString(s.plain, s.radix)
		want, _ := new(big.Int).SetString(s.encrypted, s.radix)
		if got := plainFF1(block, []byte(s.tweak), s.radix, len(s.plain), plain); got.Cmp(want) != 0 {
			t.Errorf("sample %d: the reference gives %s", i+1, got.Text(s.radix))
		}
		if !want.IsUint64() {
			continue // longer than any ID
		}
		f := newFF1(block, []byte(s.tweak), s.radix, len(s.plain))
		if got, back := f.encrypt(plain.Uint64()), f.decrypt(want.Uint64()); got != want.Uint64() || back != plain.Uint64() {
			t.Errorf("sample %d encrypts to %d and decrypts to %d", i+1, got, back)
		}
	}
}

// NIST has no sample in radix 2, so the reference that passes all nine stands in.
func TestCipherIsFF1InRadix2(t *testing.T) {
	r := rand.NewChaCha8([32]byte{})
	for width := minWidth; width <= 63; width++ {
		l, err := firn.ParseLayout(fmt.Sprintf("time=%d,seq=15", width-15))
		if err != nil {
			t.Fatal(err)
		}
		for kindLen := range 40 {
			key, kind := make([]byte, 16+kindLen%3*8), make([]byte, kindLen)
			_, _ = r.Read(key)
			_, _ = r.Read(kind)
			c, _ := New(key, l, string(kind))
			block, _ := aes.NewCipher(key)
			id := int64(r.Uint64()>>(64-width)) | 1
			want := plainFF1(block, kind, 2, width, big.NewInt(id))
			if got, err := c.Veil(firn.ID(id)); int64(got) != want.Int64() || err != nil {
				t.Fatalf("%d bits, a kind of %d bytes: got %d, %v; want %d", width, kindLen, got, err, want)
			}
		}
	}
}

// plainFF1 follows the standard's algorithm step by step, for d up to 16.
func plainFF1(block cipher.Block, tweak []byte, radix, n int, x *big.Int) *big.Int {
	power := func(m int) *big.Int { return new(big.Int).Exp(big.NewInt(int64(radix)), big.NewInt(int64(m)), nil) }
	bytesOf := func(v, size int) []byte { return big.NewInt(int64(v)).FillBytes(make([]byte, size)) }
	u, v := n/2, n-n/2
	left, right := new(big.Int).DivMod(x, power(v), new(big.Int))
	b := (new(big.Int).Sub(power(v), big.NewInt(1)).BitLen() + 7) / 8
	d := 4*((b+3)/4) + 4
	p := slices.Concat([]byte{1, 2, 1}, bytesOf(radix, 3), []byte{10, byte(u)}, bytesOf(n, 4), bytesOf(len(tweak), 4))
	for i := range 10 {
		pq := slices.Concat(p, tweak, make([]byte, 15-(len(tweak)+b)%16), []byte{byte(i)}, right.FillBytes(make([]byte, b)))
		cipher.NewCBCEncrypter(block, make([]byte, 16)).CryptBlocks(pq, pq)
		c := new(big.Int).SetBytes(pq[len(pq)-16:][:d])
		left, right = right, c.Mod(c.Add(c, left), power([]int{u, v}[i%2]))
	}
	return left.Add(left.Mul(left, power(v)), right)
}
