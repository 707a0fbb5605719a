package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firn-id/firn/internal/leafdb"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

// counterFlags say where the commands that use counters find them.
type counterFlags struct {
	leafTable string
}

func (f *counterFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.leafTable, "leaf-table", "",
		"keep the counters in Meituan Leaf's `TABLE`, usually leaf_alloc, in the database of a mysql:// store; it has no namespaces")
	markSettings(flags, "leaf-table")
}

// counters is a set with the connection that was opened for it, if any.
type counters struct {
	*segment.Set
	connection io.Closer
}

func (c counters) Close() error {
	if c.connection != nil {
		defer c.connection.Close()
	}
	return c.Set.Close()
}

// open opens the counters: Leaf's table if that was asked for, else those in
// cfg.Store, or in the store that where names if cfg has none. The caller
// closes them.
func (f *counterFlags) open(cmd *cobra.Command, where *storeFlags, cfg segment.Config) (counters, error) {
	var c counters
	cfg.Namespace = where.namespace
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	switch {
	case f.leafTable != "":
		if !strings.HasPrefix(strings.ToLower(where.url), "mysql://") {
			return c, usagef("--leaf-table needs --store mysql://USER:PASSWORD@HOST/DATABASE")
		}
		db, unsafe, err := leafdb.Open(where.url)
		if errors.Is(err, store.ErrBadURL) {
			err = usageError{err}
		}
		if err != nil {
			return c, err
		}
		cfg.LeafUnsafe = unsafe
		cfg.Store, cfg.Namespace, cfg.LeafDB, cfg.LeafTable, c.connection = nil, "", db, f.leafTable, db
	case cmd.Flags().Changed("leaf-table"):
		// An unset shell variable must not turn to a second set of counters.
		return c, usagef("--leaf-table is empty; name the table, or leave the flag out")
	case cfg.Store == nil:
		st, err := where.open(cmd)
		if err != nil {
			return c, err
		}
		cfg.Store, c.connection = st, st
	}

	ctx, cancel := context.WithTimeout(cmd.Context(), storeTimeout)
	defer cancel()
	var err error
	if c.Set, err = segment.New(ctx, cfg); err != nil && c.connection != nil {
		c.connection.Close()
	}
	return c, asUsage(err)
}

// asUsage makes an argument that package segment refused a wrong call.
func asUsage(err error) error {
	if errors.Is(err, segment.ErrInvalid) {
		return usageError{err}
	}
	return err
}
