package idfile_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/idfile"
)

// In inputs and expectations <A>, <B> and <C> stand for IDs.
var expand = strings.NewReplacer("<A>", "1541815603606036481", "<B>", "1098230906194546688", "<C>", "1741610183685046273").Replace

// A transcript has a line for each call that a sink got.
type transcript struct {
	lines []string
	ids   []firn.ID
}

func (s *transcript) add(format string, args ...any) error {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
	return nil
}

func (s *transcript) ID(id firn.ID) error {
	s.ids = append(s.ids, id)
	return s.add("%d", id)
}

func (s *transcript) Bad(line int, cause error) error { return s.add("line %d: %v", line, cause) }
func (s *transcript) Warn(message string) error       { return s.add("warning: %s", message) }
func (s *transcript) Idle() error                     { return nil }

func read(src io.Reader, o idfile.Options) *transcript {
	s := new(transcript)
	if err := idfile.Read(context.Background(), src, o, s); err != nil {
		_ = s.add("error: %v", err)
	}
	return s
}

// check wants one line for each of want's parts between " | ". In a part, "..."
// stands for any text.
func (s *transcript) check(t *testing.T, want string) {
	t.Helper()
	if !slices.EqualFunc(s.lines, strings.Split(expand(want), " | "), func(got, want string) bool {
		start, later, loose := strings.Cut(want, "...")
		return got == want || loose && strings.HasPrefix(got, start) && strings.Contains(got, later)
	}) {
		t.Errorf("got  %.900s\nwant %s", strings.Join(s.lines, " | "), want)
	}
}

