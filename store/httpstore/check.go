package httpstore

import (
	"context"
	"fmt"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/store/internal/remote"
)

// checkLimit is how long an operator's check waits for the other lenders, once one has answered.
const checkLimit = 4 * time.Second

// Check implements remote.Backend. The first asks all lenders, since a list that leads to
// two stores would give each process one of them by chance. Later ones need any that lends
// the same, and so does every other call.
func (b *borrower) Check(ctx context.Context, audit *remote.Audit) error {
	r, limit := lend.Request{Op: lend.Greet}, patience
	if audit.Thorough() {
		r.Op, limit = lend.Check, checkLimit
	} else if b.memory.pin("") != "" {
		_, err := b.ask(ctx, r)
		return err
	}

	report, _ := checkup.Of(ctx)
	var good *reply
	var failures error
	replies := b.askAll(ctx, r, limit)
	for _, got := range replies {
		for _, f := range got.answer.Findings {
			if f.Topic != checkup.Clock { // it is this host's that has to agree with the store's
				report.Add(f.Verdict, f.Topic, f.Text, f.Remedy)
			}
		}
		switch {
		case got.err != nil:
			failures = join(failures, got.err)
		case good == nil:
			good = &got
		case got.answer.Store != good.answer.Store:
			return twoStores(b.lenders[good.index].host, good.answer.Store, b.lenders[got.index].host, got.answer.Store)
		}
	}
	if good == nil {
		return failures
	}
	if pinned := b.memory.pin(good.answer.Store); pinned != good.answer.Store { // by a check beside this one
		return twoStores("one lender", pinned, b.lenders[good.index].host, good.answer.Store)
	}
	if !audit.Thorough() {
		b.choose(*good)
	} else if failures != nil {
		audit.Unknown(checkup.Store, failures.Error(), "mend that, or take it out of the URL")
	}
	audit.OK(checkup.Store, "it is lent: "+good.answer.Store+", whose settings are as a lender sees them")
	return nil
}

func twoStores(host, store, otherHost, other string) error {
	return remote.Refusal(fmt.Sprintf("%s lends %s, and %s lends %s; IDs from two stores can collide, "+
		"so give all lenders the same --store and --namespace", host, store, otherHost, other))
}

// askAll returns a reply for each lender, the quickest first. From the first success on, the
// others have only limit.
func (b *borrower) askAll(ctx context.Context, r lend.Request, limit time.Duration) (all []reply) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	replies := make(chan reply, len(b.lenders))
	for i := range b.lenders {
		b.send(ctx, i, r, replies)
	}
	for range b.lenders {
		got := <-replies
		if all = append(all, got); got.err == nil {
			defer time.AfterFunc(limit, func() { cancel(fmt.Errorf("no answer in %v", limit)) }).Stop()
		}
	}
	return all
}
