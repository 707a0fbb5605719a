package tags

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/firn-id/firn/bench/internal/load"
	"github.com/firn-id/firn/bench/internal/proc"
	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/test/servetest"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

const (
	reserve = 5 * time.Second
	// leastOutage outlasts a reservation, which reaches MaxLead beyond reserve.
	leastOutage = reserve + 2*time.Second
	// A fifth of the default step takes a counter below its low-water mark, and
	// the largest batch is more than it has in hand.
	pastLowWater, pastBuffers = 200, 100_000
)

// A trial is the life of one server.
type trial struct {
	options
	db     *testserver.Server
	server *servetest.Server
	client *http.Client
	last   []int64     // the highest number that each tag gave
	rows   *table.Rows // to which the trial adds a column
}

func (t *trial) note(name, format string, args ...any) {
	i := slices.IndexFunc(*t.rows, func(row []string) bool { return row[0] == name })
	if i < 0 {
		i, *t.rows = len(*t.rows), append(*t.rows, []string{name})
	}
	(*t.rows)[i] = append((*t.rows)[i], fmt.Sprintf(format, args...))
	t.say(name+": "+format, args...)
}

func (t *trial) say(format string, args ...any) {
	if t.verbose {
		fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
	}
}

func tagName(i int) string { return fmt.Sprint("tenant-", i) }

func (t *trial) withSet(ctx context.Context, use func(*segment.Set) error) error {
	st, err := store.Open(ctx, t.db.URL())
	if err != nil {
		return err
	}
	defer st.Close()
	set, err := segment.New(ctx, segment.Config{Store: st, MaxWait: time.Minute})
	if err != nil {
		return err
	}
	return errors.Join(use(set), set.Close())
}

// create adds the tags that the smaller trials have not.
func (t *trial) create(ctx context.Context, from int) error {
	t.say("creating %d tags", len(t.last)-from)
	return t.withSet(ctx, func(set *segment.Set) error {
		return inParallel(ctx, 32, len(t.last)-from, func(i int) error {
			return set.Create(ctx, segment.Tag{Name: tagName(from + i)})
		})
	})
}

func (t *trial) run(ctx context.Context, firn servetest.Binary) (err error) {
	args := []string{"--store", t.db.URL(), "--reserve", reserve.String()}
	if t.verbose {
		args = append(args, "--pprof", "127.0.0.1:0")
	}
	if t.server, err = firn.Serve(args...); err != nil {
		return err
	}
	defer t.server.Kill()
	t.client = &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: t.clients}}
	t.say("http://%s/debug/pprof/", t.server.Pprof)
	defer func() {
		log := t.server.Log()
		t.say("the log ends:\n%s", log[max(0, len(log)-4000):])
	}()

	t.note("tags", "%d", len(t.last))
	for _, step := range []func(context.Context) error{t.coldStart, t.twoScrapes, t.loseStore, t.regainStore, t.terminate} {
		if err := errors.Join(step(ctx), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// coldStart asks once for a number of every tag.
func (t *trial) coldStart(ctx context.Context) error {
	start := time.Now()
	refused, err := t.drawFromAll(ctx, 1)
	t.note("cold start: time", "%.1f s", time.Since(start).Seconds())
	t.note("cold start: answers with 503", "%d", refused)
	return err
}

func (t *trial) twoScrapes(ctx context.Context) error {
	start := time.Now()
	err := inParallel(ctx, 2, 2, func(int) error {
		_, err := t.goroutines(ctx)
		return err
	})
	t.note("two scrapes at once: time", "%.2f s", time.Since(start).Seconds())
	peak, peakErr := proc.PeakMiB(t.server.PID())
	t.note("two scrapes at once: peak memory so far", "%.0f MiB", peak)
	return errors.Join(err, peakErr)
}

// loseStore kills the store and makes every tag want a refill. It then watches a
// server that has no clients, so that all it does is due to the outage.
func (t *trial) loseStore(ctx context.Context) error {
	lines := strings.Count(t.server.Log(), "\n")
	t.db.Kill()
	refused, err := t.drawFromAll(ctx, pastLowWater)
	if err != nil {
		return err
	}
	t.note("outage: tags that could not give 200 more", "%d", refused)

	before, errBefore := proc.CPUTime(t.server.PID())
	start := time.Now()
	select {
	case <-time.After(t.outage):
	case <-ctx.Done():
	}
	after, errAfter := proc.CPUTime(t.server.PID())
	t.note("outage: share of a core", "%.1f%%", 100*(after-before).Seconds()/time.Since(start).Seconds())
	goroutines, err := t.goroutines(ctx)
	t.note("outage: goroutines", "%d", goroutines)
	t.note("outage: log lines", "%d", strings.Count(t.server.Log(), "\n")-lines)
	return errors.Join(errBefore, errAfter, err)
}

// regainStore counts from the moment that the store answers again.
func (t *trial) regainStore(ctx context.Context) error {
	probes := []func() (served bool, err error){
		func() (bool, error) {
			body, err := t.get(ctx, "/v1/ids")
			return body != nil, err
		},
		func() (bool, error) { return t.draw(ctx, len(t.last)/2, pastBuffers) },
	}
	err := load.Parallel(len(probes), func(i int) error {
		if served, err := probes[i](); served || err != nil {
			return errors.Join(err, errors.New("a request that needs the store was not refused without it"))
		}
		return nil
	})
	if err := errors.Join(err, t.db.Restart()); err != nil {
		return err
	}
	var took [2]time.Duration
	start := time.Now()
	err = load.Parallel(len(probes), func(i int) (err error) {
		for served := false; !served && err == nil; time.Sleep(10 * time.Millisecond) {
			served, err = probes[i]()
			if took[i] = time.Since(start); took[i] > 2*time.Minute {
				return errors.New("the server did not recover from the outage")
			}
		}
		return err
	})
	t.note("store back: IDs after", "%.2f s", took[0].Seconds())
	t.note("store back: an empty counter after", "%.2f s", took[1].Seconds())
	peak, peakErr := proc.PeakMiB(t.server.PID())
	t.note("store back: peak memory so far", "%.0f MiB", peak)
	return errors.Join(err, peakErr)
}

// terminate asks the store, not the server, which tags were left with a gap.
func (t *trial) terminate(ctx context.Context) error {
	start := time.Now()
	if err := t.server.Stop(); err != nil {
		return err
	}
	t.note("SIGTERM: time", "%.1f s", time.Since(start).Seconds())
	return t.withSet(ctx, func(set *segment.Set) error {
		tags, err := set.List(ctx)
		if err != nil {
			return err
		}
		next := make(map[string]int64, len(tags))
		for _, tag := range tags {
			next[tag.Name] = tag.Next
		}
		kept := 0
		for i, last := range t.last {
			switch next := next[tagName(i)]; {
			case next <= last:
				return fmt.Errorf("%s gave %d, and the store would go on from %d", tagName(i), last, next)
			case last > 0 && next > last+1:
				kept++
			}
		}
		t.note("SIGTERM: tags not given back", "%d", kept)
		return nil
	})
}
