package fleet

import (
	"slices"
	"testing"
	"time"

	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/test/testserver"
)

func TestSmallFleet(t *testing.T) {
	url := testserver.Start(t, testserver.Redis).URL()
	s, err := stampede(url, options{generators: 20, clients: 5, limit: 10 * time.Second})
	if err != nil || len(s.seconds) != 20 || s.calls[0] == 0 {
		t.Errorf("stampede = %+v, %v", s, err)
	}
	if costs, err := nextCost(url, time.Millisecond); err != nil || slices.Min(costs) <= 0 {
		t.Errorf("nextCost = %v, %v", costs, err)
	}
}

func TestPause(t *testing.T) {
	t.Parallel()
	testserver.Start(t, testserver.Redis) // skips without one
	if free, takeover, err := pauseAfter(testserver.Redis, events[0]); err != nil || free <= 0 || takeover <= 0 {
		t.Errorf("pauseAfter = %v, %v, %v", free, takeover, err)
	}
}

func TestCalls(t *testing.T) {
	t.Parallel()
	testserver.Start(t, testserver.Redis) // skips without one
	var rows table.Rows
	if err := calls(&rows, testserver.Redis, options{counters: 10, old: 200 * time.Millisecond}); err != nil || len(rows) != 2*len(holders) {
		t.Errorf("calls = %v, and added %q", err, rows)
	}
}
