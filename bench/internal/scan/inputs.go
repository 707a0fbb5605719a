package scan

import (
	"fmt"
	"math/rand/v2"
	"time"
)

// blockRows is how many different rows there are; an input repeats them.
const blockRows = 10_000

// An input is a kind of file, and how to decode it.
type input struct {
	name, flag string
	head, tail string
	row        func(m *maker) string
}

// A maker makes the values of rows, and counts the IDs.
type maker struct {
	*rand.Rand
	row, ids int
}

func (m *maker) id() int64 {
	m.ids++
	return 1e18 + m.Int64N(9e17)
}

// rows returns a maker of rows with an ID and a number in them.
func rows(format string) func(*maker) string {
	return func(m *maker) string { return fmt.Sprintf(format, m.id(), m.IntN(1e5)) }
}

const object = `{"id":%d,"cents":%d,"name":"Ann Lee","note":"paid, with thanks"}`

var inputs = []input{
	{name: "list", row: func(m *maker) string { return fmt.Sprintln(m.id()) }},
	{name: "csv", head: "id,cents,name,note\n", row: rows("%d,%d,Ann Lee,paid with thanks\n")},
	{name: "quoted", head: "id,cents,name,note\n", row: rows(`%d,%d,"Lee, Ann","paid with ""thanks"""` + "\n")},
	{name: "breaks", head: "id,cents,name,note\n", row: rows("%d,%d,Ann Lee,\"paid,\nwith thanks\"\n")},
	{name: "tsv", head: "id\tcents\tname\tnote\n", row: rows("%d\t%d\tAnn Lee\t\"paid\" with thanks\n")},
	{name: "jsonl", row: rows(object + "\n")},
	{name: "array", head: "[", tail: "]", row: rows(object + ",")},
	{name: "scan", flag: "--scan", row: logLine},
	{name: "annotate", flag: "--annotate", row: logLine},
}

// block returns the rows that an input repeats, and how many IDs they hold.
func (in input) block() (block []byte, ids int) {
	m := &maker{Rand: rand.New(rand.NewPCG(1, 2))}
	for m.row = range blockRows {
		block = append(block, in.row(m)...)
	}
	return block, m.ids
}

// logLine has IDs among times, traces and floats.
func logLine(m *maker) string {
	at := time.UnixMilli(1735689600000 + int64(m.row)).UTC()
	var message string
	switch m.row % 3 {
	case 0:
		message = fmt.Sprintf("paid order=%d user=%d cents=%d", m.id(), m.id(), m.IntN(1e5))
	case 1:
		message = fmt.Sprintf("request path=/orders/%d?tab=2 status=200 seconds=%v", m.id(), m.Float64())
	default:
		message = fmt.Sprintf("heartbeat sent=%d phone=+4915%09d", at.UnixMilli(), m.IntN(1e9))
	}
	return fmt.Sprintf("time=%s level=INFO msg=%s trace=%016x%016x\n", at.Format(time.RFC3339Nano), message, m.Uint64(), m.Uint64())
}
