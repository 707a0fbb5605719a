package cli

import (
	"bufio"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/claim"
)

const layoutSourceHelp = `The layout is that of --layout. Without it, and if a store or a namespace is named,
it is read from that namespace; nothing is created or changed. Else it is twitter.`

// A layoutSource is the flags that choose the layout of a command that issues no IDs.
type layoutSource struct {
	storeFlags
	layout *firn.Layout
}

func (s *layoutSource) add(flags *pflag.FlagSet, l *firn.Layout) {
	s.layout = l
	addLayoutFlag(flags, l)
	s.storeFlags.add(flags)
	decisiveOnlyWith(flags, "holder", "store", "namespace")
}

// inStore reports whether the layout is a namespace's.
func (s *layoutSource) inStore(flags *pflag.FlagSet) bool {
	return !flags.Changed("layout") && (flags.Changed("store") || flags.Changed("namespace"))
}

// resolve reads the layout if it is a namespace's.
func (s *layoutSource) resolve(cmd *cobra.Command) (err error) {
	if !s.inStore(cmd.Flags()) {
		return nil
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w; to do without the namespace's layout, give --layout", err)
		}
	}()
	readOnly(cmd, nil)
	st, err := s.open(cmd)
	if err != nil {
		return err
	}
	defer st.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), storeTimeout)
	defer cancel()
	space, err := claim.OpenHolders(ctx, st, s.namespace)
	if err == nil {
		*s.layout, err = firn.ParseLayout(space.Layout.String())
	}
	return err
}

// resolveLayout lets a pipe speak first, since in "firn next | firn decode" the
// writer may still be creating the namespace.
func (in *idInput) resolveLayout(cmd *cobra.Command, args []string) error {
	sources := slices.Concat(args, in.files)
	if in.source.inStore(cmd.Flags()) && (len(sources) == 0 || sources[0] == "-") && !isTerminalStream(cmd.InOrStdin()) {
		pipe := bufio.NewReader(cmd.InOrStdin())
		_, _ = pipe.Peek(1) // the next read meets the same error
		cmd.SetIn(pipe)
	}
	return in.source.resolve(cmd)
}
