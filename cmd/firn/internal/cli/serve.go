package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/server"
	"github.com/firn-id/firn/cmd/firn/internal/server/token"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

// tokenVariable has no flag, since any user can read a command line.
const tokenVariable = "FIRN_TOKEN"

type serveFlags struct {
	generatorFlags
	counters counterFlags
	buffers  segment.Config
	server   server.Config

	http, resp, pprof endpoint
	tokenFile         string
	noAuth, lend      bool
	certFile, keyFile string
}

func newServeCommand() *cobra.Command {
	f := &serveFlags{generatorFlags: generatorFlags{logLevel: "info"}}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve IDs and counters over HTTP and the Redis protocol",
		Long: `Serve IDs and counters over HTTP and, with --resp, the Redis protocol.

  GET /v1/ids?n=N              NEXTID [N]     new IDs
  GET /v1/tags/TAG/ids?n=N     INCR TAG       the numbers of a tag's counter
  GET /v1/tags/TAG/range?n=N   INCRBY TAG N   N of them in a row
  GET /v1/decode/ID                           an ID's time, worker and sequence

The status page is at /, and /openapi.yaml lists the other routes, Leaf's too.

With no flags the server runs on this host's file store and listens on loopback.
Listening beyond loopback takes --store, and either a token (--token-file or
$` + tokenVariable + `) or --no-auth. SIGTERM finishes the requests in hand and gives the
workers back.

With --lend-store, Go programs that have the token in $` + lend.TokenVariable + ` can
use this server's address as their store, and make IDs in their own process.`,
		Example: `  firn serve
  firn serve --resp localhost:6380
  firn serve --listen :8080 --store postgres://firn@db.example/firn --token-file /etc/firn/token`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{givesBack: "its workers and unused numbers"},
		RunE:        func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.add(cmd.Flags())
	return cmd
}

func (f *serveFlags) add(flags *pflag.FlagSet) {
	flags.SortFlags = false
	f.http.add(flags, "listen", "127.0.0.1:8080", "the `HOST:PORT` for HTTP")
	f.resp.add(flags, "resp", "", "the `HOST:PORT` for Redis clients (default none)")
	f.pprof.add(flags, "pprof", "", "the `HOST:PORT` for /debug/pprof/ (default none)")
	flags.StringVar(&f.tokenFile, "token-file", "", "a `FILE` of tokens, one a line; clients must send one of them")
	flags.BoolVar(&f.noAuth, "no-auth", false, "serve anybody who can connect, even beyond loopback")
	flags.StringSliceVar(&f.server.Hosts, "hosts", nil, "the `NAMES` besides localhost under which a server without a token answers HTTP")
	flags.BoolVar(&f.lend, "lend-store", false, "let holders of the token in "+lend.TokenVariable+" read and write the namespace's records")
	flags.StringVar(&f.certFile, "tls-cert", "", "a PEM `FILE` with the certificate chain; turns on TLS for every port")
	flags.StringVar(&f.keyFile, "tls-key", "", "a PEM `FILE` with the certificate's key")
	flags.IntVar(&f.server.MaxConnections, "max-connections", server.DefaultMaxConnections, "the most clients on each port")
	flags.DurationVar(&f.server.IdleTimeout, "idle-timeout", server.DefaultIdleTimeout, "how long to keep an unused connection; 0 for ever")
	flags.DurationVar(&f.server.DrainDelay, "drain-delay", 0, "how long to go on serving after SIGTERM while /readyz fails")
	markSettings(flags, "token-file", "no-auth", "hosts", "lend-store", "tls-cert", "tls-key", "max-connections", "idle-timeout", "drain-delay")
	f.generatorFlags.add(flags)
	f.counters.add(flags)
	flags.DurationVar(&f.buffers.Reserve, "counter-reserve", 10*time.Minute, "the store outage that a busy counter's buffers ride out; negative for no buffers and the fewest gaps")
	flags.Int64Var(&f.buffers.MaxStep, "counter-max-step", 1_000_000_000, "the most numbers that a counter fetches ahead at a time; a crash skips up to twice as many")
	markSettings(flags, "counter-reserve", "counter-max-step")
}

func (f *serveFlags) run(cmd *cobra.Command) (err error) {
	if err := f.check(cmd); err != nil {
		return err
	}
	st, err := f.open(cmd)
	if err != nil {
		return err
	}
	defer st.Close()
	cfg, log := f.server, f.settings.Logger
	if f.certFile != "" {
		if cfg.TLS, err = server.LoadTLS(f.certFile, f.keyFile, log); err != nil {
			return err
		}
	}

	// The ports come before the worker, so that one in use costs no lease.
	var addresses []any
	for _, e := range f.endpoints() {
		if err := e.listen(); err != nil {
			return err
		}
		defer e.listener.Close()
		addresses = append(addresses, e.flag, e.listener.Addr().String())
	}

	f.buffers.Store, f.buffers.MaxWait, f.buffers.Logger = st, f.settings.MaxWait, log
	set, err := f.counters.open(cmd, &f.storeFlags, f.buffers)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := set.Close(); errors.Is(closeErr, kv.ErrMayRepeat) {
			err = errors.Join(err, closeErr)
		} else if closeErr != nil {
			log.Warn("firn: some counters keep a gap; --max-wait sets how long a stop gives back numbers", "error", closeErr)
		}
	}()
	switch gen, err := f.start(cmd); {
	case err == nil:
		defer gen.Close()
		cfg.Generator = gen
	case errors.Is(err, firn.ErrNoNamespace) && f.counters.leafTable != "" && !f.config.MustExist:
		log.Warn("firn: serving Leaf's counters and no IDs, until a start finds the namespace", "cause", err)
		cfg.Generator = server.CountersOnly{Cause: err}
	default:
		return err
	}

	if f.lend {
		if cfg.Lender, err = f.lender(cmd.Context(), st); err != nil {
			return err
		}
	}
	cfg.Counters = set.Set
	cfg.Settings, cfg.StoreName = f.settings, store.Redact(f.url)
	log.Info("firn: serving", append(addresses, "tls", cfg.TLS != nil, "auth", !cfg.Tokens.Empty(), "store", cfg.StoreName, "namespace", f.settings.Namespace, "lending", f.lend)...)
	return server.New(cfg).Serve(cmd.Context(), server.Listeners{HTTP: f.http.listener, RESP: f.resp.listener, Pprof: f.pprof.listener})
}

