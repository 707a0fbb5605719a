// Package storetest checks that a [firn.Store] keeps the interface's contract.
// It cannot check durability: for that, kill the server under a writer, and
// promote a replica that lags.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/internal/names"
)

// Run runs the suite. It calls newStore for each case, one after another, and
// must get an empty store each time. A [firn.StoreClaimer] must give the same
// answers to claims as to plain swaps, from its first use on.
func Run(t *testing.T, newStore func(t *testing.T) firn.Store) {
	for _, c := range []struct {
		name string
		run  func(subject)
	}{
		{"Create", create},
		{"Swap", swap},
		{"ValuesAreBytes", valuesAreBytes},
		{"KeysAreDistinct", keysAreDistinct},
		{"ListIsWhole", listIsWhole},
		{"BadArguments", badArguments},
		{"SlicesAreNotShared", slicesAreNotShared},
		{"EndedContext", endedContext},
		{"OneWinner", oneWinner},
		{"Linearizable", linearizable},
		{"Clock", clock},
		{"ClaimsCreate", asClaims(create, 0)},
		{"ClaimsSwap", asClaims(swap, time.Minute)},
		{"ClaimsAreBytes", asClaims(valuesAreBytes, 0)},
		{"ClaimsEndedContext", asClaims(endedContext, 0)},
		{"ClaimsOneWinner", amongClaims(oneWinner)},
		{"ClaimsInOrder", amongClaims(linearizable)},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(subject{t, newStore(t)}) })
	}
}

// A subject is a store under test. Its checks say which rule was broken.
type subject struct {
	*testing.T
	store firn.Store
}

func (s subject) swap(key string, old, new []byte, want bool, rule string) {
	s.Helper()
	if got, err := s.store.CompareAndSwap(s.Context(), key, old, new); got != want || err != nil {
		s.Fatalf("%s: CompareAndSwap(%q, %.20q, %.20q) = %v, %v; want %v", rule, key, old, new, got, err, want)
	}
}

func (s subject) put(key string, value []byte) {
	s.Helper()
	s.swap(key, nil, value, true, "a key that is absent can be created")
}

func (s subject) holds(key string, want []byte, rule string) {
	s.Helper()
	if got, err := s.store.Load(s.Context(), key); !bytes.Equal(got, want) || (got == nil) != (want == nil) || err != nil {
		s.Fatalf("%s: Load(%q) = %.20q (nil: %v), %v; want %.20q", rule, key, got, got == nil, err, want)
	}
}

// lists checks List against all, which is the whole content of the store.
func (s subject) lists(prefix string, all map[string][]byte) {
	s.Helper()
	want := maps.Clone(all)
	maps.DeleteFunc(want, func(key string, _ []byte) bool { return !strings.HasPrefix(key, prefix) })
	if got, err := s.store.List(s.Context(), prefix); !maps.EqualFunc(got, want, bytes.Equal) || err != nil {
		s.Fatalf("List returns exactly the keys with the prefix, whole, and their values: List(%q) = %.20q, %v; want %.20q",
			prefix, slices.Sorted(maps.Keys(got)), err, slices.Sorted(maps.Keys(want)))
	}
}

var one, two, three = []byte("one"), []byte("two"), []byte("three")

func create(s subject) {
	s.holds("k", nil, "an absent key is nil")
	s.lists("", nil)
	s.swap("k", one, two, false, "a swap does not create")
	s.swap("k", one, one, false, "a swap does not create")
	s.swap("k", []byte{}, one, false, "an empty old value is not a nil one")
	s.holds("k", nil, "a refused swap writes nothing")
	s.put("k", one)
	s.swap("k", nil, two, false, "a key is created once")
	s.swap("k", nil, one, false, "a key is created once, even with the same value")
	s.holds("k", one, "a refused create writes nothing")
}

func swap(s subject) {
	s.put("k", one)
	s.swap("k", two, three, false, "a swap needs the old value")
	s.swap("k", two, two, false, "a swap needs the old value")
	s.swap("k", []byte{}, three, false, "a swap needs the old value")
	s.swap("k", one, two, true, "a swap from the old value succeeds")
	s.swap("k", one, two, false, "a swap succeeds once, even if its new value is in place")
	s.swap("k", two, two, true, "a swap to the same value succeeds")
	s.holds("k", two, "a swap is visible at once")
	s.swap("k", two, one, true, "a value can come back")
}

