package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/storeurl"
	"github.com/firn-id/firn/store/zkstore"
)

// zkSession is the session's time-out. The store keeps nothing in a session,
// so it only sets how soon a silent server is given up.
const zkSession = 15 * time.Second

// A zkDialer makes sessions.
type zkDialer struct {
	addrs []string
	tls   *tls.Config
	auth  string // user:password, if any
	opts  zkstore.Options
}

// ZooKeeper shows a client no setting that unsafe=true could waive.
func openZooKeeper(u *storeurl.URL, _ bool) (Store, error) {
	addrs, err := u.Addrs(2181)
	tlsConfig, tlsErr := u.TakeTLS(false)
	if err := cmp.Or(err, tlsErr, u.Done(storeurl.TLSParams)); err != nil {
		return nil, err
	}
	if (u.User == "") != (u.Password == "") {
		return nil, storeurl.Bad("write zk://user:password@host, or leave out both")
	}
	d := &zkDialer{addrs: addrs, tls: tlsConfig}
	if u.Path != "" {
		d.opts.Root = "/" + strings.TrimSuffix(u.Path, "/")
	}
	if u.User != "" {
		d.auth, d.opts.ACL = u.User+":"+u.Password, zk.AuthACL(zk.PermAll)
	}
	if _, err := zkstore.New(new(zk.Conn), d.opts); err != nil {
		return nil, storeurl.Bad("%w", err)
	}
	return newRedialer(d.dial), nil
}

// dial tries each host once, and reports why all of them failed.
func (d *zkDialer) dial(ctx context.Context) (*link, error) {
	var failures []error
	for _, addr := range shuffled(d.addrs) {
		l, err := d.dialOne(ctx, addr)
		if err == nil {
			return l, nil
		}
		if failures = append(failures, err); ctx.Err() != nil {
			break
		}
	}
	return nil, fmt.Errorf("zkstore: %w", errors.Join(failures...))
}

func shuffled(addrs []string) []string {
	addrs = slices.Clone(addrs)
	rand.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
	return addrs
}

func (d *zkDialer) dialOne(ctx context.Context, addr string) (*link, error) {
	if len(d.addrs) > 1 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, dialLimit)
		defer cancel()
	}
	dial := new(net.Dialer).DialContext
	if d.tls != nil {
		dial = (&tls.Dialer{Config: d.tls}).DialContext
	}
	socket, err := dial(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	only := &oneSocket{addr: addr, socket: socket}
	conn, _, err := zk.Connect([]string{addr}, zkSession, zk.WithHostProvider(only), zk.WithDialer(only.dial),
		zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		socket.Close()
		return nil, err
	}
	l := &link{conn: conn, socket: socket}
	if _, err = remote.Detach(ctx, func(context.Context) (bool, error) { return true, d.login(conn) }); err == nil {
		l.store, err = zkstore.New(conn, d.opts)
	}
	if err != nil {
		socket.Close()
		go conn.Close() // waits up to a second for a goodbye
		return nil, fmt.Errorf("no session with %s: %w", addr, err)
	}
	return l, nil
}

// login returns once the session is up.
func (d *zkDialer) login(conn *zk.Conn) error {
	if d.auth != "" {
		return conn.AddAuth("digest", []byte(d.auth))
	}
	_, err := conn.Sync("/")
	return err
}

// A oneSocket gives a ZooKeeper client one connection and no second. Only the
// client's own goroutine calls it.
type oneSocket struct {
	addr   string
	socket net.Conn // nil once handed over
}

func (*oneSocket) Init([]string) error { return nil }
func (*oneSocket) Len() int            { return 1 }
func (*oneSocket) Connected()          {}

func (o *oneSocket) Next() (addr string, allTried bool) { return o.addr, o.socket == nil }

func (o *oneSocket) dial(string, string, time.Duration) (net.Conn, error) {
	socket := o.socket
	if o.socket = nil; socket == nil {
		return nil, net.ErrClosed
	}
	return socket, nil
}
