package roll

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/firn-id/firn/internal/checkup"
	"github.com/firn-id/firn/internal/kv"
)

// A primary is a Server that shows what a test has set.
type primary struct {
	shown Sight
	doubt error
}

func (p *primary) Sight(context.Context) (Sight, error) {
	p.shown.Now = time.Now()
	return p.shown, nil
}

func (p *primary) Save(_ context.Context, _ Sight, stored []byte) error {
	p.shown.Stored = stored
	return nil
}

func (p *primary) Vouch(context.Context, Sight) error { return p.doubt }

// A step is a roll call by a new process, so that only the stored roll remembers.
type step struct {
	after    time.Duration
	history  string // "a" unless set; any other has been promoted
	position int64  // 9 unless set
	replicas []Replica
	hidden   bool
	doubt    error
	// What a write at that position then waits for, whether the claim is refused before
	// it writes, and who is written off.
	waits   string
	refused bool
	off     string
}

func TestTheRules(t *testing.T) {
	const patience = kv.ReplicaPatience
	at := func(name string, position int64) Replica { return Replica{Name: name, Position: position} }
	x, y, back := at("x", 9), at("y", 9), at("x", 10)
	slot, blind := Replica{Name: "x", Position: 5, Away: true}, Replica{Name: "x", Blind: true}
	host, lostHost := Replica{Name: "h", Position: 9, Listed: true}, Replica{Name: "h", Listed: true, Away: true}
	fleeting := Replica{Name: "x", Blind: true, Fleeting: true}
	all := func(replicas ...Replica) []Replica { return replicas }
	for name, steps := range map[string][]step{
		"every replica counts": {{replicas: all(x, at("y", 8)), waits: "at most 30s more for a replica to catch up: y"}, {replicas: all(x, y)}},
		"one leaves": {
			{replicas: all(x, y)}, {replicas: all(x), waits: "y", refused: true},
			{after: patience - time.Millisecond, replicas: all(x), waits: "at most 1s", refused: true},
			{after: time.Millisecond, replicas: all(x), off: "y"}, {after: forgetAfter, replicas: all(x)},
		},
		"another comes instead": {{replicas: all(y)}, {replicas: all(x), waits: "y", refused: true}},
		"two share a name":      {{replicas: all(x, x)}, {replicas: all(x), waits: "x", refused: true}},
		"a slot that was never connected": {
			{replicas: all(slot), waits: "x"}, {after: refuseAfter, replicas: all(slot), waits: "25s", refused: true},
			{after: patience, replicas: all(slot), off: "x"}, {after: time.Hour, replicas: all(slot), off: "x"},
		},
		"a write-off is void once the slot has moved on": {
			{replicas: all(slot), waits: "x"}, {after: patience, replicas: all(slot), off: "x"}, {replicas: all(x)},
			{replicas: all(slot), waits: "30s"},
		},
		"to come back is not to catch up": {
			{replicas: all(x)}, {waits: "x", refused: true}, {after: 10 * time.Second, replicas: all(at("x", 5)), waits: "20s", refused: true},
		},
		"no write-off in doubt": {
			{replicas: all(x)}, {waits: "x", refused: true},
			{after: patience, doubt: errors.New("who knows"), waits: "may have been promoted: x; who knows", refused: true},
			{off: "x"}, {doubt: errors.New("who knows"), waits: "who knows", refused: true, off: "x"},
		},
		"a miss that nobody has followed starts again, once": {
			{replicas: all(x)}, {waits: "x", refused: true}, {after: time.Hour, waits: "30s", refused: true}, {after: 2 * time.Minute, off: "x"},
		},
		"a promotion": {
			{replicas: all(x, y)}, {history: "b", waits: "followed the former primary", refused: true}, {history: "b", replicas: all(y)},
		},
		"the old primary does not stand in for a replica that has yet to follow": {
			{replicas: all(x, y)}, {history: "b", replicas: all(at("old", 9)), waits: "followed the former primary", refused: true},
			{history: "b", replicas: all(at("old", 9), y)},
		},
		"nor after a second promotion": {
			{replicas: all(x, y, at("z", 9))}, {history: "b", replicas: all(y), waits: "former primary", refused: true},
			{history: "c", replicas: all(at("old", 9)), waits: "former primary", refused: true}, {history: "c", replicas: all(at("old", 9), x)},
		},
		"a write-off is reported until the replica has what went on without it": {
			{replicas: all(slot), waits: "x"}, {after: patience, replicas: all(slot), off: "x"},
			{position: 20, replicas: all(x), waits: "30s", off: "x"}, {position: 30, replicas: all(at("x", 19)), waits: "30s", off: "x"},
			{position: 30, replicas: all(at("x", 20)), waits: "30s"},
		},
		"nothing waits for a blind one while it is there": {{replicas: all(blind)}, {waits: "x", refused: true}, {replicas: all(blind)}},
		"a fleeting one is not missed":                    {{replicas: all(fleeting)}, {after: time.Hour}},
		"unless it has stayed":                            {{replicas: all(fleeting)}, {after: time.Second, replicas: all(fleeting)}, {waits: "x", refused: true}},
		"one that is counted twice is missed once": {
			{replicas: all(blind, fleeting)}, {replicas: all(blind)}, {replicas: all(blind, fleeting)}, {waits: "catch up: x", refused: true},
			{replicas: all(blind)},
		},
		"the blind leave others' misses alone": {
			{replicas: all(slot), waits: "x"}, {after: patience / 2, replicas: all(blind)}, {after: patience / 2, replicas: all(slot), off: "x"},
		},
		"who may not count them misses none": {{replicas: all(back)}, {hidden: true}, {waits: "30s", refused: true}},
		"a host concerns only those who list it": {
			{replicas: all(lostHost), waits: "h"}, {after: patience}, {replicas: all(lostHost), off: "h"},
		},
		"one process vouches for a host that another cannot reach": {
			{replicas: all(lostHost), waits: "h"}, {replicas: all(host)}, {replicas: all(lostHost)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := new(primary)
				for i, s := range steps {
					time.Sleep(s.after)
					p.shown = Sight{History: "a", Position: cmp.Or(s.position, 9), Replicas: s.replicas, Stored: p.shown.Stored, Hidden: s.hidden, Pinned: true}
					if p.doubt = s.doubt; s.history != "" {
						p.shown.History, p.shown.Promoted = s.history, true
					}
					tally, err := New(p, "", "").Call(t.Context())
					waits, off := tally.lacks(p.shown.Position), strings.Join(tally.Standing().WrittenOff, " ")
					if err != nil || (waits != nil) != (s.waits != "") || waits != nil && !strings.Contains(waits.Error(), s.waits) ||
						(tally.Obstacle() != nil) != s.refused || off != s.off {
						t.Fatalf("step %d: %v; waits: %v; refused: %v; off: %q; want %+v\n%s", i+1, err, waits, tally.Obstacle(), off, s, p.shown.Stored)
					}
				}
			})
		})
	}
}

