package httpstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/internal/lend"
	"github.com/firn-id/firn/internal/names"
)

// patience is how long a read waits for one lender before it also asks the next. A listing
// gets longer: when a fleet starts, listings are the load, and more would not help.
const patience, listPatience = 500 * time.Millisecond, 5 * time.Second

// A borrower is the remote.Backend. It turns calls into requests, and chooses their lender.
type borrower struct {
	lenders []address
	first   atomic.Int32 // the one to ask first
	memory  memory
}

func (b *borrower) Load(ctx context.Context, key string) ([]byte, error) {
	if key != names.AboutKey {
		a, err := b.ask(ctx, lend.Request{Op: lend.Load, Key: key})
		return a.Value, err
	}
	a, err := b.ask(ctx, lend.Request{Op: lend.Standing})
	if err != nil {
		return nil, err
	}
	return json.Marshal(a.Standing)
}

func (b *borrower) List(ctx context.Context, prefix string) (map[string][]byte, error) {
	a, err := b.ask(ctx, lend.Request{Op: lend.List, Key: prefix})
	if a.Values == nil {
		a.Values = map[string][]byte{}
	}
	return a.Values, err
}

func (b *borrower) now(ctx context.Context) (time.Time, error) {
	a, err := b.ask(ctx, lend.Request{Op: lend.Now})
	return a.Now, err
}

func (b *borrower) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	r := lend.Request{Op: lend.Swap, Key: key, Old: old, New: new}
	if claim, isClaim := kv.ClaimOf(ctx); isClaim {
		r.Claim = (*lend.Claim)(&claim)
	}
	a, err := b.ask(ctx, r)
	if a.Failure == nil || a.Failure.Unconfirmed.Position == 0 {
		return a.Swapped && err == nil, err
	}

	// Rule 3 of package lend.
	written, late := a.Failure.Unconfirmed, err.Error()
	return false, &kv.Unconfirmed{NotYet: kv.NotYet(late), Point: written, Confirm: func(ctx context.Context) (bool, error) {
		switch a, err := b.ask(ctx, lend.Request{Op: lend.Standing}); {
		case err != nil || a.Standing.Server != written.Server:
			return false, err
		case a.Standing.Confirmed < written.Position:
			return false, kv.NotYet(cmp.Or(a.Standing.Doubt, late))
		}
		return true, nil
	}}
}

// A reply is the outcome of a request to the lender at an index.
type reply struct {
	index   int
	request lend.Request
	answer  lend.Answer
	err     error
}

// send makes a request in the background. replies has room for one from each lender.
func (b *borrower) send(ctx context.Context, index int, r lend.Request, replies chan<- reply) {
	r = b.memory.complete(ctx, r)
	go func() {
		a, err := b.lenders[index].post(ctx, r)
		replies <- reply{index, r, a, err}
	}()
}

// ask tries the lenders in turn. A swap goes on to the next only if it has certainly not
// reached the store; a read also does while it waits, and takes the first answer.
func (b *borrower) ask(ctx context.Context, r lend.Request) (lend.Answer, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	count, first := len(b.lenders), int(b.first.Load())
	replies := make(chan reply, count)
	var failures error
	for sent, ended := 0, 0; ended < count; {
		var slow <-chan time.Time
		if sent < count {
			b.send(ctx, (first+sent)%count, r, replies)
			if sent++; r.Op == lend.List {
				slow = time.After(listPatience)
			} else if r.Op != lend.Swap {
				slow = time.After(patience)
			}
		}
		select {
		case <-slow:
		case got := <-replies:
			ended++
			b.memory.note(&got)
			if !errors.Is(ctx.Err(), context.Canceled) {
				b.choose(got)
			}
			if got.err == nil || r.Op == lend.Swap && !untouched(got.err) || ctx.Err() != nil {
				return got.answer, got.err
			}
			failures = join(failures, got.err)
		}
	}
	return lend.Answer{}, failures
}

// choose stays with a lender that works, and leaves one that fails or doubts its server.
func (b *borrower) choose(got reply) {
	works := got.err == nil || kv.IsNotYet(got.err)
	if s := got.answer.Standing; works && (s == nil || s.Doubt == "") {
		b.first.Store(int32(got.index))
	} else {
		b.first.CompareAndSwap(int32(got.index), int32((got.index+1)%len(b.lenders)))
	}
}

// join is errors.Join on one line.
func join(before, err error) error {
	if before == nil {
		return err
	}
	return fmt.Errorf("%w; %w", before, err)
}
