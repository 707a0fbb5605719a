package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/cli"
)

func TestPrefixedPublicIDs(t *testing.T) {
	t.Setenv("FIRN_KEY", "000102030405060708090a0b0c0d0e0f")
	const id, bare, public = "1541815603606036480\n", "0Ipm1IbnLSo", "ord_0Ipm1IbnLSo"
	const unveil, lacks = "unveil --kind order --from base62 --prefix ord_ ", `does not start with the prefix "ord_"`
	runIDCases(t, []idCase{
		{"veil --kind order --to base62 --prefix ord_", "id\n" + id, 0, public + "\n", ""},
		{"veil --kind order --prefix ORD", id, 0, "ORD254972014567783190\n", ""},
		{"unveil --kind order --prefix ORD ORD254972014567783190", "", 0, id, ""},
		{"unveil --kind order --prefix 2- --from crockford --to hex 2-072EQP91ZMYRP", "", 0, "1565a11f6217a000\n", ""},
		{unveil + public + "," + public, "", 0, id + id, ""},
		{unveil, "\uFEFFord_id\r\n" + public + "\r\n \"" + public + "\"\r\n", 0, id + id, ""},
		{unveil, "id,user,order\n" + id[:19] + ",usr_" + bare + "," + public + "\n2,,\n", 0, id, "line 3 has no ID"},
		{unveil, `["` + public + `"]`, 0, id, ""},
		{unveil, `{"id":"usr_` + bare + `","order":{"id":"` + public + `"}}`, 0, id, ""},
		{"unveil --kind order --prefix ord_", "id,public\n" + id[:19] + ",ord_254972014567783190\n", 0, id, ""},
		{"unveil --kind order --prefix ord_ --from base36", "ord_id,ord_total\nord_" + firn.Base36.Format(254972014567783190) + ",5\n", 0, id, ""},

		{unveil + bare, "", 1, "", lacks},
		{unveil + "ORD_" + bare, "", 1, "", lacks},
		{unveil + "ord_", "", 1, "", "after the prefix"},
		{unveil + "ord_ord_" + bare, "", 1, "", "after the prefix"},
		{unveil + public[:14], "", 1, "", "11 symbols"},
		{unveil, "usr_" + bare + "\n" + public + "\n", 1, id, lacks},
		{unveil, bare + "\n" + public + "\n", 1, id, lacks},
		{unveil, "usr_" + bare + ",ann\n" + public + ",bo\n", 1, id, lacks},
		{unveil, `["usr_` + bare + `"]`, 1, "", lacks},
		{unveil + "-c order", "order,name\nusr_" + bare + ",ann\n", 1, "", lacks},
		{unveil, "order,name\nusr_" + bare + ",ann\n", 2, "", `"ord_" and then base62`},
		{"unveil --prefix ord_", "254972014567783190\n", 1, "", lacks},
		{"unveil --prefix ord_ 254,972,014,567,783,190", "", 1, "", lacks},
		{"unveil --from base62 " + public, "", 1, "", "'_' is not"},
		{"unveil", "ord_254972014567783190\n", 1, "", "with --prefix"},

		{"veil --prefix " + strings.Repeat("o", 32) + " --kind order", id, 0, strings.Repeat("o", 32) + "254972014567783190\n", ""},
		{"veil --prefix " + strings.Repeat("o", 33), id, 2, "", "up to 32"},
		{"veil --prefix a,b_", id, 2, "", "up to 32"},
		{"veil --prefix==1_", id, 2, "", "up to 32"},
		{"veil --prefix v2", id, 2, "", "write v2_"},
		{"unveil --prefix ord --from base58 ord4zzv4rZaYpj", "", 2, "", "write ord_"},
	})
}

func TestUnveilUndoesVeilInEveryForm(t *testing.T) {
	t.Setenv("FIRN_KEY", "000102030405060708090a0b0c0d0e0f")
	random := rand.New(rand.NewPCG(1, 2))
	var ids strings.Builder
	for range 200 {
		fmt.Fprintln(&ids, 1<<57+random.Int64N(1<<60))
	}
	for e := firn.Decimal; e <= firn.Hex; e++ {
		for _, prefix := range []string{"", "ord_", "2-", "shop:v1."} {
			var public bytes.Buffer
			cli.Main([]string{"veil", "--to", e.String(), "--prefix", prefix}, strings.NewReader(ids.String()), &public, io.Discard)
			runIDCases(t, []idCase{{"unveil --from " + e.String() + " --prefix=" + prefix, public.String(), 0, ids.String(), ""}})
		}
	}
}

func TestUnveilWarnsOnceOfUnlikelyTimes(t *testing.T) {
	const key = "000102030405060708090a0b0c0d0e0f"
	t.Setenv("FIRN_KEY", key)
	var ids, public strings.Builder
	for i := range 50 {
		fmt.Fprintln(&ids, 1541815603606036480+int64(i))
	}
	cli.Main([]string{"veil", "--kind", "order"}, strings.NewReader(ids.String()), &public, io.Discard)
	for _, c := range []struct {
		key, kind string
		warnings  int
	}{{key, "order", 0}, {key, "user", 1}, {key + key, "order", 1}} {
		t.Setenv("FIRN_KEY", c.key)
		var out, said strings.Builder
		status := cli.Main([]string{"unveil", "--kind", c.kind}, strings.NewReader(public.String()), &out, &said)
		if status != 0 || strings.Count(out.String(), "\n") != 50 || strings.Count(said.String(), "the key, --kind") != c.warnings {
			t.Errorf("%+v: status %d, messages %q", c, status, &said)
		}
	}
}

func TestDecodeFromFixedWidths(t *testing.T) {
	const line = "1541815603606036480\t2022-06-28T16:07:40.105Z\t378\t0\n"
	runIDCases(t, []idCase{
		{"decode --from base62 1ptWyK4WgZU", "", 0, line, ""},
		{"decode --from HEX", "n,order\n1,1565A11F6217A000\n", 0, line, ""},
		{"decode --from hex 565a11f6217a000", "", 1, "", "16 symbols"},
		{"decode --from base63 1", "", 2, "", "crockford, base62, hex"},
	})
}
