// Package server is "firn serve": the HTTP API, Leaf's routes, the status page,
// health and metrics, and the listeners for them, for package resp and for pprof.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"go.uber.org/atomic"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/decoded"
	"github.com/firn-id/firn/cmd/firn/internal/server/issuer"
	"github.com/firn-id/firn/cmd/firn/internal/server/resp"
	"github.com/firn-id/firn/cmd/firn/internal/server/token"
	"github.com/firn-id/firn/cmd/firn/internal/shard"
	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/internal/settings"
	"github.com/firn-id/firn/segment"
)

const (
	// DefaultMaxConnections and DefaultIdleTimeout are the command's defaults.
	// The time-out is above those of the common load balancers, which must be
	// the first to close.
	DefaultMaxConnections = 10_000
	DefaultIdleTimeout    = 15 * time.Minute

	readTimeout  = 10 * time.Second // for a TLS handshake, a request or a command
	writeTimeout = 30 * time.Second // for a client to take an answer
	drainTimeout = 10 * time.Second // for the requests in hand at a stop

	maxHeaderBytes = 16 << 10
	headerSlack    = 4 << 10 // net/http allows this much above its MaxHeaderBytes
)

// A Generator is either of firn's.
type Generator interface {
	firn.Generator
	Stats() firn.Stats
	Err() error
}

// Config sets up a Server. The server closes nothing that it names.
type Config struct {
	Generator Generator
	Counters  *segment.Set
	// Settings are those of Generator. The server also logs and waits by them.
	Settings settings.Settings
	// StoreName is the store's URL without its secrets.
	StoreName string

	Tokens token.Set
	// Lender, if set, serves those who send one of StoreTokens, which open no other route.
	Lender      *lend.Lender
	StoreTokens token.Set
	// TLS, if set, is used on every listener.
	TLS *tls.Config
	// Hosts lists the names, besides localhost and IP addresses, under which a
	// server without tokens answers HTTP. AnyHost lifts that check.
	Hosts   []string
	AnyHost bool

	// MaxConnections bounds the HTTP and the Redis clients, each on their own.
	MaxConnections int
	// IdleTimeout bounds the time between requests; 0 for no bound.
	IdleTimeout time.Duration
	// DrainDelay is how long a stopping server goes on while /readyz fails.
	DrainDelay time.Duration
}

// Listeners are a Server's sockets. RESP and Pprof may be nil.
type Listeners struct{ HTTP, RESP, Pprof net.Listener }

// A Server serves one generator and one set of counters.
type Server struct {
	Config
	issuer   *issuer.Issuer
	decoder  decoded.Encoder
	shardKey func(text string) (shard.Key, error)
	mux      *http.ServeMux
	metrics  *metrics

	surveying chan struct{} // holds a value while the status page reads the store
	stopping  atomic.Bool
}

// New returns a Server that is ready to Serve.
func New(cfg Config) *Server {
	s := &Server{
		Config:    cfg,
		decoder:   decoded.NewEncoder(cfg.Settings.Layout),
		shardKey:  shard.Parser(cfg.Settings.Layout),
		metrics:   newMetrics(cfg),
		surveying: make(chan struct{}, 1),
	}
	s.issuer = issuer.New(cfg.Generator, s.Settings.Layout, cfg.Counters, s.Settings.MaxWait)
	s.mux = s.routes()
	return s
}

// Serve answers clients until ctx ends or a listener fails. It then finishes
// the requests in hand, for drainTimeout at most, and closes the listeners.
func (s *Server) Serve(ctx context.Context, ln Listeners) error {
	drain, startDrain := context.WithCancel(context.Background())
	abort, startAbort := context.WithCancel(context.Background())
	defer startDrain()
	defer startAbort()

	done, running := make(chan error), 0
	start := func(protocol string, ln net.Listener, serve func(drain, abort context.Context, ln net.Listener) error) {
		if ln == nil {
			return
		}
		running++
		ln = s.limit(ln, protocol)
		if s.TLS != nil {
			ln = tls.NewListener(ln, s.TLS)
		}
		go func() {
			err := serve(drain, abort, ln)
			if err != nil {
				err = fmt.Errorf("serving %s on %s: %w", protocol, ln.Addr(), err)
			}
			done <- err
		}()
	}
	start(protocolHTTP, ln.HTTP, s.serveAPI)
	start(protocolRESP, ln.RESP, s.serveRESP)
	start(protocolPprof, ln.Pprof, s.servePprof)

	var err error
	select {
	case err = <-done:
		running--
	case <-ctx.Done():
		s.stopping.Store(true)
		s.Settings.Logger.Info("firn: stopping")
		time.Sleep(s.DrainDelay)
	}
	startDrain()
	defer time.AfterFunc(drainTimeout, func() {
		s.Settings.Logger.Warn("firn: dropping the clients that have not finished", "after", drainTimeout)
		startAbort()
	}).Stop()
	for ; running > 0; running-- {
		err = errors.Join(err, <-done)
	}
	return err
}

func (s *Server) serveAPI(drain, abort context.Context, ln net.Listener) error {
	srv := s.httpServer(s)
	srv.WriteTimeout = s.Settings.MaxWait + writeTimeout
	return serveHTTP(drain, abort, srv, ln)
}

func (s *Server) serveRESP(drain, abort context.Context, ln net.Listener) error {
	srv := &resp.Server{
		Issuer: s.issuer, Tokens: s.Tokens, Logger: s.Settings.Logger,
		OnError:     func(code issuer.Code) { s.metrics.failed(protocolRESP, code) },
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: s.IdleTimeout,
	}
	return srv.Serve(drain, abort, ln)
}

// httpServer speaks HTTP/1 only, so that a limit on connections is one on
// requests too.
func (s *Server) httpServer(h http.Handler) *http.Server {
	srv := &http.Server{
		Handler:        h,
		Protocols:      new(http.Protocols),
		ReadTimeout:    readTimeout,
		IdleTimeout:    cmp.Or(s.IdleTimeout, -1),
		MaxHeaderBytes: maxHeaderBytes - headerSlack,
		ErrorLog:       log.New(httpLog{s.Settings.Logger}, "", 0),
	}
	srv.Protocols.SetHTTP1(true)
	return srv
}

func serveHTTP(drain, abort context.Context, srv *http.Server, ln net.Listener) error {
	failed := make(chan error, 1)
	go func() { failed <- srv.Serve(ln) }()
	select {
	case err := <-failed:
		srv.Close()
		return err
	case <-drain.Done():
	}
	if srv.Shutdown(abort) != nil {
		srv.Close()
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// httpLog passes net/http's messages on.
type httpLog struct{ *slog.Logger }

func (l httpLog) Write(line []byte) (int, error) {
	level := slog.LevelWarn
	if strings.Contains(string(line), "TLS handshake error") {
		level = slog.LevelDebug // every TCP health check causes one
	}
	l.Log(context.Background(), level, "firn: HTTP server", "error", strings.TrimSpace(string(line)))
	return len(line), nil
}
