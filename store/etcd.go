package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/firn-id/firn/store/etcdstore"
	"github.com/firn-id/firn/store/internal/storeurl"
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

	dialOptions := []grpc.DialOption{grpc.WithChainUnaryInterceptor(failFast)}
	if u.User != "" {
		login := &etcdLogin{user: u.User, password: u.Password}
		dialOptions = append(dialOptions, grpc.WithChainUnaryInterceptor(login.intercept))
	}
	if tlsConfig != nil && tlsConfig.ServerName != "" { // gRPC overwrites the one in tlsConfig
		dialOptions = append(dialOptions, grpc.WithAuthority(tlsConfig.ServerName))
	}
	client, err := clientv3.New(clientv3.Config{
		Endpoints:            addrs,
		TLS:                  tlsConfig,
		Logger:               zap.NewNop(),
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: dialLimit,
		MaxUnaryRetries:      uint(1 + len(addrs)), // of reads; etcdstore notices a write that is sent again
		DialOptions:          dialOptions,
	})
	if err != nil {
		return nil, err
	}
	s, err := etcdstore.New(client, opts)
	if err != nil {
		client.Close()
		return nil, err
	}
	return owned{s, client}, nil
}

// failFast makes a call fail with the cause when no member can be reached,
// where the client would wait out the deadline.
func failFast(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	return invoke(ctx, method, request, reply, conn, append(slices.Clip(opts), grpc.WaitForReady(false))...)
}

// An etcdLogin stands in for the client's own, which needs the server up when
// the client is made, and which sends its expired token along when it asks for
// a new one: etcd 3.4 refuses that, for ever.
type etcdLogin struct {
	user, password string
	token          atomic.Pointer[string] // nil before the first login; empty if the server wants none
}

func (l *etcdLogin) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	call := func(token string) error {
		ctx := ctx
		if token != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, rpctypes.TokenFieldNameGRPC, token)
		}
		return invoke(ctx, method, request, reply, conn, opts...)
	}
	if token := l.token.Load(); token != nil {
		// These three errors come before a request has any effect.
		err := call(*token)
		if cause := rpctypes.Error(err); !errors.Is(cause, rpctypes.ErrInvalidAuthToken) &&
			!errors.Is(cause, rpctypes.ErrAuthOldRevision) && !errors.Is(cause, rpctypes.ErrUserEmpty) {
			return err
		}
	}
	var granted etcdserverpb.AuthenticateResponse
	credentials := &etcdserverpb.AuthenticateRequest{Name: l.user, Password: l.password}
	err := invoke(ctx, "/etcdserverpb.Auth/Authenticate", credentials, &granted, conn, opts...)
	if err != nil && !errors.Is(rpctypes.Error(err), rpctypes.ErrAuthNotEnabled) {
		return err
	}
	l.token.Store(&granted.Token)
	return call(granted.Token)
}
