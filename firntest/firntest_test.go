package firntest_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/firntest"
)

func Example() {
	gen := new(firntest.Generator)
	gen.FailAfter(2, firn.ErrStoreUnavailable)
	for range 3 {
		fmt.Println(gen.Next())
	}
	// Output:
	// 1741610183685046272 <nil>
	// 1741610183685046273 <nil>
	// 0 firn: store unavailable
}

func TestIDsAscendAndFitTheLayout(t *testing.T) {
	for _, spec := range []string{"twitter", "sonyflake", "js", "twitter,epoch=2030-01-01", "baidu,epoch=2001-01-01"} {
		for worker := range int64(2) {
			l, _ := firn.ParseLayout(spec)
			ids := make([]firn.ID, 10_000)
			if err := (&firntest.Generator{Layout: l, Worker: worker}).Fill(ids); err != nil {
				t.Fatalf("%s: %v", spec, err)
			}
			for i, id := range ids {
				if l.Check(id) != nil || l.Decode(id).Worker != worker || i > 0 && id <= ids[i-1] {
					t.Fatalf("%s: ID %d is %d", spec, i, id)
				}
			}
		}
	}
}

func TestStart(t *testing.T) {
	start := time.Date(2031, 5, 6, 7, 8, 9, 0, time.UTC)
	if id, err := (&firntest.Generator{Start: start}).Next(); err != nil || !(firn.Layout{}).Decode(id).Time.Equal(start) {
		t.Errorf("got %d, %v", id, err)
	}
	if id, err := (&firntest.Generator{Start: time.Unix(0, 0)}).Next(); !errors.Is(err, firn.ErrTimeOutOfRange) {
		t.Errorf("before the epoch: %d, %v", id, err)
	}
	if id, err := (&firntest.Generator{Worker: 1024}).Next(); err == nil {
		t.Errorf("worker 1024 gives %d", id)
	}
}

func TestFailedFillZeroesAndUsesUpNothing(t *testing.T) {
	var g firntest.Generator
	before, _ := g.Next()
	g.FailAfter(1, firn.ErrBusy)
	ids := []firn.ID{7, 7}
	if err := g.Fill(ids); !errors.Is(err, firn.ErrBusy) || ids[0] != 0 || ids[1] != 0 {
		t.Errorf("got %v, %v", ids, err)
	}
	g.Fail(nil)
	if err := g.Fill(ids); err != nil || ids[0] != before+1 {
		t.Errorf("after %d: %v, %v", before, ids, err)
	}
}

func TestConcurrentCallsShareNoID(t *testing.T) {
	var g firntest.Generator
	var wg sync.WaitGroup
	ids := make([]firn.ID, 8000)
	for part := range slices.Chunk(ids, 1000) {
		wg.Go(func() {
			for i := range part {
				part[i], _ = g.Next()
			}
		})
	}
	wg.Wait()
	slices.Sort(ids)
	if n := len(slices.Compact(ids)); n != 8000 || ids[0] == 0 {
		t.Errorf("%d different IDs, from %d", n, ids[0])
	}
}
