package testserver

import (
	"bytes"
	"context"
	"net"
	"sync"
	"testing"
	"time"
)

// A Relay is a stretch of network before a server, and a name for that server.
// Unlike a Proxy it loses nothing: what it holds back arrives later, in order.
type Relay struct {
	listener net.Listener
	ctx      context.Context
	cancel   context.CancelFunc
	wg       sync.WaitGroup

	mu      sync.Mutex
	route   *route // of new connections
	rewrite func([]byte) []byte
}

// A route is the way to one server. Its Relay's mu guards it.
type route struct {
	target string
	delay  time.Duration
	mended chan struct{} // nil unless it is cut
}

// NewRelay leads to an address until the test ends.
func NewRelay(t testing.TB, target string) *Relay {
	t.Helper()
	r, err := openRelay(target)
	need(t, err)
	t.Cleanup(r.close)
	return r
}

func openRelay(target string) (*Relay, error) {
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, route: &route{target: target}}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.wg.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.locked(func() {
				way := r.route
				r.wg.Go(func() { r.serve(client, way) })
			})
		}
	})
	return r, nil
}

// relay opens a relay that lasts until s stops.
func (s *Server) relay(target string) (*Relay, error) {
	r, err := openRelay(target)
	if err == nil {
		s.relays = append(s.relays, r)
	}
	return r, err
}

// Addr returns the relay's host and port.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// Cut is a partition: nothing passes either way, not even the end of a connection.
// New connections are accepted, and hang.
func (r *Relay) Cut() {
	r.locked(func() {
		if r.route.mended == nil {
			r.route.mended = make(chan struct{})
		}
	})
}

// Mend ends a Cut.
func (r *Relay) Mend() {
	r.locked(func() {
		if r.route.mended != nil {
			close(r.route.mended)
			r.route.mended = nil
		}
	})
}

// Delay makes all that the server sends from now on arrive d later.
func (r *Relay) Delay(d time.Duration) { r.locked(func() { r.route.delay = d }) }

// Move leads new connections to another address, without a cut or a delay. Those
// made before stay as they are for good, so they hang if the relay was cut.
func (r *Relay) Move(target string) { r.locked(func() { r.route = &route{target: target} }) }

func (r *Relay) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *Relay) close() {
	r.cancel()
	r.listener.Close()
	r.wg.Wait()
}

// passable waits until a time, and then while the route is cut. It is false if the relay closes.
func (r *Relay) passable(way *route, due time.Time) bool {
	if wait := time.Until(due); wait > 0 {
		select {
		case <-time.After(wait):
		case <-r.ctx.Done():
		}
	}
	var mended chan struct{}
	if r.locked(func() { mended = way.mended }); mended != nil {
		select {
		case <-mended:
		case <-r.ctx.Done():
		}
	}
	return r.ctx.Err() == nil
}

func (r *Relay) serve(client net.Conn, way *route) {
	defer client.Close()
	if !r.passable(way, time.Time{}) {
		return
	}
	server, err := net.Dial("tcp", way.target)
	if err != nil {
		return
	}
	defer server.Close()
	ended := make(chan struct{}, 2)
	r.wg.Go(func() { r.carry(client, server, way, false); ended <- struct{}{} })
	r.wg.Go(func() { r.carry(server, client, way, true); ended <- struct{}{} })
	select {
	case <-ended:
	case <-r.ctx.Done():
	}
}

// carry reads ahead of what it writes, so that a delay costs no throughput.
func (r *Relay) carry(from, to net.Conn, way *route, delayed bool) {
	type piece struct {
		data []byte
		due  time.Time
		last bool
	}
	var mu sync.Mutex
	var queue []piece
	more := make(chan struct{}, 1)
	r.wg.Go(func() {
		buf := make([]byte, 32<<10)
		for last := false; !last; {
			n, err := from.Read(buf)
			last = err != nil
			p := piece{bytes.Clone(buf[:n]), time.Now(), last}
			r.locked(func() {
				if delayed {
					p.due = p.due.Add(way.delay)
				}
				if r.rewrite != nil {
					p.data = r.rewrite(p.data)
				}
			})
			mu.Lock()
			queue = append(queue, p)
			mu.Unlock()
			select {
			case more <- struct{}{}:
			default:
			}
		}
	})
	for range more {
		mu.Lock()
		pieces := queue
		queue = nil
		mu.Unlock()
		for _, p := range pieces {
			if !r.passable(way, p.due) {
				return
			}
			if _, err := to.Write(p.data); err != nil || p.last {
				return
			}
		}
	}
}