var cases = []struct{ name, column, input, want string }{
	{"list", "", "<A>\n<B>", "<A> | <B>"},
	{"untidy list", "", "\uFEFF\r\n  <A>\u00a0\r\n\r\n\"<B>\"\r'<C>\n", "<A> | <B> | <C>"},
	{"small IDs", "", "1\n2\n", "1 | 2"},
	{"list with a header", "", "Order ID\n<A>\n", "<A>"},
	{"list with a title and a header", "", "Export of 2024\norderId\n<A>\n", "<A>"},
	{"list with a title", "", "Orders\n\n<A>\n", "warning: line 1...heading | <A>"},
	{"list with commas", "", "<A>,\n<B>,\n<C>\n", "<A> | <B> | <C>"},
	{"one line of IDs", "", "<A> <B> <C>\n", "<A> | <B> | <C>"},
	{"one line with commas", "", "<A>, <B>\n", "<A> | <B>"},
	{"grouped thousands", "", "1,541,815,603,606,036,481\n1 098 230 906 194 546 688\n", "<A> | <B>"},
	{"exports joined", "", "\uFEFFid,n\n<A>,1\n\uFEFFid,n\n<B>,2\n", "<A> | <B>"},
	{"nothing", "", "\n", "warning: the input holds no IDs"},

	{"a word", "", "hello\n", "line 1: ...not an ID"},
	{"a word first", "", "not an id\n<A>\n", "line 1: ...--column | <A>"},
	{"a word under the header", "", "id\nhello\n<A>\n", "line 2: ...not an ID | <A>"},
	{"a bad number first", "", "12x\n\n<A>\n", "line 1: ...'x' | <A>"},
	{"bad numbers", "", "<A>\n-<B>\n0\n9223372036854775808\n<B>.0\n1541815603 606036481\n<C>\n",
		"<A> | line 2: ...sign | line 3: ...zero | line 4: ...out of range | line 5: ...float | line 6: ...' ' | <C>"},
	{"saved as a float", "", "id;n\n1,29403E+18;5\n1.29403E+18;6\n", "line 2: ...lost when it was saved | line 3: ...lost when it was saved"},
	{"a float is not cut at its comma", "", "1,29403E+18\n1,5\n", "line 1: ...lost | line 2: ...','"},
	{"floats with a long exponent", "", "8.1234567890123E+017\t2017-01-05\n8.2234567890123E+017\t2017-02-01\n", "line 1: ...lost | line 2: ...lost"},
	{"such floats beside IDs", "", "key,f\n<A>,1.2E+017\n", "<A>"},
	{"many floats", "", "id\n" + strings.Repeat("1.2E+18\n", 4), "line 2: ...lost | line 3: ...lost | line 4: ...lost | line 5: ...lost"},
	{"a workbook", "", "PK\x03\x04\x14\x00", "error: ...save the sheet as CSV"},

	{"CSV", "", "n,order,at\n1,<A>,1656432460105\n2,<B>,1550673626837\n", "<A> | <B>"},
	{"CSV with no header", "", "a,<A>\nb,<B>\n", "<A> | <B>"},
	{"CSV with a bad first row", "", "1,oops\n2,<B>\n", "line 1: ...not an ID | <B>"},
	{"CSV with a title", "", "sep=;\nOrders;;\nRows;2;\n;;\nname;key;n\n\"Lee; \"\"Ann\"\"\"; <A> ;1\n;;\n\"two\nlines\";=\"<B>\";2\nx;y;3\n",
		"<A> | <B> | line 10: ...not an ID"},
	{"TSV", "", "name\tid\nLee, Ann\t<A>\n\t<B>\n", "<A> | <B>"},
	{"psql", "", " n |  id\n---+-----\n 1 | <A>\n(1 row)\n", "<A>"},
	{"mysql", "", "+---+\n| id |\n+---+\n| <A> |\n+---+\n", "<A>"},
	{"small IDs under id", "", "n,id\n7,1\n8,2\n", "1 | 2"},
	{"a header alone", "", "order_id,name\n", "warning: the input holds no IDs"},
	{"missing values", "", "n,id\n1,<A>\n2,\n3,NULL\n4,\\N\n", "<A> | warning: 3 rows...line 3"},
	{"missing values of R and Python", "parent", "id,parent\n<A>,NA\n<B>,<A>\n<C>,NaN\n<C>,None\n", "<A> | warning: 3 rows...line 2"},
	{"row names", "key", "\"key\"\t\"n\"\n\"1\"\t<A>\t5\n\"2\"\t<B>\t6\n", "<A> | <B>"},
	{"row names and one column", "key", "\"key\"\n\"1\"\t<A>\n\"2\"\t<B>\n", "<A> | <B>"},
	{"row names and two columns of IDs", "b", "a,b\n1,<A>,<B>\n", "error: the header is one cell shorter..."},
	{"row names and small IDs", "id", "id,n\n1,7,8\n", "error: the header is one cell shorter..."},
	{"a last column with no name", "id", "n,id\n1,<A>,note\n", "<A>"},
	{"a separator after each row", "id", "n,id\n1,7,\n2,8,\n", "7 | 8"},
	{"small IDs beside links", "", "id,link\n1,/p/<A>\n2,/p/<B>\n", "1 | 2"},
	{"a short row", "", "n,id\n1,<A>\n2\n", "<A> | line 3: ...ends before column 2"},
	{"a shifted row", "", "name,n,id\nAnn,1,<A>\nLee, Bo,2,<B>\n", "<A> | line 3: ...another column"},
	{"a shifted row of IDs", "id", "name,user,id\nAnn,<C>,<A>\nLee, Bo,<C>,<B>\n", "<A> | line 3: ...another column"},
	{"a stray quote", "", "id,name\n<A>,\"Ann\n<B>,\"Bo\"\n<C>,5\" nail\n", "<A> | <B> | <C>"},
	{"a quote never closed", "", "id,name\n<A>,\"Ann\n<B>,Bo\n", "<A> | <B>"},
	{"two columns", "", "id,user\n<A>,<B>\n", `error: several...: "id", "user"`},
	{"two columns, one damaged", "", "id,user\n1.2E+18,<B>\n", "error: several..."},
	{"no column", "", "a,b\n1,2\n", `error: no column...has "a", "b"`},
	{"column by name", "user_id", "user_id\n\nid,User ID\n<A>,<B>\n", "<B>"},
	{"column by number", "2", "id,user\n<A>,<B>\n", "<B>"},
	{"column of small IDs", "b", "a;b\n1;2\n", "2"},
	{"column unknown", "nope", "id,user\n<A>,<B>\n", `error: there is no column "nope"..."id", "user"`},
	{"column past the last", "3", "id,user\n<A>,<B>\n", "error: ...from 1 to 2"},
	{"column twice", "id", "id,id\n<A>,<B>\n", "error: columns 1 and 2..."},

	{"quotes as text", "", "id\tmood\ttext\n<A>\tup\t\"so it\n<B>\tup\tgoes\n<C>\tdown\ton\"\n<A>\tup\tend\n", "<A> | <B> | <C> | <A>"},
	{"quotes as text before the ID", "", "\"so,<A>\nit,<B>\ngoes\",<C>\n", "<A> | <B> | <C>"},
	{"quotes as text round a missing ID", "", "id\tt\n<A>\t\"a\n\tb\n\n<B>\tc\"\n", "<A> | <B> | warning: line 3 has no ID..."},
	{"quotes as text round small IDs", "", "id\tt\n1\t\"a\n2\tb\"\n", "1 | 2"},
	{"quotes as text in two cells", "", "a\tb\tid\n\"x\ty\"\t<A>\nx\ty\t<B>\n", "<A> | <B>"},
	{"quotes as text in the header", "", "id\t\"text\n<A>\tb\"\n<B>\tc\n", "<A> | <B>"},
	{"a quotation in a cell", "", "t\tid\n\"Hi\" she said\t<A>\n\"no\"\t<B>\n", "<A> | <B>"},
	{"an open quote with tabs", "", "id\ttext\n<A>\t\"open\n<B>\tb\n<C>\tc\n", "<A> | <B> | <C>"},
	{"bars never quote", "", " id | t\n----+---\n <A> | \"a\n <B> | b|c\n <C> | d\"\n(3 rows)\n", "<A> | <B> | <C>"},
	{"bars that draw nothing", "", "t|id\n\"a|b\"|<A>\nc|<B>\n", "<A> | <B>"},
	{"line breaks in cells", "", "id,t\n<A>,\"Ann\n12, Main St\"\n<B>,\"x\n\ny\"\n", "<A> | <B>"},
	{"line breaks in cells with tabs", "", "t\tid\n\"a\nb\"\t<A>\nc\t<B>\n", "<A> | <B>"},
	{"a short row with a quoted cell", "", "a,<A>,b,c\n\"d,e\",<B>,f\n", "<A> | <B>"},
	{"spaces round quoted cells", "", "t , id\n\"a, b\"  , <A>\n \"c\nd\" , \"<B>\" \n", "<A> | <B>"},
	{"a row in a cell of a file that quotes", "", "id,t\n<A>,\"see\n<B>,too\"\n<C>,\"a, b\"\n", "warning: quotes...lines 2 to 3 | <A> | <C>"},
	{"a row among the lines of a cell", "", "id,t\n<A>,\"see\n<B>,too\nand so on\"\n", "warning: quotes...lines 2 to 4 | <A>"},
	{"quotes that fit neither way", "", "id,t\n<A>,\"a\n<B>,b,c\n<C>,d\"\n", "line 2: ...ends on line 4 | <A> | <B> | <C>"},
	{"cut short inside quotes", "", "id,t\n<A>,\"a, b\"\n<B>,\"c", "<A> | line 3: ...no quote ends it | <B>"},
	{"an open quote before the ID", "", "t,id\na,<A>\n\"b\nc,<B>\n", "<A> | line 3: ...no quote ends it | <B>"},
	{"comments", "", "# made \"today\nt\tid\na\t<A>\n# <C>\n# 1 fan\t<B>\n", "<A> | <B>"},
	{"a row above the header", "id", "<A>,1\nid,n\n<B>,2\n", "warning: line 1...above the header | <B>"},
	{"a vector from R", "", "\"\",\"x\"\n\"1\",\"<A>\"\n\"2\",\"<B>\"\n", "<A> | <B>"},
	{"a vector from R with tabs", "", "\"x\"\n\"1\"\t\"<A>\"\n\"2\"\t\"<B>\"\n", "warning: line 1...heading | <A> | <B>"},
	{"a series from pandas", "", ",0\n0,<A>\n1,<B>\n", "<A> | <B>"},
	{"a column of times", "", "created_ns,n\n1656432460105318427,1\n1656432461250774193,2\n", `warning: "created_ns"...time | 1656432460105318427 | 1656432461250774193`},
	{"a key of times", "", `{"startTimeUnixNano":"1656432460105318427"}`, "warning: ...time | 1656432460105318427"},
	{"a header in GBK", "订单", "\xb6\xa9\xb5\xa5,n\n<A>,1\n", "error: ...not UTF-8, so give --column the column's number"},
	{"two columns in GBK", "", "\xb6\xa9\xb5\xa5,\xd3\xc3\n<A>,<B>\n", `error: several...: "1", "2"`},
	{"a NUL at the start", "", "a\x00,id\n1,<A>\n", "<A>"},

	{"a log", "", "level=INFO order=<A> n=3\nGET /orders/<B> 200\nstarted\n", "error: ...--scan"},
	{"a log with brackets", "", "[2024-05-01 10:00:00] paid <A>\n[2024-05-01 10:00:01] paid <B>\n", "error: ...--scan"},
	{"a log with commas", "", "INFO 10:00:00,123 paid <A>\nINFO 10:00:01,456 paid <B>\n", "error: ...--scan"},
	{"a log without IDs", "", "starting up\nlistening on 80\ngot a signal\nshutting down\n", "error: ...--scan"},
	{"a table with spaces", "", "ID    WORKER\n<A>  378\n", "error: ...--scan"},
	{"a table in a box", "", "┌────┬───┐\n│ id │ n │\n├────┼───┤\n│ <A> │ a|b │\n│ <B> │ 2 │\n└────┴───┘\n", "error: ...--scan"},
	{"a record to several lines", "", "-[ RECORD 1 ]--\nid | <A>\nn  | 7\n-[ RECORD 2 ]--\nid | <B>\nn  | 8\n", "error: ...--scan"},
	{"a script", "", "var posts = [\n {\n  \"span\": [\n   \"3\",\n   \"77\"\n  ],\n  \"id\": \"<A>\"\n }\n]\n", "error: ...--scan"},

	{"array", "", `[<A>, "<B>", null]`, "<A> | <B> | warning: line 1 has no ID..."},
	{"array of objects", "", "[\n {\"n\": 1,\n  \"id\": \"x\"},\n {\"id\": <B>},\n]\n", "line 3: ...not an ID | <B>"},
	{"array with bad elements", "", "[<A>,\n1.5e18,\n-1,true,<B>]", "<A> | line 2: ...lost | line 3: ...sign | line 3: ...true | <B>"},
	{"array cut short", "", "[<A>,10982309", "<A> | line 1: ...no end"},
	{"array not closed", "", "[<A>,\n", "<A> | line 2: ...cut short"},
	{"array without a comma", "", "[\n<A>\n<B>\n]", "<A> | line 3: ...comma"},
	{"JSON lines", "", `{"id":<A>,"s":"}\"{","x":NaN}` + "\n" + `{"\u0069d":"<B>"}` + "\n{}\n", "<A> | <B> | warning: line 3..."},
	{"JSON lines with bad ones", "", "{\"id\":<A>}\n{\"id\":1\n{\"id\":<B>}\n{id:2}\noops\n{\"id\":<C>}",
		"<A> | line 2: ...no end | <B> | line 4: ...not valid JSON | line 5: ...not a JSON | <C>"},
	{"wrapped list", "", `{"count":2,"data":[{"id":"<A>"},{"id":"<B>"}]}`, "<A> | <B>"},
	{"MongoDB", "_id", `{"_id":{"$numberLong":"<A>"},"n":{"$numberLong":"<C>"}}` + "\n" + `{"_id":<B>}`, "<A> | <B>"},
	{"MongoDB's whole path", "_id.$numberLong", `{"_id":{"$numberLong":"<A>"}}`, "<A>"},
	{"NaN in a wrapped list", "", `{"data":[{"id":NaN,"x":-Infinity},{"id":<A>}]}`, "<A> | warning: line 1 has no ID..."},
	{"a list from Python", "", "['<A>', \"1,098,230,906,194,546,688\"]", "<A> | <B>"},
	{"a bad element of several lines", "", "[\n {\n  \"id\": oops,\n  \"u\": {\"id\": 5}\n },\n {\n  \"id\": <B>\n },\n {\"id\": <C>}\n]\n",
		"line 2: ...not valid JSON on line 3 | warning: lines 3 to 5... | <B> | <C>"},
	{"a bad element in one line", "", `[{"id":<A>},{id:1},{"id":<B>}]`, "<A> | line 1: ...the rest of the line was not read"},
	{"two keys", "", `{"id":<A>,"user":{"id":<B>}}`, `error: several...: "id", "user.id"`},
	{"outer key", "id", `{"id":<A>,"user":{"id":<B>}}`, "<A>"},
	{"nested key", "user.id", `{"id":<A>,"user":{"id":<B>}}`, "<B>"},
	{"key unknown", "nope", `{"id":<A>}`, `error: there is no column...has "id"`},
}

