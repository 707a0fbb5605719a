package store

import (
	"bufio"
	"net"
	"sync"
	"time"
)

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
	return &batching{Conn: socket, in: bufio.NewReaderSize(socket, 16<<10)}, nil
}

// A batching connection moves the many small packets of a List in few system
// calls, where the client would make three for each record.
type batching struct {
	net.Conn
	in *bufio.Reader

	mu      sync.Mutex
	out     []byte // written but not yet sent
	sending bool   // a goroutine is sending
}

func (b *batching) Read(p []byte) (int, error) { return b.in.Read(p) }

// Write queues p. The client's read deadline ends a connection that is stuck.
func (b *batching) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.out = append(b.out, p...); !b.sending {
		b.sending = true
		go b.send()
	}
	return len(p), nil
}

func (b *batching) SetWriteDeadline(time.Time) error { return nil }

func (b *batching) send() {
	for {
		b.mu.Lock()
		batch := b.out
		b.out, b.sending = nil, len(batch) > 0
		b.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		if _, err := b.Conn.Write(batch); err != nil {
			b.Close() // the client's next read fails, and with it every call in flight
		}
	}
}
