package reserve

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/kv"
	"github.com/firn-id/firn/store/memstore"
)

type claimer struct{ *scripted }

func (claimer) WithClaim(ctx context.Context, _ time.Duration) context.Context { return ctx }

// holdOn starts a process on one of a failover's servers, and has it take worker 0.
func holdOn(t *testing.T, server firn.Store, host string) (*process, *Grant) {
	p := newProcess(t, server, 0)
	p.writer.Holder, p.space = ThisProcess(host), p.space.Original(kv.NewClient(claimer{p.store}))
	return p, p.acquire()
}

func TestAHolderThatWasIdleOverlapsNobodyMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, idle := holdOn(t, memstore.New(), "a")
		first := idle.from
		time.Sleep(2 * time.Minute)
		_, lost := holdOn(t, memstore.New(), "b")
		time.Sleep(2 * time.Minute)
		if err := a.renew(idle); err != nil {
			t.Fatal(err)
		}
		r := a.records()[0]
		if found := lost.lossOf(r); found != lostWorker {
			t.Errorf("the loss is of kind %d, want %d", found, lostWorker)
		}
		if h := r.ParseTenures(); h.HolderAt(first) == nil || h.HolderAt(lost.from) != nil || h.HolderAt(idle.Mark()-1) == nil {
			t.Errorf("want a named before and after b's time alone, got %s", r.Tenures)
		}
	})
}

func TestAnOverlapStartsWithTheFirstStranger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, g := holdOn(t, memstore.New(), "a")
		time.Sleep(10 * time.Second)
		promoted := memstore.New()
		_, between := holdOn(t, promoted, "b")
		time.Sleep(2 * time.Minute)
		c, _ := holdOn(t, promoted, "c")
		if r := c.records()[0]; g.lossOf(r) != overlap || g.strangersFrom(r) > between.from {
			t.Errorf("the loss is of kind %d from %d, want an overlap from %d", g.lossOf(r), g.strangersFrom(r), between.from)
		}
	})
}

// Its holder may have taken the worker at the grant's mark, however early it wrote.
func TestARecordWithoutFromIsNotWrittenOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProcess(t, memstore.New(), 0)
		g := p.acquire()
		mark := g.Mark() + 1000
		theirs := encode(&Record{Version: 1, Mark: &mark, Written: time.Now(), Token: "other.1"})
		if ok, err := p.store.CompareAndSwap(t.Context(), p.space.workerKey(0), p.records()[0].raw, theirs); !ok {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		if err := p.renew(g); !errors.Is(err, ErrTaken) || *p.records()[0].Mark != mark {
			t.Errorf("Renew = %v, and left %s", err, p.records()[0].raw)
		}
		if next := p.acquire(); next.Start != mark {
			t.Errorf("the next grant starts at %d, want %d", next.Start, mark)
		}
	})
}
