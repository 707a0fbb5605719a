package stored

import (
	"testing"
	"time"

	"github.com/firn-id/firn/store/filestore"
)

// A start whose clock agrees with no record watches the holder for one renewal, to see
// whether it is alive. How long a start takes thus shows which fields were read.
func TestARecordIsStillAWitnessOfTheTime(t *testing.T) {
	const day = 24 * time.Hour
	for _, c := range []struct {
		field    string
		ahead    func(r workerRecord) time.Duration // the starter's clock, of the time written
		sameHost bool
		watches  bool
	}{
		{field: "written", ahead: func(workerRecord) time.Duration { return 0 }},
		{field: "wall_ms", ahead: func(r workerRecord) time.Duration { return millis(r.Wall) }},
		{field: "renew_ms", ahead: func(workerRecord) time.Duration { return day }, watches: true},
		{field: "system_ms and host", ahead: func(workerRecord) time.Duration { return day }, sameHost: true},
	} {
		t.Run(c.field, func(t *testing.T) {
			withStores(t, releases, func(t *testing.T, _ string, store *filestore.Store) {
				r := readWorker(t, store, "witness", 0)
				host := "another.example"
				if c.sameHost {
					host = thisHost(t)
				}
				renameHost(t, store.Locate("witness/workers/0"), r.Holder.Host, host)
				// By the holder's system clock, its renewal is a minute overdue.
				pass(time.Until(r.Written.Add(millis(r.System+r.Renew) + time.Minute)))

				cfg, began := config(t, store, 1), time.Now()
				cfg.Namespace, cfg.Clock = "witness", clockFrom(r.Written.Add(c.ahead(r)))
				start(t, cfg)
				if took := time.Since(began); c.watches && took < millis(r.Renew) || !c.watches && took > 0 {
					t.Errorf("the start took %v; want a watch: %t, for %+v", took, c.watches, r)
				}
			})
		})
	}
}
