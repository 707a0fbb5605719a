package etcdstore

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/store/internal/trial"
)

// altered returns a store whose replies pass through alter, below the client's retries.
func altered(t *testing.T, server *testserver.Server, opts Options, alter func(reply any) error) *Store {
	t.Helper()
	intercept := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		if err := invoke(ctx, method, request, reply, conn, opts...); err != nil {
			return err
		}
		return alter(reply)
	}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: server.Addrs(), Logger: zap.NewNop(), DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(intercept)},
	})
	trial.Must(t, err)
	t.Cleanup(func() { client.Close() })
	s, err := New(client, opts)
	trial.Must(t, err)
	return s
}

func TestResentSwapIsNoMismatch(t *testing.T) {
	server := testserver.Start(t, testserver.Etcd)
	for _, code := range []codes.Code{codes.DeadlineExceeded, codes.Canceled} {
		var sent atomic.Int32
		s := altered(t, server, Options{}, func(reply any) error {
			if _, isSwap := reply.(*etcdserverpb.TxnResponse); isSwap && sent.Add(1) == 1 {
				return status.Error(code, "the proxy has given up")
			}
			return nil
		})
		key := strings.ToLower(code.String())
		if swapped, err := s.CompareAndSwap(t.Context(), key, nil, []byte("v")); swapped || err == nil {
			t.Errorf("after %v and %d sends, an applied swap = %v, %v", code, sent.Load(), swapped, err)
		}
		if swapped, err := s.CompareAndSwap(t.Context(), key, nil, []byte("v")); swapped || err != nil {
			t.Errorf("a true mismatch = %v, %v", swapped, err)
		}
	}
}

func TestVersionsThatLoseWrites(t *testing.T) {
	var logged bytes.Buffer
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)
	server := testserver.Start(t, testserver.Etcd)
	for _, c := range []struct {
		version          string
		voters, learners int
		unsafe           bool
		refused, warned  bool
	}{
		{version: "3.5.0", voters: 3, refused: true},
		{version: "3.5.2", voters: 3, refused: true},
		{version: "3.5.2", voters: 3, unsafe: true, warned: true},
		{version: "3.5.3", voters: 3},
		{version: "3.4.2", voters: 3},
		{version: "3.5.4", voters: 1, refused: true},
		{version: "3.5.4", voters: 1, learners: 1, refused: true},
		{version: "3.5.2", voters: 1, unsafe: true, warned: true},
		{version: "3.5.5", voters: 1},
	} {
		s := altered(t, server, Options{Unsafe: c.unsafe}, func(reply any) error {
			switch reply := reply.(type) {
			case *etcdserverpb.StatusResponse:
				reply.Version = c.version
			case *etcdserverpb.MemberListResponse:
				reply.Members = nil
				for i := range c.voters + c.learners {
					reply.Members = append(reply.Members, &etcdserverpb.Member{IsLearner: i >= c.voters})
				}
			}
			return nil
		})
		logged.Reset()
		for range 2 {
			if err := s.Check(t.Context()); (err != nil) != c.refused {
				t.Errorf("%+v: Check = %v", c, err)
			}
		}
		if n := strings.Count(logged.String(), "etcd "+c.version); n > 1 || (n == 1) != c.warned {
			t.Errorf("%+v: the log has %q", c, &logged)
		}
		var report checkup.Report
		trial.Must(t, s.Check(checkup.Into(t.Context(), &report)))
		if found := fmt.Sprint(report.Findings()); strings.Contains(found, "{unsafe ") != (c.refused || c.warned) {
			t.Errorf("%+v: the findings are %s", c, found)
		}
	}
}
