package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/layout"
	"github.com/firn-id/firn/internal/reserve"
)

func newInitCommand() *cobra.Command {
	var flags storeFlags
	var spec firn.Layout
	var setup reserve.Setup
	var above string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Create a namespace, or widen its pool or raise its floor",
		Long: `Create a namespace, or widen its pool or raise its floor. It can be run again.

Only the first namespace of a file or SQLite store needs no init, so that a
mistyped name or an emptied store cannot start a second space of the same IDs.

The layout is fixed for good. The pool is the workers that firn may use, and the
floor an ID that all of firn's stay above. A running generator keeps the pool
and floor it started with until it next leases its first worker.`,
		Example: `  firn init --namespace orders --layout twitter,epoch=2025-01-01
  firn init --workers 512-1023        # leave 0-511 to another generator
  firn init --above 1541815603606036480`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("layout") {
				setup.Layout = layout.Of(spec)
			}
			if cmd.Flags().Changed("above") {
				id, err := firn.ParseID(above)
				if err != nil {
					return usagef("--above: %s", layout.Reason(err))
				}
				setup.Floor = int64(id)
			}
			st, err := flags.open(cmd)
			if err != nil {
				return err
			}
			defer st.Close()
			ctx, cancel := context.WithTimeout(cmd.Context(), storeTimeout)
			defer cancel()
			space, err := reserve.Init(ctx, st, flags.namespace, setup)
			if errors.As(err, new(reserve.SetupError)) {
				return usageError{err}
			}
			if err != nil {
				return err
			}
			if first := space.Layout.TimeOf(space.FirstTick()); first.After(time.Now()) {
				cmd.PrintErrf("firn: the namespace has no ID before %s\n", first.Format(timeFormat))
			}
			if end := space.Layout.End(); end.Before(time.Now()) {
				cmd.PrintErrf("firn: the layout ran out at %s, so it has no ID left to issue\n", end.Format(timeFormat))
			}
			out := output(cmd)
			describeSpace(out, space)
			return out.Flush()
		},
	}
	flags.add(cmd.Flags())
	addLayoutFlag(cmd.Flags(), &spec)
	cmd.Flags().StringVar(&setup.Pool, "workers", "", "the `POOL` of workers that firn may use: 512-1023 or datacenter=3 (default all)")
	cmd.Flags().StringVar(&above, "above", "", "an `ID` that all of firn's must exceed; up to a day ahead")
	markSettings(cmd.Flags(), "workers", "above")
	return cmd
}

func describeSpace(out io.Writer, s *reserve.Space) {
	fmt.Fprintf(out, "namespace  %s\nlayout     %s\npool       %s\nfloor      %d\n", s.Name, s.Layout, s.Pool, s.Floor)
}
