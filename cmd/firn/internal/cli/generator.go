package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/filestore"
)

// storeTimeout bounds connecting to a store, and the work of a command that
// only reads or writes a few records.
const storeTimeout = 10 * time.Second

// storeFlags are the flags that name a store and a namespace in it.
type storeFlags struct {
	url, namespace string
}

func (f *storeFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "store", "",
		"the store's `URL`: file:DIR, sqlite:FILE, kubernetes:, postgres://, mysql://, redis://, etcd://, zk:// or a lender's https:// (default file: in the user's state directory)")
	flags.StringVar(&f.namespace, "namespace", "default", "the `NAME` of the ID space within the store")
	markSettings(flags, "store", "namespace")
}

// open connects to the store. The caller closes it.
func (f *storeFlags) open(cmd *cobra.Command) (store.Store, error) {
	return f.openWith(cmd, func(url string) (store.Store, error) {
		ctx, cancel := context.WithTimeout(cmd.Context(), storeTimeout)
		defer cancel()
		st, err := store.Open(ctx, url)
		if _, readOnly := checkup.Of(ctx); kv.IsFailingOver(err) && !readOnly && cmd.Context().Err() == nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "firn: waiting for Sentinel's failover")
			return store.Open(cmd.Context(), url) // which has a limit of its own for that
		}
		return st, err
	})
}

func (f *storeFlags) openWith(cmd *cobra.Command, open func(url string) (store.Store, error)) (store.Store, error) {
	if _, err := names.Namespace(f.namespace); err != nil {
		return nil, usageError{err}
	}
	// An unset shell variable must not start a second ID space on this host.
	if f.url == "" && cmd.Flags().Changed("store") {
		return nil, usagef("--store is empty; give a URL, or leave the flag out to use this host's file store")
	}
	if f.namespace == "" {
		return nil, usagef("--namespace is empty; give a name, or leave the flag out to use the default one")
	}
	if f.url == "" {
		dir, err := stateDir()
		if err != nil {
			return nil, fmt.Errorf("no directory for the default store: %w; give one with --store file:DIR", err)
		}
		f.url = "file:" + filepath.Join(dir, "firn")
	}
	st, err := open(f.url)
	if errors.Is(err, store.ErrBadURL) {
		return nil, usageError{err}
	}
	return st, err
}

// stateDir returns where the user's programs keep what must outlast them.
func stateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, which does not roam to other hosts
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// A generator is what atomicnode and cachedgen have in common.
type generator interface {
	firn.Generator
	NextContext(ctx context.Context) (firn.ID, error)
	Stats() firn.Stats
	Err() error
	Close() error
}

// generatorFlags are the flags of the commands that issue IDs.
type generatorFlags struct {
	storeFlags
	config   firn.Config
	settings settings.Settings // config with its defaults; set by open
	kind     string
	rollback string
	// logLevel is the least that is logged: warn, unless the command sets
	// another default before add.
	logLevel string
}

func (f *generatorFlags) add(flags *pflag.FlagSet) {
	f.storeFlags.add(flags)
	c := &f.config
	addLayoutFlag(flags, &c.Layout)
	flags.StringVar(&c.Workers, "workers", "", "the `WORKERS` of the pool to lease from: 7, 32-63, datacenter=3 or ordinal (default all)")
	flags.StringVar(&f.kind, "gen", "cached", "the `GENERATOR`: cached (fastest) or atomic (strictly ascending, one worker)")
	flags.BoolVar(&c.MustExist, "must-exist", false, "refuse to create the namespace")
	flags.IntVar(&c.MaxWorkers, "max-workers", 0, "the most workers to hold under sustained load (default 16)")
	flags.DurationVar(&c.MaxLead, "max-lead", 0, "how far ahead of the clock an ID's time may be (default 1s, or two ticks)")
	flags.DurationVar(&c.MaxAge, "max-age", 0, "how far behind the clock an ID's time may be (default 50ms)")
	flags.DurationVar(&c.MaxWait, "max-wait", 0, "the longest stall before an error (default 2s)")
	flags.DurationVar(&c.Reserve, "reserve", 0, "the store outage to ride out (default 5m, or 2s with one worker to choose from)")
	flags.DurationVar(&c.MaxSkew, "max-skew", 0, "how far the clock may be from the store's or other holders'; negative trusts it (default 1m)")
	flags.StringVar(&f.rollback, "on-rollback", "continue", "the `POLICY` when the clock steps back: continue, wait, reject or switch")
	flags.StringVar(&c.Journal, "journal", "", "a local `DIR` that lets a restart go on while the store is down")
	flags.IntVar(&c.BlockSize, "block-size", 0, "the most IDs in a block (default 16384)")
	flags.IntVar(&c.RingSize, "ring-size", 0, "how many blocks to keep ready; negative for none (default 64)")
	flags.StringVar(&f.logLevel, "log-level", cmp.Or(f.logLevel, "warn"), "the least `LEVEL` to log: debug, info, warn or error")
	markSettings(flags, "workers", "gen", "must-exist", "max-workers", "max-lead", "max-age", "max-wait", "reserve",
		"max-skew", "on-rollback", "journal", "block-size", "ring-size", "log-level")
}

// open checks the flags, opens the store, and completes f.config and f.settings.
// With a journal the store may be down.
func (f *generatorFlags) open(cmd *cobra.Command) (st store.Store, err error) {
	c := &f.config
	if f.kind != "cached" && f.kind != "atomic" {
		return nil, usagef("--gen %q: use cached or atomic", f.kind)
	}
	if c.OnRollback, err = firn.ParseRollback(f.rollback); err != nil {
		return nil, usagef("--on-rollback: %s", strings.TrimPrefix(err.Error(), "firn: "))
	}
	var level slog.Level
	if level.UnmarshalText([]byte(f.logLevel)) != nil {
		return nil, usagef("--log-level %q: use debug, info, warn or error", f.logLevel)
	}
	c.Namespace, c.Logger = f.namespace, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
	if f.settings, err = settings.Resolve(cmd.Context(), *c, filestore.Open); err != nil {
		return nil, usageError{err}
	}
	if c.Journal != "" {
		st, err = f.openWith(cmd, store.OpenLazy)
	} else {
		st, err = f.storeFlags.open(cmd)
	}
	c.Store, f.settings.Store = st, st
	return st, err
}

// start starts the generator, once open has succeeded. The caller closes it.
func (f *generatorFlags) start(cmd *cobra.Command) (gen generator, err error) {
	if f.kind == "atomic" {
		gen, err = atomicnode.New(cmd.Context(), f.config)
	} else {
		gen, err = cachedgen.New(cmd.Context(), f.config)
	}
	if err != nil {
		return nil, err
	}
	return gen, nil
}
