package lend

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/names"
)

// A Lender lends one namespace of a store. Who may call is its server's business. It is safe
// for concurrent use.
type Lender struct {
	store     firn.Store
	client    *kv.Client
	namespace string
	name      string // of this process
	identity  atomic.Pointer[identity]
}

// New returns a lender that has not yet called the store.
func New(store firn.Store, namespace string) *Lender {
	return &Lender{store: store, client: kv.NewClient(store), namespace: namespace, name: rand.Text()}
}

// Answer makes the call in body. The error is for a request that is malformed.
func (l *Lender) Answer(ctx context.Context, body io.Reader) (Answer, error) {
	r, err := parse(body)
	if err != nil {
		return Answer{}, err
	}
	// A store learns from a time-out what it does not from a caller that hangs up, so this one comes first.
	limit := min(cmp.Or(r.Timeout, kv.CallTimeout), kv.CallTimeout)
	ctx, cancel := context.WithTimeout(ctx, limit-limit/8)
	defer cancel()

	a := Answer{Version: Version, Lender: l.name}
	if err := l.admit(ctx, r, &a); err != nil {
		a.Failure = failureOf(err, true)
	} else if err := l.call(ctx, r, &a); err != nil {
		a.Failure = failureOf(err, false)
	}
	return a, nil
}

func parse(body io.Reader) (r Request, err error) {
	data, err := io.ReadAll(io.LimitReader(body, MaxRequest+1))
	if err != nil {
		return r, err
	} else if len(data) > MaxRequest {
		return r, fmt.Errorf("the request is over %d bytes", MaxRequest)
	}
	// A newer request need not parse, so the version counts first.
	damage := json.Unmarshal(data, &r)
	if err := cmp.Or(CheckVersion(r.Version, "borrower"), damage); err != nil {
		return r, err
	}
	if r.Timeout < 0 || r.Claim != nil && r.Claim.Term < 0 {
		return r, errors.New("a time-out or a term cannot be negative")
	}
	switch r.Op {
	case Load:
		return r, names.CheckKey(r.Key)
	case List:
		return r, names.CheckPrefix(r.Key)
	case Swap:
		return r, names.CheckSwap(r.Key, r.New)
	case Now, Standing, Greet, Check:
		return r, nil
	}
	return r, fmt.Errorf("unknown op %.40q: /openapi.yaml lists them", r.Op)
}

// admit returns why the call is not for this lender, if it is not.
func (l *Lender) admit(ctx context.Context, r Request, a *Answer) error {
	id, err := l.Identify(ctx)
	if err != nil {
		return err
	}
	a.Store = fmt.Sprintf("namespace %s of store %s", l.namespace, id)
	folder := l.namespace + "/"
	inside := strings.HasPrefix(r.Key, folder) || r.Op == List && strings.HasPrefix(folder, r.Key)
	switch other, _, _ := strings.Cut(r.Key, "/"); {
	case r.Store != "" && r.Store != a.Store:
		return forbidden(fmt.Sprintf("it lends %s, and this process has used %.120s; IDs from two stores can collide, "+
			"so give all lenders the same --store and --namespace", a.Store, r.Store))
	case !inside && (r.Op == Load || r.Op == List || r.Op == Swap):
		return forbidden(fmt.Sprintf("it lends only the namespace %s, not %q: check the name, or use a lender with that --namespace", l.namespace, other))
	case r.ReadOnly && r.Op == Swap:
		return forbidden("a write was asked of a store that is open for reading only")
	case !r.Binding() || r.Lender == l.name:
		return nil
	}

	// Rule 1.
	switch err := l.stand(ctx, a); {
	case err != nil:
		return err
	case a.Standing.Failovers < r.Failovers:
		return kv.ErrDeposed
	case a.Standing.Doubt != "":
		return kv.NotYet(a.Standing.Doubt)
	}
	return nil
}

// stand adds the store's standing to an answer, once. That leaves out which namespaces the
// store creates on first use: for a borrower it creates none.
func (l *Lender) stand(ctx context.Context, a *Answer) error {
	if a.Standing != nil {
		return nil
	}
	value, err := l.store.Load(ctx, names.AboutKey)
	var s kv.Standing
	if err == nil && value != nil {
		err = json.Unmarshal(value, &s)
	}
	if err == nil {
		s.Claims, a.Standing = l.client.Claims(), &s
	}
	return err
}

func (l *Lender) call(ctx context.Context, r Request, a *Answer) (err error) {
	if r.ReadOnly {
		ctx = checkup.ReadOnly(ctx)
	}
	switch r.Op {
	case Load:
		a.Value, err = l.store.Load(ctx, r.Key)
	case List:
		a.Values, err = l.store.List(ctx, max(r.Key, l.namespace+"/")) // one starts with the other
	case Swap:
		if a.Swapped, err = l.swap(ctx, r); kv.IsNotYet(err) {
			_ = l.stand(ctx, a) // a doubt sends the borrower to another lender
		}
	case Standing:
		err = l.stand(ctx, a)
	case Now:
		a.Now = time.Now()
		if clock, ok := l.store.(firn.StoreClock); ok {
			a.Now, err = clock.Now(ctx)
		}
	case Check:
		if store, ok := l.store.(interface{ Check(context.Context) error }); ok {
			var report checkup.Report
			err = store.Check(checkup.Into(ctx, &report))
			a.Findings = report.Findings()
		}
	}
	return err
}

var errReplayed = errors.New("this write has arrived twice, which wastes what it reserved: turn off retries of POST " + Path + " in the proxy before the lender")

func (l *Lender) swap(ctx context.Context, r Request) (bool, error) {
	if r.Claim != nil {
		ctx = l.client.Claiming(ctx, kv.Claim(*r.Claim))
	}
	swapped, err := l.store.CompareAndSwap(ctx, r.Key, r.Old, r.New)
	var record struct{ Token string }
	if swapped || err != nil || json.Unmarshal(r.New, &record) != nil || record.Token == "" {
		return swapped, err
	}
	// A record's token is fresh in each write, so only this very write can have put it there,
	// through whichever lender. To call that a lost race would have the borrower reserve without end.
	current, err := l.store.Load(ctx, r.Key)
	if err == nil && bytes.Equal(current, r.New) {
		err = errReplayed
	}
	return false, err
}
