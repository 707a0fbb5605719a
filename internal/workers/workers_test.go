package workers

import (
	"strings"
	"testing"

	"github.com/firn-id/firn/internal/layout"
)

func TestParse(t *testing.T) {
	spec, err := layout.Parse("time=41,datacenter=2,machine=3,process=2,seq=12")
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		"":                                     "0-127",
		" 7 ":                                  "7",
		"32-63, 5,4,64":                        "4-5,32-64",
		"datacenter=3":                         "96-127",
		"datacenter=0,2":                       "0-31,64-95",
		"datacenter=1,machine=5,process=2":     "54",
		"process=1,datacenter=0,machine=0-2":   "1,5,9",
		"ordinal":                              "6",
		"ordinal+32":                           "38",
		"datacenter=1,machine=ordinal":         "56-59",
		"128":                                  "error: too large",
		"datacenter=4":                         "error: holds 0 to 3",
		"rack=1":                               "error: no worker field",
		"-1":                                   "error: write a number",
		"9-3":                                  "error: rising range",
		"1,,2":                                 "error: write a number",
		"99999999999999999999":                 "error: write a number",
		"3,datacenter=1":                       "error: not both",
		"ordinal+x":                            "error: ordinal+32",
		strings.Repeat("1,", maxTextLen) + "1": "error: limit",
	} {
		set, err := Parse(text, spec, "orders-6.orders.svc")
		if problem, bad := strings.CutPrefix(want, "error: "); bad {
			if err == nil || !strings.Contains(err.Error(), problem) {
				t.Errorf("Parse(%.40q): %v, want an error with %q", text, err, problem)
			}
		} else if err != nil || set.String() != want {
			t.Errorf("Parse(%q) = %s, %v; want %s", text, set, err, want)
		}
	}
	if _, err := Parse("ordinal", spec, "orders-7d9f8-x2kq"); err == nil {
		t.Error("a Deployment's pod got an ordinal")
	}
	wide, _ := layout.Parse("time=20,machine=40,process=2,seq=1")
	if _, err := Parse("process=1", wide, ""); err == nil {
		t.Error("2^40 ranges were accepted")
	}
}

func TestSetOperations(t *testing.T) {
	set := Of(9, 1, 2, 3, 7)
	lower, upper := set.Halves()
	for _, c := range [][2]string{
		{lower.String(), "1-3"},
		{upper.String(), "7,9"},
		{set.Without(2).String(), "1,3,7,9"},
		{Range(0, 1).Without(0).String(), "1"},
		{set.Intersect(Range(3, 8)).String(), "3,7"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
	if set.Len() != 5 || set.At(3) != 7 || !set.Has(9) || set.Has(8) || set.Has(10) {
		t.Errorf("Len, At or Has is wrong for %s", set)
	}
}
