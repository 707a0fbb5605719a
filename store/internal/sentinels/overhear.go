package sentinels

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn/internal/roll"
)

const (
	// On this channel of its master, a Sentinel announces itself every 2 s: its host, port,
	// ID and epoch, and the master's name, host, port and epoch.
	helloChannel = "__sentinel__:hello"
	helloWithin  = 3 * time.Second
	// retryAfter spares Sentinels that are out of reach a failed login at each question.
	retryAfter = time.Minute
)

var errListening = errors.New("no Sentinel has announced itself to this master yet")

// Overheard is the Sentinels of a master whose client does not tell where they are. It is
// safe for concurrent use, and the zero value is ready.
type Overheard struct {
	panel  atomic.Pointer[Panel] // nil until one has answered
	search roll.Errand[error]
}

// Vouch is Panel.Vouch, except that the error has ErrOutOfReach in it only if there is no
// way to ask: the user may not listen, or the Sentinel that was heard does not answer firn.
func (o *Overheard) Vouch(ctx context.Context, master *redis.Client, runID string) error {
	find := func(ctx context.Context) error {
		panel, err := overhear(context.WithoutCancel(ctx), master)
		if err == nil {
			o.panel.Store(panel)
		}
		return err
	}
	if o.panel.Load() == nil {
		maxAge, patience := time.Duration(0), roll.AskLimit
		if last, _ := o.search.Last(); errors.Is(last, ErrOutOfReach) {
			maxAge, patience = retryAfter, 0
		}
		if err, _ := o.search.Run(ctx, maxAge, patience, find); o.panel.Load() == nil {
			return cmp.Or(err, errListening)
		}
	}
	err := o.panel.Load().Vouch(ctx, runID)
	if errors.Is(err, ErrOutOfReach) { // they may all have moved
		_, _ = o.search.Run(ctx, 0, 0, find)
		return errors.New(err.Error())
	}
	return err
}

// overhear returns a panel of which one has answered. A Sentinel that asks for a login gets the
// master's: whoever can announce one can already lead the master's clients to any server.
func overhear(ctx context.Context, master *redis.Client) (*Panel, error) {
	hellos := master.Subscribe(ctx, helloChannel) // with no deadline, or the client would not pass a Sentinel that hangs
	defer hellos.Close()
	var fields []string
	for deadline := time.Now().Add(helloWithin); len(fields) < 8; {
		reply, err := hellos.ReceiveTimeout(ctx, max(time.Until(deadline), 1)) // zero is for ever
		if redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command") {
			return nil, fmt.Errorf("%w, as none can be found: %w", ErrOutOfReach, err)
		} else if err != nil {
			return nil, fmt.Errorf("no Sentinel announces itself to this master: %w", err)
		}
		if hello, ok := reply.(*redis.Message); ok {
			fields = strings.Split(hello.Payload, ",")
		}
	}
	own, addr := master.Options(), net.JoinHostPort(fields[0], fields[1])
	panel := New(fields[4], []string{addr}, redis.Options{TLSConfig: own.TLSConfig}, Login(own))
	ctx, cancel := context.WithTimeout(ctx, roll.AskLimit)
	defer cancel()
	w := panel.ask(ctx, addr)
	if w.err != nil {
		return nil, fmt.Errorf("%w: %w", ErrOutOfReach, w.err)
	}
	panel.learn(w)
	return panel, nil
}

// Login returns those of a client's options that log it in.
func Login(own *redis.Options) redis.Options {
	return redis.Options{
		TLSConfig: own.TLSConfig, Username: own.Username, Password: own.Password,
		CredentialsProvider: own.CredentialsProvider, CredentialsProviderContext: own.CredentialsProviderContext,
	}
}
