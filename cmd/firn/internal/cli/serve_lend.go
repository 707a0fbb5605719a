package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/cmd/firn/internal/server/token"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/lend"
)

// checkLending reads the borrowers' tokens, once the clients' have been read.
func (f *serveFlags) checkLending() (err error) {
	if !f.lend {
		return nil
	}
	f.server.StoreTokens, err = token.Parse(os.Getenv(lend.TokenVariable))
	switch {
	case err != nil:
		return usagef("--lend-store needs a token in $%s: %w", lend.TokenVariable, err)
	case f.server.StoreTokens.Overlaps(f.server.Tokens):
		return usagef("$%s is also a clients' token, and its holder can rewind any counter; give it one of its own", lend.TokenVariable)
	case f.counters.leafTable != "":
		return usagef("--lend-store cannot lend Leaf's table, so a borrower's tags would repeat its numbers; lend from a server without --leaf-table")
	case strings.HasPrefix(strings.ToLower(f.url), "http"):
		return usagef("--lend-store cannot lend a borrowed store; give the borrowers its lenders' addresses")
	}
	return nil
}

// lender follows the generator's start, which has shown that the namespace exists.
func (f *serveFlags) lender(ctx context.Context, store firn.Store) (*lend.Lender, error) {
	ctx, cancel := context.WithTimeout(ctx, f.settings.MaxWait)
	defer cancel()
	l := lend.New(store, f.settings.Namespace)
	// With a journal the store may be down, and each call tries again.
	if _, err := l.Identify(ctx); errors.Is(err, kv.ErrUnusable) {
		return nil, err
	} else if err != nil {
		f.settings.Logger.Warn("firn: the store cannot be lent yet", "error", err)
	}
	return l, nil
}
