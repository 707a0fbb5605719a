package sqlkv

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn/internal/kv"
)

func TestAnOldPrimaryIsShunnedAndThenGetsAGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var m memory
		first, second := stamp{Version: 1, Name: "a"}, stamp{Version: 1, Name: "b", Failovers: 1}
		meet := func(has stamp) (stamp, error) { return m.meet(sight{name: has.Name, now: time.Now()}, has) }
		_, _ = meet(first)
		_, _ = meet(second)
		time.Sleep(kv.ShunFor - time.Second)
		if _, err := meet(first); !errors.Is(err, kv.ErrDeposed) || m.name != "b" {
			t.Fatalf("got %v, and %s is in use", err, m.name)
		}
		time.Sleep(time.Second)
		if due, err := meet(first); err != nil || due.graceLeft(time.Now()) != kv.Grace || m.moves != 3 {
			t.Fatalf("got %+v and %v after %d moves; want a whole grace, after 3", due, err, m.moves)
		}
	})
}

func TestPositions(t *testing.T) {
	for _, c := range []struct {
		list, origin  string
		gapless, last int64
	}{
		{"50331648", "", 50331648, 50331648},
		{"", "", 0, 0},
		{"0-1-7,0-11-9,1-1-12", "0-1-", 7, 7},
		{"0-2-9", "0-1-", 0, 0},
		{"aaa:1-5,\nbbb:1-20:22-30", "bbb:", 20, 30},
		{"bbb:1:tag:1-99", "bbb:", 1, 1},
	} {
		if gapless, last := positions(c.list, c.origin); gapless != c.gapless || last != c.last {
			t.Errorf("%q from %q: got %d and %d, want %d and %d", c.list, c.origin, gapless, last, c.gapless, c.last)
		}
	}
}

// A standby that never followed a promoted one takes the same timeline when its turn comes.
func TestAServerOfTheSameNameWithAnotherStampIsAMove(t *testing.T) {
	now := time.Now()
	promoted := stamp{Version: 1, Name: "2", Failovers: 1, GraceFrom: now.Add(-time.Hour)}
	for has, want := range map[stamp]int{
		promoted:                0,
		{Version: 1, Name: "1"}: 1,
		{Version: 1, Name: "2", Failovers: 1, GraceFrom: now}: 1,
	} {
		m := memory{name: "2", latest: promoted}
		if _, err := m.meet(sight{name: "2", now: now}, has); err != nil || m.moves != want {
			t.Errorf("%+v gave %v and %d moves, want %d", has, err, m.moves, want)
		}
	}
}
