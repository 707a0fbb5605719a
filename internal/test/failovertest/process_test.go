package failovertest

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/firn-id/firn"
	"github.com/firn-id/firn/atomicnode"
	"github.com/firn-id/firn/cachedgen"
	"github.com/firn-id/firn/internal/names"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
	"github.com/firn-id/firn/store/pgstore"
	"github.com/firn-id/firn/store/redisstore"
)

const (
	roleEnv = "FIRN_TEST_FAILOVER_ROLE"
	tag     = "invoice"
	// There are 8 workers, and a tick has so few IDs that a generator uses them all:
	// any range that is granted twice gives duplicates.
	tinyLayout = "time=41,worker=3,seq=1,tick=20ms"
)

// A sort is what a process draws. It prints each value on a line, after the sort.
type sort string

const ids, numbers, dated sort = "IDs", "numbers", "dated"

var sorts = []sort{ids, numbers, dated}

const (
	// tagged is plain numbers of manyTags tags, and dated ones of the first manyDated, from one set.
	tagged sort = "tagged"
	// marked is one line, once a plain Load has found a record with that key.
	marked sort = "marked"
)

const manyTags, manyDated = 200, 20

func nthTag(n int) string { return fmt.Sprint(tag, n) }

// A role tells a process what to do.
type role struct {
	URL      string
	NoClaims bool
	Sorts    []sort
	Tag      string // if not the usual one
	// Once draws once of each sort, without buffers, and exits, as "firn next" does.
	Once bool
	// Own uses pgstore on a pool of the process's own, or redisstore on its own Sentinel client.
	Own bool

	resting *atomic.Bool
}

func (r role) open() (firn.Store, io.Closer, error) {
	if sentinels, ok := strings.CutPrefix(r.URL, "redis://"); ok && r.Own {
		sentinels, master, _ := strings.Cut(sentinels, "?master=")
		client := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: master, SentinelAddrs: strings.Split(sentinels, ",")})
		s, err := redisstore.New(client, redisstore.Options{})
		return s, client, err
	} else if r.Own {
		db, err := sql.Open("pgx", testserver.WithParam(r.URL, "target_session_attrs=read-write"))
		if err != nil {
			return nil, nil, err
		}
		s, err := pgstore.New(db, pgstore.Options{})
		return s, db, err
	}
	s, err := store.OpenLazy(r.URL)
	if err == nil && r.NoClaims {
		return noClaims{s, s.(firn.StoreClock)}, s, nil
	}
	return s, s, err
}

// noClaims makes plain swaps of all, and hides the probe.
type noClaims struct {
	firn.Store
	firn.StoreClock
}

func (n noClaims) Load(ctx context.Context, key string) ([]byte, error) {
	if key == names.AboutKey {
		return nil, nil
	}
	return n.Store.Load(ctx, key)
}

func (n noClaims) CompareAndSwap(ctx context.Context, key string, old, new []byte) (bool, error) {
	bare, cancel := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, cancel)()
	defer cancel()
	return n.Store.CompareAndSwap(bare, key, old, new)
}

// runProcess connects, prints an empty line, and draws from when it has read one
// until its input ends. Each further line begins or ends a rest.
func runProcess(encoded string) error {
	r := role{resting: new(atomic.Bool)}
	if err := json.Unmarshal([]byte(encoded), &r); err != nil {
		return err
	}
	s, opened, err := r.open()
	if err != nil {
		return err
	}
	defer opened.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if !r.Once {
		_, _ = s.Load(ctx, "connect") // if this fails, a later call connects
	}
	fmt.Println()
	input := bufio.NewReader(os.Stdin)
	_, _ = input.ReadByte() // an input that has ended cancels ctx below
	go func() {
		for _, err := input.ReadByte(); err == nil; _, err = input.ReadByte() {
			r.resting.Store(!r.resting.Load())
		}
		cancel()
	}()

	var wg sync.WaitGroup
	failures := make([]error, len(r.Sorts))
	for i, sort := range r.Sorts {
		draw := r.drawNumbers
		switch sort {
		case ids:
			draw = r.drawIDs
		case tagged:
			draw = r.drawTagged
		case marked:
			draw = awaitMark
		}
		wg.Go(func() {
			err := draw(ctx, s, sort)
			for ; passes(err) && ctx.Err() == nil; err = draw(ctx, s, sort) {
				time.Sleep(200 * ms)
			}
			if !passes(err) {
				failures[i] = err
			}
		})
	}
	wg.Wait()
	return errors.Join(failures...)
}

