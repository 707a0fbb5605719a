package veil_test

import (
	"encoding/hex"
	"fmt"
	"log"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/veil"
)

func ExampleCipher_WithPrefix() {
	key, _ := hex.DecodeString("000102030405060708090a0b0c0d0e0f") // yours is a secret
	cipher, err := veil.New(key, firn.Layout{}, "order")
	if err != nil {
		log.Fatal(err)
	}
	orders, err := cipher.WithPrefix("ord_", firn.Base62)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(orders.Format(1541815603606036480))
	fmt.Println(orders.Parse("ord_0Ipm1IbnLSo"))
	fmt.Println(orders.Parse("usr_0Ipm1IbnLSo"))
	// Output:
	// ord_0Ipm1IbnLSo <nil>
	// 1541815603606036480 <nil>
	// 0 firn: "usr_0Ipm1IbnLSo" does not start with the prefix "ord_"
}

func TestPrefixes(t *testing.T) {
	js, _ := firn.ParseLayout("js")
	c, err := veil.New(make([]byte, 16), js, "order")
	if err != nil {
		t.Fatal(err)
	}
	const all, fixed = "decimal base32 base36 base58 base64 crockford base62 hex", "crockford base62 hex"
	r := rand.New(rand.NewPCG(1, 2))
	for prefix, forms := range map[string]string{
		"": all, "ord_": all, "2-": all, "a.B:": all, strings.Repeat("x", 31) + "_": all, "ORD": "decimal " + fixed, "v2": fixed,
		"_ord_": "", "-": "", "or d_": "", "o,d_": "", "=1_": "", "订_": "", "ord_\n": "", strings.Repeat("x", 32) + "_": "",
	} {
		for e := firn.Decimal; e <= firn.Hex; e++ {
			p, err := c.WithPrefix(prefix, e)
			if (err == nil) != strings.Contains(forms, e.String()) {
				t.Errorf("%q before %v: %v", prefix, e, err)
			}
			if err != nil {
				continue
			}
			id := firn.ID(1 + r.Int64N(1<<53-1))
			public, _ := c.Veil(id)
			text, _ := p.Format(id)
			if back, err := p.Parse(text); text != prefix+e.Format(public) || back != id || err != nil {
				t.Errorf("%d gave %q, and that %d, %v", id, text, back, err)
			}
			for _, bad := range []string{"", prefix, "usr_" + e.Format(public), text + " ", prefix + e.Format(0), prefix + e.Format(1<<53)} {
				if id, err := p.Parse(bad); id != 0 || err == nil {
					t.Errorf("%q and %v: %q was read as %d", prefix, e, bad, id)
				}
			}
			if text, err := p.Format(0); text != "" || err == nil {
				t.Errorf("zero gave %q", text)
			}
		}
	}
}
