package reserve

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/store/memstore"
)

// clone copies a grant as a snapshot of its process does, and gives it a log of its own.
func clone(g *Grant) (*Grant, *bytes.Buffer) {
	twin, log := new(Grant), new(bytes.Buffer)
	reflect.ValueOf(twin).Elem().Set(reflect.ValueOf(g).Elem())
	twin.sender.pending = slices.Clone(g.sender.pending)
	twin.writer.Logger = slog.New(slog.NewTextHandler(log, nil))
	return twin, log
}

func (p *process) lostWrites() uint64 {
	var s firn.Stats
	p.space.client.AddStats(&s)
	return s.LostWrites
}

// failNext makes n renewals fail without effect.
func (p *process) failNext(g *Grant, n int) {
	for range n {
		for range attempts {
			p.store.then(func(func() bool) (bool, error) { return false, errTimeout })
		}
		if p.renew(g) == nil {
			p.Fatal("a renewal hid its failure")
		}
	}
}

func TestTheCloneThatWritesSecondGivesUp(t *testing.T) {
	for _, failures := range []int{0, 100} {
		for _, closes := range []bool{false, true} {
			t.Run(fmt.Sprint(failures, "/", closes), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					p := newProcess(t, memstore.New(), 0)
					g := p.acquire()
					time.Sleep(30 * time.Second)
					p.failNext(g, failures)
					if err := p.renew(g); err != nil {
						t.Fatal(err)
					}
					p.failNext(g, failures)
					twin, log := clone(g)
					p.failNext(twin, failures)
					time.Sleep(5 * time.Second)
					if err := p.renew(g); err != nil {
						t.Fatal(err)
					}
					if !closes && !errors.Is(p.renew(twin), ErrTaken) {
						t.Error("both copies have renewed the grant")
					}
					if err := twin.Release(t.Context(), twin.space.positionAfter(time.Now().UnixNano())); err != nil || p.renew(g) != nil {
						t.Errorf("Release = %v, or it took the worker from the other copy", err)
					}
					if p.lostWrites() != 1 || !strings.Contains(log.String(), "span.from=2000-01-01T00:00:29.999Z") {
						t.Errorf("%d lost writes, and the log: %s", p.lostWrites(), log)
					}
				})
			})
		}
	}
}

func TestAnOwnWriteIsKnownAfterAnyNumberOfOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProcess(t, memstore.New(), 0)
		g := p.acquire()
		var late func() bool
		p.store.then(func(swap func() bool) (bool, error) { late = swap; return false, errTimeout })
		for range attempts - 1 {
			p.store.then(func(func() bool) (bool, error) { return false, errTimeout })
		}
		if p.renew(g) == nil {
			t.Fatal("a renewal hid its failure")
		}
		p.failNext(g, 500)
		if !late() || p.renew(g) != nil || p.lostWrites() > 0 {
			t.Errorf("the late write was taken for a clone's: %d lost writes", p.lostWrites())
		}
	})
}