func TestRead(t *testing.T) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC))) // when the IDs have been made
				input, o := expand(c.input), idfile.Options{Column: c.column}
				read(strings.NewReader(input), o).check(t, c.want)
				read(iotest.OneByteReader(strings.NewReader(input)), o).check(t, c.want)
			})
		})
	}
}

func TestUTF16(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, mark := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			input, _ := unicode.UTF16(order, mark).NewEncoder().String(expand("name\t订单\r\nZoë\t<A>\r\n"))
			want := map[unicode.BOMPolicy]string{unicode.UseBOM: "<A>", unicode.IgnoreBOM: "error: ...UTF-16 without a byte-order mark"}[mark]
			read(strings.NewReader(input), idfile.Options{Column: "订单"}).check(t, want)
			read(strings.NewReader(input), idfile.Options{}).check(t, want)
		}
	}
}

func TestLayoutAndEncoding(t *testing.T) {
	js, _ := firn.ParseLayout("js")
	read(strings.NewReader(expand("n,key\n1,519691468800000\n2,<A>\n")), idfile.Options{Layout: js}).
		check(t, "519691468800000 | line 3: ...does not fit")
	read(strings.NewReader("id\n4zzv4rZaYpk\nnpL6MjP8Qfd\n"), idfile.Options{Encoding: firn.Base58}).
		check(t, "<A> | line 3: ...out of range")
}