// passes reports whether a failover, a full pool or the test's end explains an error.
func passes(err error) bool {
	for _, passing := range []error{firn.ErrStoreUnavailable, firn.ErrNoWorker, firn.ErrBusy, context.Canceled} {
		if errors.Is(err, passing) {
			return true
		}
	}
	return false
}

// repeat goes on through errors that pass, since a process that has lost a write
// must live to make it again.
func (r role) repeat(ctx context.Context, draw func() error) error {
	for ; ctx.Err() == nil; time.Sleep(50 * ms) {
		if r.resting.Load() {
			continue
		}
		if err := draw(); !passes(err) && (err != nil || r.Once) {
			return err
		}
	}
	return nil
}

type generator interface {
	firn.Generator
	Close() error
}

var generators = []func(context.Context, firn.Config) (generator, error){
	func(ctx context.Context, cfg firn.Config) (generator, error) { return atomicnode.New(ctx, cfg) },
	func(ctx context.Context, cfg firn.Config) (generator, error) { return cachedgen.New(ctx, cfg) },
}

func (r role) drawIDs(ctx context.Context, s firn.Store, _ sort) error {
	layout, err := firn.ParseLayout(tinyLayout)
	if err != nil {
		return err
	}
	gen, err := generators[os.Getpid()%len(generators)](ctx, firn.Config{Store: s, Layout: layout, MaxWorkers: 1})
	if err != nil {
		return err
	}
	defer gen.Close()
	return r.repeat(ctx, func() error {
		batch := make([]firn.ID, 32)
		if err := gen.Fill(batch); err != nil {
			return err
		}
		var lines []byte
		for _, id := range batch {
			lines = fmt.Appendln(lines, ids, int64(id))
		}
		_, err := os.Stdout.Write(lines)
		return err
	})
}

func (r role) drawNumbers(ctx context.Context, s firn.Store, sort sort) error {
	cfg := segment.Config{Store: s, MaxStep: 8} // a fetch or two a second
	if r.Once {
		cfg.Reserve = -1
	}
	set, err := segment.New(ctx, cfg)
	if err != nil {
		return err
	}
	defer set.Close()
	name := cmp.Or(r.Tag, tag)
	if sort == dated {
		days, err := set.Dated(ctx, name)
		if err != nil {
			return err
		}
		return r.repeat(ctx, func() error { return show(ctx, sort, name, days.NextContext) })
	}
	counter, err := set.Counter(ctx, name)
	if err != nil {
		return err
	}
	return r.repeat(ctx, func() error { return show(ctx, sort, name, counter.NextContext) })
}

// drawTagged goes round the tags, and draws once from each. It has no buffers, so it
// writes nothing between two rounds.
func (r role) drawTagged(ctx context.Context, s firn.Store, _ sort) error {
	set, err := segment.New(ctx, segment.Config{Store: s, Reserve: -1, MaxWait: 15 * time.Second})
	if err != nil {
		return err
	}
	defer set.Close()
	draw := func(n int) error {
		name := nthTag(n)
		counter, err := set.Counter(ctx, name)
		if err == nil {
			err = show(ctx, tagged, name, counter.NextContext)
		}
		if err != nil || n >= manyDated {
			return err
		}
		days, err := set.Dated(ctx, name)
		if err != nil {
			return err
		}
		return show(ctx, tagged, name, days.NextContext)
	}
	return r.repeat(ctx, func() error {
		var wg sync.WaitGroup
		failures := make([]error, manyTags)
		for n := range manyTags {
			wg.Go(func() {
				if err := draw(n); !passes(err) {
					failures[n] = err
				}
			})
		}
		wg.Wait()
		time.Sleep(time.Second)
		return errors.Join(failures...)
	})
}

// awaitMark calls as a busy service does: while the primary hangs, more calls are under
// way than a pool has connections.
func awaitMark(ctx context.Context, s firn.Store, _ sort) error {
	var calls sync.WaitGroup
	var found atomic.Bool
	for ; ctx.Err() == nil && !found.Load(); time.Sleep(100 * ms) {
		calls.Go(func() {
			brief, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			if mark, _ := s.Load(brief, string(marked)); mark != nil && !found.Swap(true) {
				fmt.Println(marked, os.Getpid())
			}
		})
	}
	calls.Wait()
	return nil
}

func show[T int64 | string](ctx context.Context, sort sort, tag string, next func(context.Context) (T, error)) error {
	value, err := next(ctx)
	if err == nil {
		_, err = fmt.Println(sort, tag, value)
	}
	return err
}
