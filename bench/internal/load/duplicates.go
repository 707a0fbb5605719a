package load

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/firn-id/firn/bench/internal/contender"
)

// maxSpans bounds the memory of a check at about 50 MB.
const maxSpans = 1 << 20

// A span is n consecutive IDs. Blocks make long spans, so every ID from seconds
// of full load fits in memory.
type span struct {
	first contender.Key
	n     uint64
}

func (s span) end() uint64 { return s.first.Lo + s.n }

// Duplicates keeps every ID that several goroutines draw for d, or until its
// memory is full. It returns how many they drew and how many were repeats.
func Duplicates(in *contender.Instance, goroutines int, d time.Duration) (drawn, repeats uint64, err error) {
	kept := make([][]span, goroutines)
	deadline := now() + d
	err = Parallel(goroutines, func(g int) error {
		caller := in.Caller()
		var spans []span
		for len(spans) == 0 || now() < deadline && len(spans) < maxSpans/goroutines {
			for range 4096 {
				id, _, err := caller.Take(1)
				if err != nil {
					return err
				}
				if i := len(spans) - 1; i >= 0 && id == (contender.Key{Hi: spans[i].first.Hi, Lo: spans[i].end()}) {
					spans[i].n++
				} else {
					spans = append(spans, span{id, 1})
				}
			}
			runtime.Gosched()
		}
		kept[g] = spans
		return nil
	})
	drawn, repeats = overlap(slices.Concat(kept...))
	return drawn, repeats, err
}

// overlap sorts spans and counts their IDs, and those that an earlier span has.
func overlap(spans []span) (ids, repeats uint64) {
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.first.Hi, b.first.Hi), cmp.Compare(a.first.Lo, b.first.Lo))
	})
	var reach contender.Key // just past the highest ID so far
	for _, s := range spans {
		ids += s.n
		if s.first.Hi != reach.Hi {
			reach = s.first
		}
		if s.first.Lo < reach.Lo {
			repeats += min(s.n, reach.Lo-s.first.Lo)
		}
		reach.Lo = max(reach.Lo, s.end())
	}
	return ids, repeats
}
