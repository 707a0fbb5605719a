// Package cli is the firn command line, a file a command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/firn-id/firn/cmd/firn/internal/version"
)

// A usageError is a wrong call, as opposed to a failure: exit status 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported ends a command with status 1 after it has printed its own messages.
var errReported = errors.New("already reported")

// Main runs the command line and returns the exit status: 0, 1 for a failure,
// 2 for a wrong call. The command's context ends on SIGINT or SIGTERM.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	// A closed pipe must come back as an error, so that workers are given back.
	signal.Ignore(syscall.SIGPIPE)

	root := newRoot()
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	messages := &stoppableWriter{ctx: ctx, w: stderr}
	if cmd, _, _ := root.Find(args); cmd.Annotations[givesBack] != "" {
		root.SetErr(messages)
		return execute(ctx, root)
	}
	status, err := unlessStuck(ctx, func() (int, error) { return execute(ctx, root), nil })
	if err != nil {
		fmt.Fprintln(messages, withPrefix(err.Error()))
		return 1
	}
	return status
}

// execute runs the command that root's arguments name, and returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	running, stderr := false, root.ErrOrStderr()
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(checkVariables(root), applyEnvironment(cmd.Flags()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		running = err == nil
		slog.SetDefault(newLogger(cmd)) // which is where the stores warn
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil || errors.Is(err, errClosedPipe):
		return 0
	case errors.Is(err, errReported):
		return 1
	}
	fmt.Fprintln(stderr, withPrefix(err.Error()))
	if !running || errors.As(err, new(usageError)) {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

// withPrefix puts the program's name before a message, unless it begins so
// already, as the library's errors do.
func withPrefix(message string) string {
	const prefix = "firn: "
	if strings.HasPrefix(message, prefix) {
		return message
	}
	return prefix + message
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "firn",
		Short: "Unique, time-ordered 64-bit IDs and dense counters",
		Long: `firn hands out unique, time-ordered 64-bit IDs and dense counters.

IDs are unique among those who share a store and a namespace. The default store
is a directory on this host; give --store to share one across hosts.`,
		Example: `  firn next -n 3
  firn next | firn decode
  firn serve`,
		Version:       fmt.Sprintf("%s %s %s/%s", version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newCheckCommand(),
		newDecodeCommand(),
		newInitCommand(),
		newLayoutCommand(),
		newNextCommand(),
		newRangeCommand(),
		newServeCommand(),
		newTagsCommand(),
		newUnveilCommand(),
		newVeilCommand(),
		newWorkersCommand(),
	)
	return root
}
