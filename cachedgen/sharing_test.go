package cachedgen

import "testing"

func TestOnlyFrequentCallsOnSeveralPsShareTheCursor(t *testing.T) {
	for name, c := range map[string]struct {
		apart int64 // milliseconds between samples
		ps    []int
		want  bool
	}{
		"one P":                   {0, []int{0, 0, 0, 0}, false},
		"a goroutine that moves":  {1, []int{1, 1, 1, 1, 1, 1, 2, 2, 2}, false},
		"two Ps":                  {1, []int{0, 1, 1, 0}, true},
		"many Ps at a lower rate": {10, []int{1, 2, 3, 4}, false},
	} {
		var s sharing
		milli := int64(1e12)
		for _, p := range c.ps {
			milli += c.apart
			s.sample(milli, p)
		}
		if s.shared(milli) != c.want || s.shared(milli+sharedFor+1) || s.shared(milli-1e6) {
			t.Errorf("%s: shared is %v, and later %v", name, s.shared(milli), s.shared(milli+sharedFor+1))
		}
	}
}
