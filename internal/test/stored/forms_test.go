package stored

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/veil"
)

// convert returns id in a form, and the ID that text in that form stands for.
func convert(t *testing.T, form string, id firn.ID, text string) (written string, read firn.ID) {
	var data []byte
	var writeErr, readErr error
	switch name, spec, _ := strings.Cut(form, ":"); name {
	case "text":
		data, writeErr = id.MarshalText()
		readErr = read.UnmarshalText([]byte(text))
	case "json":
		data, writeErr = json.Marshal(id)
		readErr = json.Unmarshal([]byte(text), &read)
	case "binary":
		stored, err := hex.DecodeString(text)
		check(t, err)
		data, writeErr = id.MarshalBinary()
		data, readErr = hex.AppendEncode(nil, data), read.UnmarshalBinary(stored)
	case "sql":
		stored, err := strconv.ParseInt(strings.TrimPrefix(text, "int64:"), 10, 64)
		check(t, err)
		value, err := id.Value()
		data, writeErr, readErr = fmt.Appendf(nil, "%T:%[1]v", value), err, read.Scan(stored)
	case "veil":
		cipher, err := veil.New([]byte(veilKey), parseLayout(t, spec), "order")
		check(t, err)
		stored, err := firn.ParseID(text)
		check(t, err)
		public, err := cipher.Veil(id)
		data, writeErr = []byte(public.String()), err
		read, readErr = cipher.Unveil(stored)
	default:
		encoding, err := firn.ParseEncoding(name)
		check(t, err)
		data = encoding.Append(nil, id)
		read, readErr = encoding.Parse(text)
	}
	check(t, writeErr)
	check(t, readErr)
	return string(data), read
}

func TestAnIDKeepsItsForms(t *testing.T) {
	eachRelease(t, releases, func(t *testing.T, commit string) {
		for _, line := range readLines(t, commit, "forms.txt") {
			var form, text string
			var n int64
			_, err := fmt.Sscan(line, &form, &n, &text)
			check(t, err)
			if written, read := convert(t, form, firn.ID(n), text); written != text || read != firn.ID(n) {
				t.Errorf("%s: now it is written as %s and read as %d", line, written, read)
			}
		}
	})
}

func TestALayoutsTextKeepsItsMeaning(t *testing.T) {
	eachRelease(t, releases[1:], func(t *testing.T, commit string) {
		for _, line := range readLines(t, commit, "layouts.jsonl") {
			var stored struct {
				Layout firn.Layout
				ID     firn.ID
				Parts  json.RawMessage
			}
			check(t, json.Unmarshal([]byte(line), &stored))
			parts, err := json.Marshal(stored.Layout.Decode(stored.ID))
			if check(t, err); string(parts) != string(stored.Parts) || !strings.Contains(line, strconv.Quote(stored.Layout.String())) {
				t.Errorf("%s: now it is %v, with the parts %s", line, stored.Layout, parts)
			}
		}
	})
}
