// Package upgrade runs this version beside the released one, which .ci/compat names,
// and tests that nothing repeats.
package upgrade
