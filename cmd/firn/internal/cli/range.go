package cli

import (
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/usertime"
	"github.com/firn-id/firn/internal/layout"
)

func newRangeCommand() *cobra.Command {
	var l firn.Layout
	var source layoutSource
	var asJSON, partition bool
	var widen time.Duration
	zone := time.UTC
	cmd := &cobra.Command{
		Use:   "range FROM TO",
		Short: "Print the smallest and largest ID of a span of time",
		Long: `Print the smallest and the largest ID of the span that starts at FROM and ends just
before TO, for "WHERE id BETWEEN first AND last". A tick that the span only touches
counts whole, so two spans that meet can share IDs.

--partition prints the span's first ID and the first of the next span, for
"FROM (first) TO (next)" and "VALUES LESS THAN (next)". Such neighbours meet exactly:
a tick that straddles their boundary goes to the later one. If no BIGINT is left
for next, it is MAXVALUE.

A time is a date (its start), a date and a time, RFC 3339, Unix milliseconds, or now.
One without an offset is in UTC, or in the zone of --tz.

An ID's time may differ from when it was issued, so no --widen is sure to catch
every ID of the span. 1s covers the default --max-lead and --max-age if a tick is
at most 500ms and all clocks are right. Add what the generators' clocks were off
by: after a wall clock steps back an hour, IDs stay ahead of it for 16 hours.

` + layoutSourceHelp,
		Example: `  firn range 2024-01-01 2024-02-01
  firn range --partition 2024-01-01 2024-02-01
  firn range --tz Europe/Paris --widen 1s '2024-03-01 09:00' '2024-03-01 17:30'
  firn range --layout discord --json 2024-01-01T00:00:00Z now`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return usagef("give two times, as in 'firn range 2024-01-01 2024-02-01'; quote one that has a space")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			var span [2]time.Time
			for i, now := 0, time.Now(); i < len(span); i++ {
				var err error
				if span[i], err = usertime.Parse(args[i], zone, now); err != nil {
					return usageError{err}
				}
			}
			switch {
			case widen < 0:
				return usagef("--widen %s would narrow the span; give a positive duration", widen)
			case widen > 0 && partition:
				return usagef("--widen would make partitions overlap; leave it out with --partition")
			case span[1].Before(span[0]):
				return usagef("TO is before FROM; swap them")
			case span[1].Equal(span[0]) && len(args[1]) == len(time.DateOnly):
				return usagef("the span ends just before TO, so it is empty; for that whole day end it at %s",
					span[1].AddDate(0, 0, 1).Format(time.DateOnly))
			}
			if err := source.resolve(cmd); err != nil {
				return err
			}
			first, last, err := l.Range(span[0].Add(-widen), span[1].Add(widen))
			if err != nil {
				return err
			}
			name, end := "last", last.String()
			if partition {
				name = "next"
				if end, err = partitionEnd(layout.Of(l), first, span[1]); err != nil {
					return err
				}
			}
			out := output(cmd)
			if asJSON {
				fmt.Fprintf(out, `{"first":"%d","%s":"%s"}`+"\n", first, name, end)
			} else {
				fmt.Fprintf(out, "%d\n%s\n", first, end)
			}
			return out.Flush()
		},
	}
	source.add(cmd.Flags(), &l)
	addZoneFlag(cmd.Flags(), &zone, "read times in")
	cmd.Flags().DurationVar(&widen, "widen", 0, "start this much earlier and end this much later")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object with first and last, or first and next")
	cmd.Flags().BoolVar(&partition, "partition", false, "print the first ID of the next span in place of the last of this one")
	return cmd
}

// partitionEnd returns the bound of a partition that starts at first and whose
// neighbour starts at a time.
func partitionEnd(s *layout.Spec, first firn.ID, at time.Time) (string, error) {
	tick := s.TickHolding(at)
	if tick > s.LastTick && s.MaxID() == math.MaxInt64 {
		return "MAXVALUE", nil
	}
	next := firn.ID(tick << s.TimeShift())
	if next <= first {
		return "", usagef("the partition would be empty, as the next one starts in the same tick of %s; end it at %s or later",
			s.Tick, s.TimeOf(tick+1).Format(time.RFC3339Nano))
	}
	return next.String(), nil
}
