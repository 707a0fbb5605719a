package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/layout"
)

const envAnnotation = "env"

// markSettings makes the named flags settings: one that is not given on the
// command line is read from FIRN_<FLAG>, and then counts as Changed.
func markSettings(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		env := "FIRN_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		f := flags.Lookup(name)
		f.Annotations = map[string][]string{envAnnotation: {env}}
		f.Usage += " [$" + env + "]"
	}
}

const withAnnotation = "with"

// decisiveOnlyWith lets the variables of the named settings be empty, unless the
// command has the flag gate and it is given.
func decisiveOnlyWith(flags *pflag.FlagSet, gate string, names ...string) {
	for _, name := range names {
		flags.Lookup(name).Annotations[withAnnotation] = []string{gate}
	}
}

// decisive lists the settings whose default can repeat IDs that the value meant would
// not. An empty variable is most often a secret or a template that was not filled in,
// so for these it is refused; for the rest it counts as unset.
var decisive = []string{"store", "namespace", "leaf-table", "above"}

func applyEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		for _, env := range f.Annotations[envAnnotation] {
			if !f.Changed && err == nil {
				err = applyVariable(flags, f, env)
			}
		}
	})
	return err
}

func applyVariable(flags *pflag.FlagSet, f *pflag.Flag, env string) error {
	value, set := os.LookupEnv(env)
	if set && strings.TrimSpace(value) == "" && slices.Contains(decisive, f.Name) {
		if gate := f.Annotations[withAnnotation]; gate != nil && !flags.Changed(gate[0]) {
			return nil
		}
		return fmt.Errorf("%s is empty; give it a value, or unset it to use the default of --%s", env, f.Name)
	}
	if value == "" {
		return nil
	}
	if err := flags.Set(f.Name, value); err != nil {
		return fmt.Errorf("%s: %w", env, err)
	}
	return nil
}

// layoutValue is a firn.Layout as a flag.
type layoutValue struct{ layout *firn.Layout }

func (v layoutValue) Type() string { return "SPEC" }

func (v layoutValue) String() string {
	if *v.layout == (firn.Layout{}) {
		return "twitter"
	}
	return v.layout.String()
}

func (v layoutValue) Set(spec string) (err error) {
	*v.layout, err = firn.ParseLayout(spec)
	if bad, ok := errors.AsType[*layout.SpecError](err); ok {
		return bad.Cause // the flag's own message quotes the spec
	}
	return err
}

// addLayoutFlag adds --layout.
func addLayoutFlag(flags *pflag.FlagSet, l *firn.Layout) {
	flags.Var(layoutValue{l}, "layout", "the split of the bits: a preset or fields; see 'firn layout'")
	markSettings(flags, "layout")
}