// check reads the tokens and refuses an unsafe set-up, before anything is opened.
func (f *serveFlags) check(cmd *cobra.Command) (err error) {
	switch {
	case f.http.given == "":
		return usagef("--listen is empty; give HOST:PORT")
	case (f.certFile == "") != (f.keyFile == ""):
		return usagef("--tls-cert and --tls-key go together")
	case f.server.MaxConnections < 1:
		return usagef("--max-connections %d: allow at least 1", f.server.MaxConnections)
	case f.server.IdleTimeout < 0 || f.server.DrainDelay < 0:
		return usagef("--idle-timeout and --drain-delay cannot be negative")
	case f.buffers.Reserve == 0 || f.buffers.MaxStep == 0: // which package segment takes for its defaults
		return usagef("--counter-reserve and --counter-max-step cannot be 0; for no buffers give --counter-reserve=-1s")
	case strings.ContainsAny(strings.Join(f.server.Hosts, ""), ":/* "):
		return usagef("--hosts: give whole names without a scheme or a port, such as ids.example,firn.internal")
	}
	if f.server.Tokens, err = f.readTokens(cmd); err != nil {
		return err
	}
	if err := f.checkLending(); err != nil {
		return err
	}
	open := f.server.Tokens.Empty()
	if f.noAuth && !open {
		return usagef("--no-auth contradicts the token; drop one of them")
	}
	f.server.AnyHost = f.noAuth && len(f.server.Hosts) == 0

	for _, e := range f.endpoints() {
		if e.addr, err = net.ResolveTCPAddr("tcp", e.given); err != nil {
			return usagef("--%s: %w; give HOST:PORT, such as localhost:8080", e.flag, err)
		}
		if e.addr.IP.IsLoopback() {
			continue
		}
		var needs []string
		if !cmd.Flags().Changed("store") {
			needs = append(needs, "--store, since servers that each fell back to their own file store would repeat each other's IDs")
		}
		if open && !f.noAuth {
			needs = append(needs, "a token (--token-file or $"+tokenVariable+"), or --no-auth to serve anybody who can connect")
		}
		if needs != nil {
			return usagef("--%s %s is beyond loopback, which takes:\n  %s", e.flag, e.given, strings.Join(needs, "\n  "))
		}
	}
	return nil
}

// readTokens takes an empty source for a mistake, not for a wish to have no token.
func (f *serveFlags) readTokens(cmd *cobra.Command) (token.Set, error) {
	source := "$" + tokenVariable
	text, inEnvironment := os.LookupEnv(tokenVariable)
	switch inFile := cmd.Flags().Changed("token-file"); {
	case inFile && inEnvironment:
		return token.Set{}, usagef("both --token-file and %s are set; drop one of them", source)
	case inFile:
		source = "--token-file"
		data, err := unlessStuck(cmd.Context(), func() ([]byte, error) { return readStart(f.tokenFile, token.MaxText+1) })
		if err != nil {
			// Without the path, which is the token itself if somebody took the flag for that.
			return token.Set{}, fmt.Errorf("cannot read the file that --token-file names: %w", cmp.Or(errors.Unwrap(err), err))
		}
		text = string(data)
	case !inEnvironment:
		return token.Set{}, nil
	}
	tokens, err := token.Parse(text)
	if err != nil {
		return token.Set{}, usagef("%s: %w", source, err)
	}
	return tokens, nil
}

// readStart returns the first n bytes of a file, or all of a shorter one.
func readStart(path string, n int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, n))
}

// An endpoint is a port to listen on. Its name is resolved once, so that the
// address that was checked is the one that is bound.
type endpoint struct {
	flag, given string
	addr        *net.TCPAddr
	listener    net.Listener
}

func (e *endpoint) add(flags *pflag.FlagSet, name, value, usage string) {
	e.flag = name
	flags.StringVar(&e.given, name, value, usage)
	markSettings(flags, name)
}

func (e *endpoint) listen() (err error) {
	if e.listener, err = net.Listen("tcp", e.addr.String()); err != nil {
		return fmt.Errorf("%w; choose another address with --%s", err, e.flag)
	}
	return nil
}

// endpoints returns those that were asked for.
func (f *serveFlags) endpoints() (given []*endpoint) {
	for _, e := range []*endpoint{&f.http, &f.resp, &f.pprof} {
		if e.given != "" {
			given = append(given, e)
		}
	}
	return given
}
