// Package ladder holds the Snowflake designs that lead up to firn's, one idea
// each, so that a benchmark can show what each idea buys. They are safe for
// concurrent use, but reserve nothing and trust the clock: they are for
// measuring only. All issue as worker 0.
package ladder

import "time"

// Epoch is the start of tick 0 in Unix milliseconds. A tick is a millisecond.
const Epoch = 1288834974657

// timeShift is how many bits the worker and the sequence share.
const timeShift = 22

// SeqBits is the width of the sequence, from 10 to 21.
type SeqBits uint

// A position is tick<<SeqBits | sequence, so adding one to the last position
// of a tick gives the first of the next. The masks spare each shift a check of
// its range.

func (b SeqBits) first(tick int64) int64    { return tick << (b & 63) }
func (b SeqBits) tick(position int64) int64 { return position >> (b & 63) }
func (b SeqBits) id(position int64) int64 {
	return b.tick(position)<<timeShift | position&(b.first(1)-1)
}

// Time returns the start of an ID's tick.
func Time(id int64) time.Time { return time.UnixMilli(Epoch + id>>timeShift) }

func tickNow() int64 { return time.Now().UnixMilli() - Epoch }
