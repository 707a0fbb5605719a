package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/zkstore"
)

// A link is a store on one session with ZooKeeper.
type link struct {
	store  *zkstore.Store
	conn   *zk.Conn
	socket net.Conn
}

func (l *link) alive() bool { return l.conn.State() == zk.StateHasSession }

func (l *link) close() {
	l.conn.Close()
	l.socket.Close()
}

// A redialer is a store that makes a new ZooKeeper client whenever a call finds
// the last one without a session. Left to itself, a client resolves names only
// once, hides why it cannot connect, and is turned away for ever by a server
// that was restored from a backup.
type redialer struct {
	dial func(context.Context) (*link, error)

	life    context.Context // ends with Close
	end     context.CancelFunc
	turn    chan struct{}        // holds a token while current is being changed
	current atomic.Pointer[link] // nil before the first dial succeeds
}

var errClosed = errors.New("zkstore: the store is closed")

func newRedialer(dial func(context.Context) (*link, error)) *redialer {
	r := &redialer{dial: dial, turn: make(chan struct{}, 1)}
	r.life, r.end = context.WithCancel(context.Background())
	return r
}

func (r *redialer) connect(ctx context.Context) (*link, error) {
	if l := r.current.Load(); l != nil && l.alive() {
		return l, nil
	}
	ctx, cancel := context.WithTimeout(ctx, remote.CallLimit)
	defer cancel()
	defer context.AfterFunc(r.life, cancel)()
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
	}
	if r.life.Err() != nil {
		return nil, errClosed
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("zkstore: no connection in time: %w", ctx.Err())
	}
	if l := r.current.Load(); l != nil && l.alive() {
		return l, nil
	}
	l, err := r.dial(ctx)
	if err != nil {
		return nil, err
	}
	if old := r.current.Swap(l); old != nil {
		go old.close() // may wait for a server that is gone
	}
	return l, nil
}

func (r *redialer) Close() error {
	r.end()
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	if l := r.current.Swap(nil); l != nil {
		l.close()
	}
	return nil
}

func (r *redialer) Check(ctx context.Context) error {
	l, err := r.connect(ctx)
	if err != nil {
		return err
	}
	return l.store.Check(ctx)
}

func (r *redialer) Load(ctx context.Context, key string) ([]byte, error) {
	l, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	return l.store.Load(ctx, key)
}

func (r *redialer) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	l, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	return l.store.List(ctx, prefix)
}

func (r *redialer) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	l, err := r.connect(ctx)
	if err != nil {
		return false, err
	}
	return l.store.CompareAndSwap(ctx, key, old, new)
}

func (r *redialer) Now(ctx context.Context) (time.Time, error) {
	l, err := r.connect(ctx)
	if err != nil {
		return time.Time{}, err
	}
	return l.store.Now(ctx)
}
