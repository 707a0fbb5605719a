package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firn-id/firn/internal/lend"
)

var (
	// othersVariable matches what firn's tests and benchmarks read, and what
	// Kubernetes sets for a service named firn or firn-x.
	othersVariable = regexp.MustCompile(`^FIRN_(TEST_|BENCH_|(\w+_)?(SERVICE_|PORT(_|$)))`)
	// afterName matches the start of a value, where an = was left out.
	afterName = regexp.MustCompile(`(?s)[^\w-].*`)
)

// checkVariables refuses each FIRN_ variable that no command under root reads.
// Its setting would otherwise keep its default, which may be another store.
func checkVariables(root *cobra.Command) (err error) {
	known := append(variablesOf(root), tokenVariable, lend.TokenVariable, keyVariable)
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		upper := strings.ToUpper(name)
		if runtime.GOOS == "windows" { // where names have no case
			name = upper
		}
		if !strings.HasPrefix(upper, "FIRN_") || slices.Contains(known, name) || othersVariable.MatchString(name) {
			continue
		}
		upper = afterName.ReplaceAllString(upper, "")
		nearest := slices.MinFunc(known, func(a, b string) int { return cmp.Compare(edits(upper, a), edits(upper, b)) })
		err = errors.Join(err, fmt.Errorf("firn: unknown variable %s: did you mean %s? Rename it or unset it",
			afterName.ReplaceAllString(name, "..."), nearest))
	}
	return err
}

// variablesOf lists the variables of the settings of cmd and the commands under it.
func variablesOf(cmd *cobra.Command) (names []string) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Annotations[envAnnotation]...) })
	for _, sub := range cmd.Commands() {
		names = append(names, variablesOf(sub)...)
	}
	return names
}

// edits returns the Levenshtein distance between a and b.
func edits(a, b string) int {
	row := make([]int, len(b)+1) // row[j] is the distance from a[:i] to b[:j]
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
