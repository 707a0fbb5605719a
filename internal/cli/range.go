package cli

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/firn-id/firn"
)

func init() { register(newRangeCommand) }

func newRangeCommand() *cobra.Command {
	var l firn.Layout
	var asJSON bool
	var widen time.Duration
	zone := time.UTC
	cmd := &cobra.Command{
		Use:   "range FROM TO",
		Short: "Print the smallest and largest ID of a span of time",
		Long: `Print the smallest and the largest ID of the span that starts at FROM and ends just
before TO, for "WHERE id BETWEEN first AND last" and for partition bounds.

A time is a date (its start), a date and a time, RFC 3339, or now. One without an
offset is in UTC, or in the zone of --tz.

An ID's time may differ a little from when it was issued. To catch every ID issued
during the span, add --widen with the generators' MaxLead: 1s by default, or
two ticks if that is more.`,
		Example: `  firn range 2024-01-01 2024-02-01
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
				if span[i], err = parseSpanTime(args[i], zone, now); err != nil {
					return err
				}
			}
			switch {
			case widen < 0:
				return usagef("--widen %s would narrow the span; give a positive duration", widen)
			case span[1].Before(span[0]):
				return usagef("TO is before FROM; swap them")
			case span[1].Equal(span[0]) && len(args[1]) == len(time.DateOnly):
				return usagef("the span ends just before TO, so it is empty; for that whole day end it at %s",
					span[1].AddDate(0, 0, 1).Format(time.DateOnly))
			}
			first, last, err := l.Range(span[0].Add(-widen), span[1].Add(widen))
			if err != nil {
				return err
			}
			out := output(cmd)
			if asJSON {
				fmt.Fprintf(out, `{"first":"%d","last":"%d"}`+"\n", first, last)
			} else {
				fmt.Fprintf(out, "%d\n%d\n", first, last)
			}
			return out.Flush()
		},
	}
	addLayoutFlag(cmd.Flags(), &l)
	addZoneFlag(cmd.Flags(), &zone, "read times in")
	cmd.Flags().DurationVar(&widen, "widen", 0, "start this much earlier and end this much later")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object with first and last")
	return cmd
}

var spaceAfterDate = regexp.MustCompile(`^(\d{4}-\d\d-\d\d) +`)

func parseSpanTime(text string, zone *time.Location, now time.Time) (time.Time, error) {
	s := spaceAfterDate.ReplaceAllString(strings.ToUpper(strings.TrimSpace(text)), "${1}T")
	if s == "NOW" {
		return now, nil
	}
	for _, form := range []string{time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		if wall, err := time.Parse(form, s); err == nil {
			t, _ := time.ParseInLocation(form, s, zone)
			if form == time.DateOnly {
				return startOfDay(t, wall), nil
			}
			if !onlyReading(t, wall) {
				return t, usagef("the clocks of %s skip or repeat %q; add its offset, as in %s", zone, text, t.Format(time.RFC3339))
			}
			return t, nil
		}
		for _, offset := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"} {
			if t, err := time.Parse(form+offset, s); err == nil && form != time.DateOnly {
				return t, nil
			}
		}
	}
	return time.Time{}, usagef("%.60q is not a time; write 2024-01-31, '2024-01-31 09:30', 2024-01-31T09:30:00+01:00 or now", text)
}

// startOfDay corrects t where the clocks skip midnight and put it in the day before.
func startOfDay(t, day time.Time) time.Time {
	if t.Day() != day.Day() {
		_, t = t.ZoneBounds()
	}
	return t
}

// onlyReading reports whether t is the one instant at which its zone's clocks
// show what wall shows in UTC.
func onlyReading(t, wall time.Time) bool {
	readings := map[int]bool{}
	for _, near := range []time.Time{t.Add(-24 * time.Hour), t, t.Add(24 * time.Hour)} {
		_, offset := near.Zone()
		if _, then := wall.Add(-time.Duration(offset) * time.Second).In(t.Location()).Zone(); then == offset {
			readings[offset] = true
		}
	}
	return len(readings) == 1
}
