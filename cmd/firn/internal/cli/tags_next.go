package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/segment"
)

// tagBatch is the most numbers that 'firn next --tag' reserves at a time. It
// must be a multiple of nextBatch.
const tagBatch = 32 * nextBatch

// printTagged prints count numbers of a tag. It keeps no buffers, so that runs
// side by side leave no gaps either.
func printTagged(cmd *cobra.Command, flags *generatorFlags, where *counterFlags, tag string, dated bool, count int64, to firn.Encoding) (err error) {
	set, err := where.open(cmd, &flags.storeFlags, segment.Config{Reserve: -1, MaxWait: cmp.Or(flags.config.MaxWait, storeTimeout)})
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := set.Close(); errors.Is(closeErr, kv.ErrMayRepeat) { // a gap is no failure
			err = closeErr
		}
	}()
	patient := flags.config.MaxWait == 0
	if dated {
		return printDated(cmd, set.Set, tag, count, patient)
	}
	c, err := set.Counter(cmd.Context(), tag)
	if err != nil {
		return asUsage(err)
	}
	var reserved []int64
	left := count
	return printIDs(cmd, func(dst []int64) error {
		if len(reserved) == 0 {
			reserved = make([]int64, min(left, tagBatch))
			left -= int64(len(reserved))
			if err := fillPatiently(cmd.Context(), c.FillContext, reserved, patient); err != nil {
				return err
			}
		}
		reserved = reserved[copy(dst, reserved):]
		return nil
	}, count, to)
}

// fillPatiently outwaits a failover's grace or a missing replica, if patient is set.
// An outage still ends it after the counter's own longest wait.
func fillPatiently[T int64 | string](ctx context.Context, fill func(context.Context, []T) error, dst []T, patient bool) error {
	for start := time.Now(); ; {
		err := fill(ctx, dst)
		if !patient || !kv.IsNotYet(err) || time.Since(start) > kv.ReplicaPatience+kv.Grace+storeTimeout/2 {
			return err
		}
	}
}