// The sample ends inside a record, which must not make good input look bad.
func TestCutSampleIsNotTakenForProse(t *testing.T) {
	for start, record := range map[string]string{
		"id,note\n": "7,\"" + strings.Repeat("see <A>\n", 300) + "\"\n",
		"":          `{"id":7,"note":"` + strings.Repeat("see <A> ", 300) + "\"}\n",
	} {
		if s := read(strings.NewReader(expand(start+strings.Repeat(record, 400))), idfile.Options{}); len(s.ids) != 400 || len(s.lines) != 400 {
			t.Errorf("%q: %d IDs in %.200q", start, len(s.ids), s.lines)
		}
	}
}

// endless repeats a byte.
type endless byte

func (e endless) Read(b []byte) (int, error) {
	for i := range b {
		b[i] = byte(e)
	}
	return len(b), nil
}

func TestLimits(t *testing.T) {
	long := strings.Repeat("7", 1<<20+1)
	for name, c := range map[string]struct{ input, want string }{
		"first line": {long + "\n<A>\n", "line 1: ...1 MiB | <A>"},
		"later line": {"<A>\n" + long + "\n<B>\n", "<A> | line 2: ...1 MiB | <B>"},
		"JSON line":  {`{"id":<A>}` + "\n" + `{"id":` + long + "}\n" + `{"id":<B>}`, "<A> | line 2: ...1 MiB | <B>"},
		"cells":      {"id,n\n<A>,1\n" + strings.Repeat(",", 20_000) + "\n<B>,2\n", "<A> | line 3: ...16,384 | <B>"},
		"row":        {"id,t\n<A>,\"a, b\"\n<B>,\"" + long[:1<<19] + "\n<C>," + long[:1<<19] + "\n<A>,c\"\n", "<A> | line 3: ...1 MiB | <B> | <C> | <A>"},
		"nesting":    {`{"id":<A>}` + "\n" + strings.Repeat(`{"a":`, 20_000) + "1" + strings.Repeat("}", 20_000), "<A> | line 2: ...depth"},
	} {
		t.Run(name, func(t *testing.T) { read(strings.NewReader(expand(c.input)), idfile.Options{}).check(t, c.want) })
	}
	read(endless(0), idfile.Options{}).check(t, "line 1: ...1 MiB | error: line 1 has no end...")

	// An array is a stream, and may be longer than a line.
	array := "[" + strings.Repeat(expand("<A>,"), 60_000) + "1]"
	if s := read(strings.NewReader(array), idfile.Options{}); len(s.ids) != 60_001 || len(s.lines) != 60_001 {
		t.Errorf("%d IDs in %d lines", len(s.ids), len(s.lines))
	}
}

