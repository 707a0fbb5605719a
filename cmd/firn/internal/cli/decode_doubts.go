package cli

import (
	"fmt"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/idscan"
)

// unlikelyTimes counts the IDs that are outside the layout's window.
type unlikelyTimes struct {
	advice  string // without it there is no warning
	n, told int

	// Of the first:
	id    firn.ID
	file  string
	since time.Time
}

func (u *unlikelyTimes) add(id firn.ID, file string) {
	if u.n++; u.n == 1 {
		u.id, u.file, u.since = id, file, time.Now()
	}
}

// warning returns nothing if the latest one still holds.
func (u *unlikelyTimes) warning(w *idscan.Window) string {
	if u.told == u.n {
		return ""
	}
	if u.told = u.n; u.n == 1 {
		return fmt.Sprintf("%swarning: %s; %s", u.file, w.Explain(u.id), u.advice)
	}
	return fmt.Sprintf("warning: %d IDs have unlikely times, the first: %s%s; %s", u.n, u.file, w.Explain(u.id), u.advice)
}

// scanDoubts sums up the doubts on the lines of one input.
type scanDoubts struct {
	outside, floats, times lineCount
	firstOutside           firn.ID
}

type lineCount struct{ n, firstLine int }

func (c *lineCount) add(line, n int) {
	if c.n == 0 {
		c.firstLine = line
	}
	c.n += n
}

func (s *scanDoubts) add(line int, d idscan.Doubts) {
	s.floats.add(line, d.Floats)
	s.times.add(line, d.Times)
	if d.Outside != 0 {
		if s.outside.add(line, 1); s.outside.n == 1 {
			s.firstOutside = d.Outside
		}
	}
}

func (s *scanDoubts) report(sink *idSink) (err error) {
	warn := func(c lineCount, format, more string) {
		if c.n > 0 && err == nil {
			err = sink.Warn(fmt.Sprintf(format, c.n, c.firstLine) + more)
		}
	}
	warn(s.outside, "long numbers were not taken for IDs, on %d of the lines: on line %d, ",
		sink.window.Explain(s.firstOutside)+"; if they are IDs, name their layout with --layout, or give them without --scan")
	warn(s.floats, "floats as large as IDs were left out, %d in all, the first on line %d",
		"; if they were IDs, their last digits may be lost, so export them again as text")
	warn(s.times, "numbers with the name of a time were taken for IDs, %d in all, the first on line %d",
		"; they may be Unix times, so choose the IDs with --column if you can")
	return err
}
