package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/shard"
)

// nextBatch is how many IDs are issued at a time.
const nextBatch = 2048

func newNextCommand() *cobra.Command {
	var flags generatorFlags
	var counterFlags counterFlags
	var count int64
	var tag, shardKey string
	var dated bool
	var to firn.Encoding
	cmd := &cobra.Command{
		Use:   "next",
		Short: "Print new IDs, one a line",
		Long: `Print new IDs in ascending order, one a line, in decimal unless --to names
another text form.

IDs are unique among all who share the store and the namespace. The default
store is a directory of this user on this host. A namespace needs 'firn init'
first, unless it is the first one of a file or SQLite store.

With --shard the IDs carry a key, such as a customer's number, in their last field.
A layout that leaves that field to the caller needs --shard, and no other takes it.

With --tag the numbers come from that counter instead (see 'firn tags'). Of the
other flags, only -n, --to, --dated, --store, --namespace, --leaf-table and
--max-wait apply. Dated numbers have a format of their own, and take no --to.`,
		Example: `  firn next
  firn next -n 1000000 > ids.txt
  firn next --to base62
  firn next --namespace orders --layout time=41,worker=7,seq=8,shard=7,caller=shard --shard 1001
  firn next --tag invoice
  firn next --store postgres://firn@db.example/orders --namespace orders`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{givesBack: "its workers"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if count < 1 {
				return usagef("-n %d: ask for at least 1", count)
			}
			sharded := cmd.Flags().Changed("shard")
			if sharded && cmd.Flags().Changed("tag") {
				return usagef("a counter's numbers have no shard; give --shard or --tag, not both")
			}
			if dated && cmd.Flags().Changed("to") {
				return usagef("a dated number has the format that 'firn tags format' has set; give --dated or --to, not both")
			}
			key, err := shard.Parser(flags.config.Layout)(shardKey)
			if sharded && err != nil {
				return usageError{err}
			}
			if cmd.Flags().Changed("tag") {
				return printTagged(cmd, &flags, &counterFlags, tag, dated, count, to)
			}
			if dated {
				return usagef("--dated needs --tag TAG")
			}
			if !sharded && shard.Needed(flags.config.Layout) {
				return usagef("the layout has shards, so an ID needs a key: give --shard KEY")
			}
			st, err := flags.open(cmd)
			if err != nil {
				return err
			}
			defer st.Close()
			gen, err := flags.start(cmd)
			if err != nil {
				return err
			}
			// The IDs are good even if the worker cannot be given back, and that is logged.
			defer gen.Close()
			// A signal also ends a wait for IDs.
			defer context.AfterFunc(cmd.Context(), func() { _ = gen.Close() })()
			if sharded {
				return printIDs(cmd, func(ids []firn.ID) error { return key.Fill(gen, ids) }, count, to)
			}
			return printIDs(cmd, gen.Fill, count, to)
		},
	}
	cmd.Flags().Int64VarP(&count, "count", "n", 1, "how many IDs to print")
	cmd.Flags().StringVar(&tag, "tag", "", "print the next numbers of the counter `TAG`: 1, 2, 3")
	cmd.Flags().StringVar(&shardKey, "shard", "", "set the caller's field to `KEY`, a number from 0 to 2^64-1, modulo its range")
	cmd.Flags().BoolVar(&dated, "dated", false, "with --tag, print its dated numbers, in the format that 'firn tags format' has set")
	cmd.Flags().Var(encodingValue{&to}, "to", "the text form to print: "+encodingNames())
	flags.add(cmd.Flags())
	counterFlags.add(cmd.Flags())
	return cmd
}

// printIDs prints count numbers from fill, and all it got even if fill fails.
func printIDs[N firn.ID | int64](cmd *cobra.Command, fill func([]N) error, count int64, to firn.Encoding) error {
	out := numberOutput(cmd)
	ids := make([]N, min(count, nextBatch))
	var text []byte
	for ; count > 0; count -= int64(len(ids)) {
		ids = ids[:min(count, nextBatch)]
		err := fill(ids)
		if cmd.Context().Err() != nil {
			err = errInterrupted
		}
		if err != nil {
			return err
		}
		text = text[:0]
		for _, id := range ids {
			text = append(to.Append(text, firn.ID(id)), '\n')
		}
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	return nil
}