// If each of these lines started a search to the end, the test would take hours.
func TestRecordsThatNeverEndTakeLinearTime(t *testing.T) {
	const n = 100_000
	for start, line := range map[string]string{"id,n\n<A>,1\n": `a","b`, `{"id":<A>}` + "\n": `{"a":[`} {
		s := read(strings.NewReader(expand(start)+strings.Repeat(line+"\n", n)), idfile.Options{})
		if len(s.ids) != 1 || len(s.lines) != n+1 {
			t.Errorf("%s: %d IDs in %d lines", line, len(s.ids), len(s.lines))
		}
	}
}

func TestFailedReadYieldsNoCutID(t *testing.T) {
	src := io.MultiReader(strings.NewReader(expand("<A>\n10982309")), iotest.ErrReader(errors.New("disk on fire")))
	read(src, idfile.Options{}).check(t, "<A> | error: disk on fire")
}

func TestLiveStreamIsAnsweredAndCanBeInterrupted(t *testing.T) {
	for _, input := range []string{"<A>\n", "n,id\n1,<A>\n", `{"id":<A>}` + "\n"} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			src, w := io.Pipe()
			defer w.Close()
			s, done := new(transcript), make(chan error)
			go func() { done <- idfile.Read(ctx, src, idfile.Options{}, s) }()
			time.Sleep(time.Minute)
			_, _ = io.WriteString(w, expand(input))
			time.Sleep(time.Second)
			synctest.Wait()
			s.check(t, "<A>")
			cancel()
			if err := <-done; !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
}

