package idscan_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/idscan"
	"github.com/firn-id/firn/cmd/firn/internal/lines"
)

// In texts and expectations <A> and <B> stand for IDs.
var expand = strings.NewReplacer("<A>", "1541815603606036481", "<B>", "2136428085679202823").Replace

// atNewYear runs test with the clock at the start of 2027.
func atNewYear(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)))
		test(t)
	})
}

func parseLayout(t *testing.T, spec string) firn.Layout {
	t.Helper()
	l, err := firn.ParseLayout(spec)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func find(w *idscan.Window, text string) string {
	ids, _ := w.Find(nil, []byte(text))
	return strings.Trim(fmt.Sprint(ids), "[]")
}

// Each of these holds <A> and no other ID.
var holders = []string{
	"<A>", "order=<A> n=3", "/orders/<A>?tab=2", "<@<A>>", "<@!<A>>", "│<A>│", "订单<A>已支付", "订单-<A>",
	"x<A>", "id<A>", "e<A>", "feed<A>", "ord_<A>", "order-<A>", "7-<A>", "--<A>", "a - <A>", "orders.<A>.json", "see...<A>.",
	"<A>.1.jpg", "<A>.0.jpg", "<A>.720p", "<A>.2_small", "v1.<A>.png", "<A>_1", "<A>created", "1,<A>,5", "0<A>", "\xff<A>\xe4\x00",
	"\x1b[32m<A>\x1b[0m", "\x1b[38;5;208m<A>", "\x1b[2K<A>", "\x1b[1morder\x1b[0m-<A>",
	"q=a%20<A>%20b", "%22<A>%22", "a%2C<A>", "a%3d<A>", "%E5%8D%95<A>", "a%2520<A>", "q=a+<A>", "LIKE '%<A>%'", "100%<A>",
	`\u003d<A>`, `\u0022<A>\u0022`, `\x22<A>\x22`, `a\n<A>`,
}

// None of these holds an ID.
var others = []string{
	"-<A>", "n=-<A>", "(−<A>)", "+<A>", "\x1b[31m-<A>", "<A>0", "9<A>", "<A><A>", "00<A>", "9223372036854775808", "18446744073709551617",
	"0.<A>", " .<A>", "<A>.0", "<A>.25.", "<A>.0e5", "<A>e5", "<A>E+05", "1.541815603606036481e18",
	"4bf92f<A>abc4736", "4bf92f00aa11b<A>", "<A>abcdefabcdefa", "0x<A>", "0xff<A>", "a%3D4bf92f00aa11b<A>", "0000000000000<A>",
	"1798761600", "1798761600000", "13179370605", "8613179370605", "+491517937060512", "(415) 555-0132",
	"span=4111111111111111", "span=a541815603606036", "span=0541815603606036", "12345678-1234-4234-8234-123456789012",
	"00-12345678901234567890123456789012-9234567890123456-01", "3.14159265358979", "0.30000000000000004", "%", "%2", `\u12`,
}

func TestFind(t *testing.T) {
	atNewYear(t, func(t *testing.T) {
		w := idscan.NewWindow(firn.Layout{})
		for _, text := range holders {
			if got := find(w, expand(text)); got != expand("<A>") {
				t.Errorf("%q holds %q", text, got)
			}
		}
		for text, want := range map[string]string{
			"<A>-<B>,<A>":            "<A> <B> <A>",
			"LIKE '%<B>%'":           "<B>",
			"a%20<B>":                "<B>",
			"a%2081384788765712384":  "81384788765712384",
			"0081384788765712384":    "81384788765712384",
			"1798761600000000":       "", // Unix microseconds
			"at 20270101000000123 Z": "",
		} {
			if got := find(w, expand(text)); got != expand(want) {
				t.Errorf("%q holds %q, want %s", text, got, want)
			}
		}
		for _, spec := range []string{"twitter", "discord", "sonyflake", "instagram", "cosid", "js"} {
			w := idscan.NewWindow(parseLayout(t, spec))
			for _, text := range others {
				if got := find(w, expand(text)); got != "" {
					t.Errorf("%s: %q holds %s", spec, text, got)
				}
			}
		}
	})
}

func TestWindow(t *testing.T) {
	atNewYear(t, func(t *testing.T) {
		const day = 24 * time.Hour
		for _, c := range []struct {
			spec  string
			ahead time.Duration
			want  bool
		}{
			{"twitter", 0, true}, {"twitter", day, true}, {"twitter", day + time.Second, false},
			{"twitter", -5780 * day, true}, {"twitter", -5790 * day, false},
			{"js", 0, true}, {"js", -2500 * day, true}, {"mastodon", 0, true}, {"baidu", -1000 * day, true},
			{"js,epoch=2026-12-31", 0, true}, {"twitter,epoch=2026-12-31", -23 * time.Hour, true},
			{"twitter,epoch=2026-12-31T23:59:59Z", 0, true}, {"twitter,epoch=2026-12-31", time.Minute - day, false},
		} {
			l := parseLayout(t, c.spec)
			id, err := l.Compose(firn.Parts{Time: time.Now().Add(c.ahead), Worker: 0, Sequence: 1})
			if got := find(idscan.NewWindow(l), "200 id="+id.String()+" 1999"); err != nil || got != map[bool]string{true: id.String()}[c.want] {
				t.Errorf("%s, %v ahead: found %q for %d, %v", c.spec, c.ahead, got, id, err)
			}
		}

		w := idscan.NewWindow(firn.Layout{})
		later, _ := firn.Layout{}.Compose(firn.Parts{Time: time.Now().Add(7 * day)})
		if ids, d := w.Find(nil, []byte("1798761600000 "+later.String())); ids != nil || d.Outside != later {
			t.Errorf("found %v, and %d outside", ids, d.Outside)
		}
		if time.Sleep(7 * day); !w.Holds(later) {
			t.Error("the window does not follow the clock")
		}
	})
}

// scan returns the lines joined again, and the IDs.
func scan(t *testing.T, src io.Reader) (whole string, ids []firn.ID) {
	var b bytes.Buffer
	w := idscan.NewWindow(firn.Layout{})
	in := lines.New(t.Context(), src, func() error { return nil })
	for l, ok := in.Next(); ok; l, ok = in.Next() {
		b.Write(l.Text)
		b.Write(l.End)
		ids, _ = w.Find(ids, l.Text)
	}
	return b.String(), ids
}

func TestDoubts(t *testing.T) {
	atNewYear(t, func(t *testing.T) {
		w := idscan.NewWindow(firn.Layout{})
		for text, want := range map[string]idscan.Doubts{
			"1.098230906194547e+18,<A>.0":                                  {Floats: 2},
			"5;1,29403E+18;1.2E18;8.1234567890123E+017":                    {Floats: 3},
			"1.5e3 6.02e+23 -1.2E+18 0.<A> 1798761600000000.25 <A>.1.jpg":  {},
			`"time_ns":<A> ts=<A> createdAt: '<A>' \"timeUnixNano\":\"<A>`: {Times: 4},
			`time_id=<A> chat=<A> dns:<A> look at <A> {"at":1,"id":<A>}`:   {},
		} {
			if _, got := w.Find(nil, []byte(expand(text))); got != want {
				t.Errorf("%q gives %+v, want %+v", text, got, want)
			}
		}
	})
}

// ragged cuts reads short at random.
type ragged struct {
	io.Reader
	r *rand.Rand
}

func (r ragged) Read(b []byte) (int, error) { return r.Reader.Read(b[:min(len(b), 1+r.r.IntN(200))]) }

// IDs that are strewn among other numbers come back, and so does the text.
func TestRandomTextRoundTrips(t *testing.T) {
	atNewYear(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(15, 16))
		for range 200 {
			text := "log: "
			var want []firn.ID
			for range r.IntN(100) {
				id := firn.ID(5e16 + r.Int64N(2e18))
				switch r.IntN(3) {
				case 0:
					text += expand(others[r.IntN(len(others))])
				case 1:
					text += fmt.Sprintf("%016x%016x %016x %v", r.Uint64(), r.Uint64(), r.Uint64(), r.Float64())
				default:
					holder := holders[r.IntN(len(holders))]
					if ambiguous := holder == "0<A>" || holder == "100%<A>" || holder == "a%2520<A>"; !ambiguous || id/1e18 == 1 {
						text, want = text+strings.ReplaceAll(holder, "<A>", id.String()), append(want, id)
					}
				}
				text += []string{" ", "\t", "\n", "\r\n", "\r", "，"}[r.IntN(6)]
			}
			if whole, ids := scan(t, ragged{strings.NewReader(text), r}); whole != text || !slices.Equal(ids, want) {
				t.Fatalf("%q gives %v, want %v", text, ids, want)
			}
		}
	})
}

// Any text gives the same in pieces as whole, and comes back as it was. An ID is
// the end of a run of digits, and one that stands between spaces is always found.
func FuzzScan(f *testing.F) {
	for _, text := range slices.Concat(holders, others) {
		f.Add(expand(text), "\r\n")
	}
	runs := regexp.MustCompile(`\d+`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const planted firn.ID = 1098230906194546688
		text := "> " + before + " " + planted.String() + " " + after
		whole, ids := scan(t, strings.NewReader(text))
		inPieces, idsInPieces := scan(t, ragged{strings.NewReader(text), rand.New(rand.NewPCG(uint64(len(text)), 1))})
		if whole != text || inPieces != text || !slices.Equal(ids, idsInPieces) || !slices.Contains(ids, planted) {
			t.Fatalf("whole %q, %v; in pieces %q, %v", whole, ids, inPieces, idsInPieces)
		}
		rest := runs.FindAllString(text, -1)
		for _, id := range ids {
			i := slices.IndexFunc(rest, func(run string) bool { return strings.HasSuffix(run, id.String()) })
			if i < 0 || id < 1e16 {
				t.Fatalf("found %d", id)
			}
			rest = rest[i+1:]
		}
	})
}
