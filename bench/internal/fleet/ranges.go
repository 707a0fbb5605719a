package fleet

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/firn-id/firn/bench/internal/proc"
	"github.com/firn-id/firn/bench/internal/stats"
	"github.com/firn-id/firn/bench/internal/table"
	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

// drawerEnv makes this section a drawer on the store at that URL, so that another build can take turns with this one.
const drawerEnv = "FIRN_BENCH_DRAW_FROM"

// ranges adds how long a counter takes to reserve a range, without and with a replica.
func ranges(rows *table.Rows, kind testserver.Kind, o options) error {
	alone, err := testserver.Launch(kind, testserver.Options{})
	if err != nil {
		return err
	}
	defer alone.Stop()
	group, err := testserver.LaunchGroup(kind)
	if err != nil {
		return err
	}
	defer group.Stop()
	primary, replica := group.Primary(), group.Replicas()[0]
	setUps := [][2]string{{"no replica", alone.URL()}, {"a replica", primary.URL()}}
	if kind != testserver.Redis {
		setUps = append(setUps, [2]string{"a replica, in the URL", primary.URLAt(primary.Addr(), replica.Addr())})
	}
	builds := []string{""} // this one
	if o.against != "" {
		builds = append(builds, o.against)
	}
	for _, setUp := range setUps {
		times, err := takeTurns(builds, setUp[1])
		if err != nil {
			return fmt.Errorf("%s: %w", setUp[0], err)
		}
		other := "\t"
		if len(builds) > 1 {
			other = fmt.Sprintf("%.2f ms\t%.2f", times[1].Median(), times[0].Over(times[1]).Median())
		}
		rows.Addf("%s\t%s\t%.2f ms\t%s", kind, setUp[0], times[0].Median(), other)
	}
	return nil
}

// takeTurns returns each build's milliseconds for a range, turn by turn.
func takeTurns(builds []string, url string) ([]stats.Sample, error) {
	const turns = 21
	if err := spaces.Init(url, "twitter"); err != nil {
		return nil, err
	}
	var drawers []*proc.Helper
	for _, build := range builds {
		drawer, err := proc.Start(build, "fleet", drawerEnv+"="+url)
		if err != nil {
			return nil, err
		}
		defer drawer.Stop()
		drawers = append(drawers, drawer)
	}
	return stats.InTurn(turns, len(drawers), func(i int) (ms float64, err error) {
		fmt.Fprintln(drawers[i].In)
		_, err = fmt.Fscanln(drawers[i].Out, &ms)
		return ms, err
	})
}

// draw answers each line of its input with the median milliseconds of 25 ranges. They come
// apart, as a service's do, so that the replica is idle before each.
func draw(stdout io.Writer) error {
	ctx, tag := context.Background(), fmt.Sprint("tag", os.Getpid())
	client, err := store.Open(ctx, os.Getenv(drawerEnv))
	if err != nil {
		return err
	}
	set, err := segment.New(ctx, segment.Config{Store: client, Reserve: -1, MaxWait: time.Minute, Logger: quiet})
	if err != nil {
		return err
	}
	if err := set.Create(ctx, segment.Tag{Name: tag}); err != nil {
		return err
	}
	counter, err := set.Counter(ctx, tag)
	for lines := bufio.NewScanner(os.Stdin); err == nil && lines.Scan(); {
		times := make(stats.Sample, 25)
		for i := 0; i < len(times) && err == nil; i++ {
			time.Sleep(5 * time.Millisecond)
			began := time.Now()
			_, err = counter.Next()
			times[i] = time.Since(began).Seconds() * 1000
		}
		fmt.Fprintln(stdout, times.Median())
	}
	return err
}
