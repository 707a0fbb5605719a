package server

import (
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A limitListener closes at once the connections above its limit, so that their
// clients can turn to another server instead of waiting in the backlog.
type limitListener struct {
	net.Listener
	slots   chan struct{} // holds a value for each open connection
	open    prometheus.Gauge
	refused prometheus.Counter
	logger  *slog.Logger
	warned  time.Time // used by Accept alone, which has one caller
}

func (s *Server) limit(ln net.Listener, protocol string) net.Listener {
	return &limitListener{
		Listener: ln,
		slots:    make(chan struct{}, s.MaxConnections),
		open:     s.metrics.connections.WithLabelValues(protocol),
		refused:  s.metrics.refused.WithLabelValues(protocol),
		logger:   s.Settings.Logger.With("protocol", protocol),
	}
}

func (l *limitListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		select {
		case l.slots <- struct{}{}:
			l.open.Inc()
			return &countedConn{Conn: conn, listener: l}, nil
		default:
		}
		l.refused.Inc()
		conn.Close()
		if time.Since(l.warned) >= time.Minute {
			l.warned = time.Now()
			l.logger.Warn("firn: refusing connections: raise --max-connections or add a server", "open", cap(l.slots))
		}
	}
}

type countedConn struct {
	net.Conn
	listener *limitListener
	closed   sync.Once
}

func (c *countedConn) Close() error {
	c.closed.Do(func() {
		c.listener.open.Dec()
		<-c.listener.slots
	})
	return c.Conn.Close()
}

// CloseWrite lets both protocols get an error across before they hang up.
func (c *countedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return c.Close()
}
