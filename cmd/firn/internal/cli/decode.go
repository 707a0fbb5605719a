package cli

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // --tz must also work on Windows and in bare containers

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/decoded"
)

func newDecodeCommand() *cobra.Command {
	in := idInput{doubt: "if another layout made it, name that with --layout, and if it is veiled, unveil it first"}
	var asJSON, asCSV, withHolder bool
	zone := time.UTC
	cmd := &cobra.Command{
		Use:   "decode [ID...]",
		Short: "Show the time, worker and sequence of IDs",
		Long: `Show the time, worker and sequence of IDs: as a table on a terminal, and else as
tab-separated lines with no header.

` + idInputHelp + "\n\n" + layoutSourceHelp + "\n\n" + scanHelp,
		Example: `  firn decode 1541815603606036480
  firn decode --layout discord --tz Europe/Paris 175928847299117063
  firn next -n 3 | firn decode --json
  firn decode --namespace orders 2136428085679202823
  firn decode --file orders.csv --column order_id --csv
  firn decode --scan --file app.log
  tail -f app.log | firn decode --annotate
  firn decode --holder --store redis://redis.example 2136428085679202823`,
		RunE: func(cmd *cobra.Command, args []string) error {
			in.scan = in.scan || in.annotate
			switch {
			case in.scan && (in.Column != "" || in.Encoding != firn.Decimal):
				return usagef("--scan and --annotate search all the text for decimal IDs, so they cannot go with --column or --from")
			case in.annotate && (asJSON || asCSV):
				return usagef("--annotate prints the text as it came; for --json or --csv, use --scan")
			}
			var holders holderEncoder
			if withHolder {
				readOnly(cmd, args)
				st, err := in.source.open(cmd)
				if err != nil {
					return err
				}
				defer st.Close()
				if err := lookUpHolders(cmd, st, in.source.namespace, &in, &holders); err != nil {
					return err
				}
			} else if err := in.resolveLayout(cmd, args); err != nil {
				return err
			}
			var e idEncoder = decoded.NewEncoder(in.Layout).In(zone)
			if withHolder {
				holders.idEncoder, e = e, &holders
			}
			switch {
			case in.annotate:
				return in.each(cmd, args, decodedNote(e))
			case asJSON:
				return in.each(cmd, args, e.AppendJSON)
			case asCSV:
				return in.each(cmd, args, decodedCSV(e))
			case isTerminalStream(cmd.OutOrStdout()):
				return in.each(cmd, args, decodedTable(e))
			}
			return in.each(cmd, args, func(b []byte, id firn.ID) []byte { return e.AppendRow(b, id, '\t') })
		},
	}
	in.add(cmd)
	in.source.add(cmd.Flags(), &in.Layout)
	cmd.Flags().BoolVar(&in.scan, "scan", false, "find the IDs in any text, such as a log")
	cmd.Flags().BoolVar(&in.annotate, "annotate", false, "print each line of any text with its IDs' times and workers after it")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV with a header")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	addZoneFlag(cmd.Flags(), &zone, "show times in")
	cmd.Flags().BoolVar(&withHolder, "holder", false, "also show the pid and host that made each ID, from the store, whose layout is used")
	return cmd
}

// decodedCSV repeats nothing of the input, and no cell starts with a sign
// or an @, so a spreadsheet finds no formula to run.
func decodedCSV(e idEncoder) func([]byte, firn.ID) []byte {
	var names []string
	for _, c := range e.Columns() {
		names = append(names, c.Name)
	}
	header := strings.Join(names, ",") + "\n"
	return func(b []byte, id firn.ID) []byte {
		b, header = append(b, header...), ""
		return e.AppendRow(b, id, ',')
	}
}

// decodedTable takes its widths from the layout, so that it can stream.
func decodedTable(e idEncoder) func([]byte, firn.ID) []byte {
	columns := e.Columns()
	var names [][]byte
	for _, c := range columns {
		names = append(names, []byte(strings.ToUpper(c.Name)))
	}
	align := func(b []byte, cells [][]byte) []byte {
		for i, c := range columns {
			b = fmt.Appendf(b, "%-*s  ", max(c.Width, len(c.Name)), cells[i])
		}
		return bytes.TrimRight(b, " ")
	}
	header := append(align(nil, names), '\n')
	return func(b []byte, id firn.ID) []byte {
		b, header = append(b, header...), nil
		return align(b, bytes.Fields(e.AppendRow(nil, id, ' ')))
	}
}

// addZoneFlag adds --tz.
func addZoneFlag(flags *pflag.FlagSet, zone **time.Location, purpose string) {
	flags.Var(zoneValue{zone}, "tz", "the time zone to "+purpose+": a name such as Asia/Tokyo, an offset such as +05:30, or local")
	markSettings(flags, "tz")
}

// zoneValue is a time zone as a flag.
type zoneValue struct{ zone **time.Location }

func (v zoneValue) Type() string   { return "ZONE" }
func (v zoneValue) String() string { return (*v.zone).String() }

func (v zoneValue) Set(name string) error {
	switch strings.ToLower(name) {
	case "local":
		name = "Local"
	case "utc", "z":
		name = "UTC"
	}
	for _, form := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(form, name); err == nil {
			_, offset := t.Zone()
			*v.zone = time.FixedZone(name, offset)
			return nil
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return errors.New("give a name such as Asia/Tokyo, an offset such as +05:30, UTC or local")
	}
	*v.zone = zone
	return nil
}