func TestAHostThatIsWrittenOffHidesNoOtherReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &primary{shown: Sight{History: "a", Position: 9, Unseen: "so",
			Replicas: []Replica{{Name: Nameless, Blind: true}, {Name: "h", Listed: true, Position: 5}}}}
		c := New(p, "", "")
		for range kv.ReplicaPatience/time.Second + 1 {
			if s, _ := c.Standing(t.Context()); (s.Unseen != "") != (len(s.WrittenOff) > 0) {
				t.Fatalf("got %+v", s)
			}
			time.Sleep(time.Second)
		}
		if c.Last().Unseen == "" {
			t.Error("the host still stands for the replica that is connected")
		}
	})
}

func TestATakeoverWaitsAfterAPromotion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &primary{shown: Sight{History: "a", Position: 9, Replicas: []Replica{{Name: "x", Position: 9}}}}
		c := New(p, "", "")
		want := func(term time.Duration, text string) {
			t.Helper()
			tally, _ := c.Call(t.Context())
			if err := tally.Takeover(term); kv.IsNotYet(err) != (text != "") || err != nil && !strings.Contains(err.Error(), text) {
				t.Errorf("with a term of %v: got %v, want %q", term, err, text)
			}
		}
		want(time.Hour, "")
		p.shown.History = "b" // after a restart, which wipes out the trace of a promotion
		want(0, "")
		want(time.Minute, "at most 1m30s more")
		time.Sleep(90*time.Second - time.Millisecond)
		want(time.Minute, "at most 1s more")
		time.Sleep(time.Millisecond)
		want(time.Minute, "")
	})
}

