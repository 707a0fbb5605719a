package httpstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/firn-id/firn/internal/lend"
)

// An address is a way to a lender, or to several behind a load balancer.
type address struct {
	host, url, token string
	transport        http.RoundTripper
}

// post makes one call. A failure in the answer is also its error.
func (at address) post(ctx context.Context, r lend.Request) (lend.Answer, error) {
	if deadline, ok := ctx.Deadline(); ok {
		r.Timeout = max(time.Until(deadline), 1)
	}
	a, err := at.exchange(ctx, r)
	if err == nil && a.Failure != nil {
		err = a.Failure
	}
	if err != nil {
		err = fmt.Errorf("lender %s: %w", at.host, err)
	}
	return a, err
}

// exchange uses POST without an Idempotency-Key, which net/http resends only if none of it
// was written, and a bare transport, which follows no redirect.
func (at address) exchange(ctx context.Context, r lend.Request) (a lend.Answer, err error) {
	body, _ := json.Marshal(r) // which cannot fail
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, at.url, bytes.NewReader(body))
	if err != nil {
		return a, err
	}
	request.Header.Set("Authorization", "Bearer "+at.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := at.transport.RoundTrip(request)
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return a, at.explain(response)
	}
	if body, err = io.ReadAll(io.LimitReader(response.Body, lend.MaxAnswer+1)); err != nil {
		return a, err
	} else if len(body) > lend.MaxAnswer {
		return a, fmt.Errorf("its answer is over %d MiB: make this call on the store itself", lend.MaxAnswer>>20)
	}
	damage := json.Unmarshal(body, &a)
	if damage == nil && a.Failure == nil && (a.Store == "" || a.Lender == "" || r.Op == lend.Standing && a.Standing == nil) {
		damage = errors.New("its answer is not whole")
	}
	if err := cmp.Or(lend.CheckVersion(a.Version, "lender"), damage); err != nil {
		return lend.Answer{}, err
	}
	return a, nil
}

// explain returns the error for a status other than 200, which a proxy may have written.
func (at address) explain(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	var refusal struct{ Error string }
	_ = json.Unmarshal(body, &refusal)
	cause := cmp.Or(strings.ReplaceAll(refusal.Error, at.token, "xxxxx"), "check the address, and any proxy before the lender")
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		cause = "the token is refused: give this process the lender's " + lend.TokenVariable + ", and run the lender with --lend-store"
	case status == http.StatusNotFound:
		cause = "no store is lent here: check the address, and run 'firn serve' with --lend-store"
	case status/100 == 3:
		cause = "a token follows no redirect: give the lender's own address"
	case bytes.Contains(body, []byte("HTTPS")):
		cause = "the lender wants https://"
	}
	return fmt.Errorf("status %d: %s", response.StatusCode, cause)
}

// untouched reports whether a call that failed has certainly not reached the store.
func untouched(err error) bool {
	if f, ok := errors.AsType[*lend.Failure](err); ok {
		return f.Declined
	}
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}
