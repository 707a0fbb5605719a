// Package httpstore is a firn.Store that is borrowed from servers which run
// "firn serve --lend-store". A service then needs their address and a token, and no
// credentials of the database. It still makes its IDs and numbers in its own process.
//
// It gets the lenders' namespace and no other. It stays with one lender until that fails,
// and keeps all that the lent store promises about a failover. A write is never sent twice,
// and no redirect is followed.
package httpstore

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/store/internal/remote"
	"github.com/firn-id/firn/store/internal/storeurl"
)

const (
	maxLenders = 16
	// dialLimit is how long a lender may take to accept a connection.
	dialLimit = 3 * time.Second
)

// Options adjust a Store. The zero value is the default.
type Options struct {
	// Token is the lenders' FIRN_STORE_TOKEN; of several lines the first counts. Default this
	// process's variable of that name.
	Token string
	// Transport makes the calls, and must not repeat one. The URL can then have no TLS
	// parameters. Default one of the store's own, which uses no proxy.
	Transport http.RoundTripper
}

// A Store is a firn.Store and a firn.StoreClock behind lenders. Its clock is the lent
// store's, or the lender's if that has none.
type Store struct {
	remote   *remote.Store
	borrower *borrower
	own      *http.Transport // nil with Options.Transport
}

// New returns a store on up to 16 lenders, as in "https://ids-1:8080,ids-2:8080". The URL
// takes the TLS parameters of docs/stores.md, such as tls_ca. New touches no server.
func New(lenders string, opts Options) (*Store, error) {
	u, err := storeurl.Parse(lenders)
	if err != nil {
		return nil, err
	}
	switch {
	case u.Scheme != "http" && u.Scheme != "https":
		return nil, storeurl.Bad("start a lender's with http:// or https://")
	case u.User != "" || u.Password != "":
		return nil, storeurl.Bad("%s:// takes no user or password: put the token in %s", u.Scheme, lend.TokenVariable)
	case len(u.Hosts) == 0 || len(u.Hosts) > maxLenders:
		return nil, storeurl.Bad("name 1 to %d lenders, as in %s://ids-1:8080,ids-2:8080", maxLenders, u.Scheme)
	case u.Query() != "" && (u.Scheme == "http" || opts.Transport != nil):
		return nil, storeurl.Bad("only https:// takes parameters, and only without Options.Transport")
	}
	tlsConfig, err := u.TakeTLS(u.Scheme == "https")
	if err := cmp.Or(err, u.Done(storeurl.TLSParams)); err != nil {
		return nil, err
	}
	token, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(opts.Token, os.Getenv(lend.TokenVariable))), "\n")
	if token = strings.TrimSpace(token); token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("httpstore: set " + lend.TokenVariable + " to the lenders' token, which is ASCII without spaces")
	}

	s := &Store{borrower: new(borrower)}
	if opts.Transport == nil {
		s.own = &http.Transport{
			DialContext: (&net.Dialer{Timeout: dialLimit}).DialContext, TLSClientConfig: tlsConfig,
			MaxIdleConnsPerHost: 16, IdleConnTimeout: 50 * time.Second, // a load balancer's is often a minute
		}
		opts.Transport = s.own
	}
	for _, host := range u.Hosts {
		at := (&url.URL{Scheme: u.Scheme, Host: host}).JoinPath(u.Path, lend.Path)
		s.borrower.lenders = append(s.borrower.lenders, address{host, at.String(), token, opts.Transport})
	}
	s.remote = remote.New("httpstore", s.borrower, false)
	return s, nil
}

// Check makes sure that a lender answers and takes the token, and the first time that all
// which answer lend the same store. The other methods do so by themselves. Call it to fail early.
func (s *Store) Check(ctx context.Context) error { return s.remote.Check(ctx) }

// Load implements firn.Store.
func (s *Store) Load(ctx context.Context, key string) ([]byte, error) { return s.remote.Load(ctx, key) }

// List implements firn.Store.
func (s *Store) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	return s.remote.List(ctx, prefix)
}

// CompareAndSwap implements firn.Store.
func (s *Store) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	return s.remote.CompareAndSwap(ctx, key, old, new)
}

// Now implements firn.StoreClock.
func (s *Store) Now(ctx context.Context) (time.Time, error) {
	return remote.Call(ctx, s.remote, s.borrower.now)
}

// Close closes the idle connections, except those of Options.Transport.
func (s *Store) Close() error {
	if s.own != nil {
		s.own.CloseIdleConnections()
	}
	return nil
}