// Whatever stands round a column of IDs, in a table that quotes or one that does
// not, those IDs come back and nothing is said.
func TestRandomTablesRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for round := range 1500 {
		separator, end, quotes := string(",;\t|"[r.IntN(4)]), []string{"\n", "\r\n", "\r"}[r.IntN(3)], r.IntN(3)
		pieces := []string{"a", "é", "\xff", " ", ",", ";", "\t", "|", `"`, `"`, `"`, "\n", "7", "'", "-", "# ", `\`}
		if quotes == 0 {
			pieces = slices.DeleteFunc(pieces, func(p string) bool { return p == separator || p == "\n" })
		}
		var text strings.Builder
		write := func(cells []string) {
			for i, cell := range cells {
				if quotes == 2 || quotes == 1 && strings.ContainsAny(cell, separator+"\"\n") {
					cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
				}
			}
			text.WriteString(strings.Join(cells, separator) + end)
		}
		header := []string{"name", "note", "city", "size"}[:1+r.IntN(4)]
		column := r.IntN(len(header))
		header[column] = "order_id"
		write(header)
		want := make([]firn.ID, 1+r.IntN(8))
		if round%300 == 0 {
			want = make([]firn.ID, 8000) // more than a sample
		}
		for i := range want {
			cells := make([]string, len(header))
			for j := range cells {
				for range r.IntN(6) {
					cells[j] += pieces[r.IntN(len(pieces))]
				}
			}
			want[i] = firn.ID(r.Int64() | 1<<60 | 1)
			cells[column] = want[i].String()
			write(cells)
		}
		if s := read(strings.NewReader(text.String()), idfile.Options{}); !slices.Equal(s.ids, want) || len(s.lines) != len(want) {
			t.Fatalf("%.600q gives %.600s", text.String(), strings.Join(s.lines, " | "))
		}
	}
}

// Any input is read to an end, gives the same in pieces as whole, and yields no
// ID whose digits it does not have.
func FuzzRead(f *testing.F) {
	for _, c := range cases {
		f.Add(expand(c.input), c.column)
	}
	digits := func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}
	f.Fuzz(func(t *testing.T, input, column string) {
		synctest.Test(t, func(t *testing.T) {
			o := idfile.Options{Column: column}
			whole, pieces := read(strings.NewReader(input), o), read(iotest.OneByteReader(strings.NewReader(input)), o)
			if len(input) < 1<<14 && !slices.Equal(whole.lines, pieces.lines) {
				t.Fatalf("whole %q, in pieces %q", whole.lines, pieces.lines)
			}
			for _, id := range whole.ids {
				if id <= 0 || !strings.Contains(input, `\u`) && !strings.Contains(strings.Map(digits, input), id.String()) {
					t.Fatalf("read %d", id)
				}
			}
		})
	})
}

// No text in the other cells of a table that does not quote costs it a row.
func FuzzPlainRows(f *testing.F) {
	f.Add("\"a\tb\tc\td\"\t\"\t\"\"\t# x\t\" ", uint8(1))
	f.Fuzz(func(t *testing.T, text string, column uint8) {
		text = strings.Map(func(r rune) rune {
			if r == '\n' || r == '\r' || '0' <= r && r <= '9' {
				return '"'
			}
			return r
		}, text)
		insert := func(cells []string, cell string) string {
			return strings.Join(slices.Insert(slices.Clone(cells), int(column%3), cell), "\t") + "\n"
		}
		input, want := insert([]string{"a", "b"}, "id"), []firn.ID(nil)
		for cells := range slices.Chunk(strings.Split(text, "\t"), 2) {
			want = append(want, 1541815603606036481+firn.ID(len(want)))
			input += insert(append(cells, "")[:2], want[len(want)-1].String())
		}
		if s := read(strings.NewReader(input), idfile.Options{Column: "id"}); !slices.Equal(s.ids, want) {
			t.Fatalf("%q gives %q", input, s.lines)
		}
	})
}
