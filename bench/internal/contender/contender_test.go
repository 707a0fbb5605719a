package contender

import (
	"testing"
	"time"

	"github.com/firn-id/firn"
)

// The report's gaps are only as good as each contender's Time.
func TestAFirstIDTellsTheTime(t *testing.T) {
	for _, c := range All {
		for _, l := range []Layout{Standard, Wide} {
			before := time.Now()
			in, err := c.Open(l, firn.Config{})
			if err != nil {
				t.Fatalf("%s on %v: %v", c.Name, l, err)
			}
			id, _, err := in.Caller().Take(1)
			after := time.Now()
			if err != nil {
				t.Errorf("%s on %v: %v", c.Name, l, err)
			} else if in.Time != nil {
				const slack = 2 * time.Second
				if got := in.Time(id); got.Before(before.Add(-slack)) || got.After(after.Add(slack)) {
					t.Errorf("%s on %v: an ID drawn at %v says %v", c.Name, l, after, got)
				}
			}
			if in.Close != nil {
				if err := in.Close(); err != nil {
					t.Errorf("%s on %v: %v", c.Name, l, err)
				}
			}
		}
	}
}

// A loop that drew fewer IDs than it was asked for would look fast.
func TestTakeDrawsAllItIsAskedFor(t *testing.T) {
	const n = 3000
	ordered, err := Select("mutex,cas,atomicnode,ring,local,fill,increment,bwmarrin")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range ordered {
		in, err := c.Open(Wide, firn.Config{})
		if err != nil {
			t.Fatal(err)
		}
		caller := in.Caller()
		first, _, _ := caller.Take(1)
		last, _, err := caller.Take(n)
		if err != nil || last.Lo < first.Lo+n {
			t.Errorf("%s: %d IDs took it from %d to %d, %v", c.Name, n, first.Lo, last.Lo, err)
		}
		if in.Close != nil {
			if err := in.Close(); err != nil {
				t.Error(err)
			}
		}
	}
}
