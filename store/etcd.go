package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"github.com/firn-id/firn/internal/storeurl"
	"github.com/firn-id/firn/store/etcdstore"
)

func openEtcd(u *storeurl.URL, unsafe bool) (Store, error) {
	addrs, err := u.Addrs(2379)
	tlsConfig, tlsErr := u.TakeTLS(false)
	if err := cmp.Or(err, tlsErr, u.Done("unsafe, "+storeurl.TLSParams)); err != nil {
		return nil, err
	}
	if (u.User == "") != (u.Password == "") {
		return nil, storeurl.Bad("write etcd://user:password@host, or leave out both")
	}
	opts := etcdstore.Options{Unsafe: unsafe}
	if u.Path != "" {
		opts.Prefix = "/" + u.Path
	}
	config := clientv3.Config{
		Endpoints:            addrs,
		Username:             u.User,
		Password:             u.Password,
		TLS:                  tlsConfig,
		Logger:               zap.NewNop(),
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: dialLimit,
		MaxUnaryRetries:      uint(2 + len(addrs)), // a new token, and each member for a read
		DialOptions:          []grpc.DialOption{grpc.WithChainUnaryInterceptor(failFast)},
	}
	return newRedialer(func(ctx context.Context) (*link, error) { return dialEtcd(ctx, config, opts) }), nil
}

// failFast makes a call fail with the cause when no member can be reached,
// where the client would wait out the deadline.
func failFast(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	return invoke(ctx, method, request, reply, conn, append(opts[:len(opts):len(opts)], grpc.WaitForReady(false))...)
}

// dialEtcd makes a client, which logs in at once if it has a password.
func dialEtcd(ctx context.Context, config clientv3.Config, opts etcdstore.Options) (*link, error) {
	// The client's one context bounds both its login and its life.
	life, end := context.WithCancel(context.Background())
	config.Context = life
	keep := context.AfterFunc(ctx, end)
	client, err := clientv3.New(config)
	if !keep() {
		if err == nil {
			client.Close()
		}
		err = fmt.Errorf("no answer in time: %w", ctx.Err())
	}
	if err != nil {
		end()
		return nil, fmt.Errorf("etcdstore: %w", err)
	}
	l := &link{close: func() { client.Close(); end() }, alive: func() bool { return true }}
	if l.store, err = etcdstore.New(client, opts); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}