func TestOldPrimariesAreShunnedUntilTheirSuccessorIsLongSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := new(primary)
		c := New(p, "", "")
		want := func(history, former string, wanted error, last string) {
			t.Helper()
			p.shown = Sight{History: history, Former: former, Promoted: former != "", Shun: true}
			if _, err := c.Call(t.Context()); !errors.Is(err, wanted) || c.Last().History != last {
				t.Errorf("on %s: got %v and stays with %s, want %v and %s", history, err, c.Last().History, wanted, last)
			}
		}
		want("b", "a", nil, "b")
		want("a", "", kv.ErrDeposed, "b")
		want("never promoted", "", kv.ErrDeposed, "b")
		want("c", "b", nil, "c")
		time.Sleep(kv.ShunFor - time.Second)
		want("a", "", kv.ErrDeposed, "c")
		want("b", "a", kv.ErrDeposed, "c")
		time.Sleep(time.Second)
		want("b", "a", nil, "b")
	})
}

func TestStoredRolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for stored, want := range map[string]string{
			`{"v":2,"replicas":"many"}`: "format version 2",
			`{"behind":1}`:              "no format version",
			`{"v":1,"replicas":7}`:      "mend it",
			`text`:                      "mend it",
		} {
			c := New(&primary{shown: Sight{Stored: []byte(stored)}}, "the roll", "mend it")
			if _, err := c.Call(t.Context()); !errors.Is(err, kv.ErrUnusable) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", stored, err, want)
			}
			if _, err := c.Standing(t.Context()); err != nil {
				t.Errorf("%s stops renewals: %v", stored, err)
			}
		}

		// A roll with the fields of the first version alone: y has been missing for 10 s.
		p := &primary{shown: Sight{History: "a", Position: 9, Replicas: []Replica{{Name: "x", Position: 9}}, Stored: []byte(
			`{"v":1,"replid":"a","replicas":[{"addr":"x"},{"addr":"y","missing_ms":946684790000}],"behind":7,"promoted_ms":946684790000}`)}}
		tally, err := New(p, "", "").Call(t.Context())
		if err != nil || !strings.Contains(tally.Obstacle().Error(), "20s more for a replica to catch up: y") || tally.Takeover(time.Second) == nil {
			t.Errorf("got %v, %v, %v", err, tally.Obstacle(), tally.Takeover(time.Second))
		}
	})
}

func TestAReportGoesByPositions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &primary{shown: Sight{History: "a", Position: 9, Replicas: []Replica{{Name: "x", Position: 9}, {Name: "y", Position: 5}}}}
		var report checkup.Report
		if err := New(p, "", "").Report(checkup.Into(t.Context(), &report), &report); err != nil || p.shown.Stored != nil {
			t.Fatalf("%v, and it has stored %s", err, p.shown.Stored)
		}
		if !slices.ContainsFunc(report.Findings(), func(f checkup.Finding) bool { return f.Verdict == checkup.Unsafe && strings.HasSuffix(f.Text, "(y)") }) {
			t.Errorf("no finding names y alone: %v", report.Findings())
		}
	})
}

func TestAReportNamesReplicasThatCannotBeToldApart(t *testing.T) {
	for want, replica := range map[bool]Replica{true: {Name: "x", Position: 9}, false: {Name: Nameless, Blind: true}} {
		p := &primary{shown: Sight{History: "a", Position: 9, Replicas: []Replica{replica, replica}}}
		var report checkup.Report
		err := New(p, "", "").Report(checkup.Into(t.Context(), &report), &report)
		if got := slices.ContainsFunc(report.Findings(), func(f checkup.Finding) bool { return strings.Contains(f.Text, "one name") }); err != nil || got != want {
			t.Errorf("two of %+v gave %v, %v", replica, report.Findings(), err)
		}
	}
}
