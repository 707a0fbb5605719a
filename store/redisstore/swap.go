package redisstore

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// A swapCmd is a command that go-redis does not resend when the reply is lost,
// whatever the client's options. A swap that had been applied would come back
// false the second time, or be applied again.
type swapCmd struct {
	*redis.Cmd
	script *oneShotScript
}

func newSwap(ctx context.Context, hash string, w write) swapCmd {
	script := &oneShotScript{}
	cmd := redis.NewCmd(ctx, "eval", swapScript, 1, hash, w.field, w.old, w.new, w.pin())
	cmd.SetFirstKeyPos(3)
	// The versions that know NoRetry may encode a command just to learn its size.
	if _, knowsNoRetry := redis.Cmder(cmd).(interface{ NoRetry() bool }); !knowsNoRetry {
		cmd.Args()[1] = script
	}
	return swapCmd{cmd, script}
}

// NoRetry is heeded from go-redis 9.19 on.
func (swapCmd) NoRetry() bool { return true }

// SetErr lets a cluster client follow a redirection: the node that sent it has
// not run the script.
func (c swapCmd) SetErr(err error) {
	if redis.HasErrorPrefix(err, "MOVED ") || redis.HasErrorPrefix(err, "ASK ") {
		c.script.spent.Store(false)
	}
	c.Cmd.SetErr(err)
}

// A oneShotScript is swapScript as an argument that can be encoded only once.
// go-redis encodes a command anew for each attempt, and neither sends nor
// retries one that it cannot encode.
type oneShotScript struct{ spent atomic.Bool }

var errNotResent = errors.New("a write failed or its reply was lost, and it is not safe to send it again")

func (s *oneShotScript) MarshalBinary() ([]byte, error) {
	if s.spent.Swap(true) {
		return nil, errNotResent
	}
	return []byte(swapScript), nil
}

// String is for hooks that log or trace commands.
func (*oneShotScript) String() string { return swapScript }