func valuesAreBytes(s subject) {
	every := make([]byte, names.MaxValue)
	for i := range every {
		every[i] = byte(i)
	}
	values := [][]byte{every, every[:len(every)-1], {0}, {0, 0}, {0xff}}
	for _, text := range []string{"a", "A", "á", "a ", "a\x00", `\x61`, `'; --`, "1", "1.0", "01", "雪"} {
		values = append(values, []byte(text))
	}
	var previous []byte
	for _, value := range values {
		s.swap("k", previous, value, true, "any bytes can be stored")
		s.holds("k", value, "a value comes back unchanged")
		s.lists("", map[string][]byte{"k": value})
		for _, other := range values {
			if !bytes.Equal(other, value) {
				s.swap("k", other, one, false, "values are compared byte for byte")
			}
		}
		previous = value
	}
}

func keysAreDistinct(s subject) {
	long := strings.Repeat("k", names.MaxKey-1)
	keys := []string{"a", "a/", "a//", "/a", "/", "//", "a/b", "a//b", "a/b/c", "a_b", "a-b", "axb", "ab", "a0",
		"-", "_", "0", "00", "z", "con", "nul/x", "a/lock", "a/rec", "a/rec/tmp", "zookeeper", long + "1", long + "2"}
	all := map[string][]byte{}
	for _, key := range keys {
		all[key] = []byte("of " + key)
		s.put(key, all[key])
	}
	for _, key := range keys {
		s.holds(key, all[key], "each key has its own value")
	}
	for _, prefix := range append(keys, "", "a_", "b", "nul/", long) {
		s.lists(prefix, all)
	}
}

// listIsWhole uses the records of a full default pool, which is more than a
// server may return in one page.
func listIsWhole(s subject) {
	count := 1024
	if testing.Short() {
		count = 100
	}
	all := map[string][]byte{}
	for i := range count {
		key := fmt.Sprint("ns/workers/", i)
		all[key] = fmt.Appendf(nil, "%250d", i)
		s.put(key, all[key])
	}
	s.lists("ns/workers/", all)
	s.lists("ns/workers/1", all)
}

func badArguments(s subject) {
	refused := func(call string, err error) {
		s.Helper()
		if err == nil {
			s.Errorf("what is outside the limits is an error: %s gave none", call)
		}
	}
	for _, key := range []string{"", "A", "a b", "a%", "a*", "a'", `a"`, `a\`, "a.b", "a:b", "../a", "a\x00", "a\n", "雪", strings.Repeat("k", names.MaxKey+1)} {
		_, err := s.store.Load(s.Context(), key)
		refused(fmt.Sprintf("Load(%.20q)", key), err)
		_, err = s.store.CompareAndSwap(s.Context(), key, nil, one)
		refused(fmt.Sprintf("CompareAndSwap(%.20q)", key), err)
		if key != "" {
			_, err = s.store.List(s.Context(), key)
			refused(fmt.Sprintf("List(%.20q)", key), err)
		}
	}
	for _, value := range [][]byte{nil, {}, make([]byte, names.MaxValue+1)} {
		_, err := s.store.CompareAndSwap(s.Context(), "k", nil, value)
		refused(fmt.Sprintf("a value of %d bytes", len(value)), err)
	}
	s.lists("", nil)
}

func slicesAreNotShared(s subject) {
	given := bytes.Clone(one)
	s.put("k", given)
	clear(given)
	s.holds("k", one, "a store keeps no slice that it was given")
	loaded, _ := s.store.Load(s.Context(), "k")
	clear(loaded)
	listed, _ := s.store.List(s.Context(), "")
	clear(listed["k"])
	s.holds("k", one, "the caller owns the slices that it gets")
}

func endedContext(s subject) {
	s.put("k", one)
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	_, loadErr := s.store.Load(ctx, "k")
	_, listErr := s.store.List(ctx, "")
	swapped, swapErr := s.store.CompareAndSwap(ctx, "other", nil, one)
	for _, err := range []error{loadErr, listErr, swapErr} {
		if !errors.Is(err, context.Canceled) || swapped {
			s.Errorf("a call whose context has ended fails with the context's error: got %v", err)
		}
	}
	s.holds("k", one, "a store works on after a cancelled call")
}

func clock(s subject) {
	witness, ok := s.store.(firn.StoreClock)
	if !ok {
		return
	}
	const maxSkew = time.Minute
	earliest := time.Now().Add(-maxSkew)
	if now, err := witness.Now(s.Context()); err != nil || now.Before(earliest) || time.Until(now) > maxSkew {
		s.Errorf("the server's clock agrees with this host's: Now() = %v, %v", now, err)
	}
	s.lists("", nil)
}
