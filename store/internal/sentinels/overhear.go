package sentinels

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// On this channel of its master, a Sentinel announces itself every 2 s: its host, port,
	// ID and epoch, and the master's name, host, port and epoch.
	helloChannel = "__sentinel__:hello"
	helloWithin  = 3 * time.Second
)

// Overhear returns the panel of a master whose client does not tell where its Sentinels are.
// A Sentinel that asks for a login gets the master's: whoever can announce one can already lead
// that client to any server. The error has ErrOutOfReach in it if the user may not listen.
func Overhear(ctx context.Context, master *redis.Client) (*Panel, error) {
	deadline := time.Now().Add(helloWithin)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	hellos := master.Subscribe(ctx, helloChannel)
	defer hellos.Close()
	for {
		reply, err := hellos.ReceiveTimeout(ctx, max(time.Until(deadline), 1)) // zero is for ever
		if redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command") {
			return nil, fmt.Errorf("%w: %w", ErrOutOfReach, err)
		} else if err != nil {
			return nil, fmt.Errorf("no Sentinel announces itself to this master: %w", err)
		}
		if hello, ok := reply.(*redis.Message); ok && strings.Count(hello.Payload, ",") >= 7 {
			fields, own := strings.Split(hello.Payload, ","), master.Options()
			return New(fields[4], []string{net.JoinHostPort(fields[0], fields[1])}, redis.Options{TLSConfig: own.TLSConfig}, Login(own)), nil
		}
	}
}

// Login returns those of a client's options that log it in.
func Login(own *redis.Options) redis.Options {
	return redis.Options{
		TLSConfig: own.TLSConfig, Username: own.Username, Password: own.Password,
		CredentialsProvider: own.CredentialsProvider, CredentialsProviderContext: own.CredentialsProviderContext,
	}
}
