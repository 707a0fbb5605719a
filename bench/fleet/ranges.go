package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/firn-id/firn/internal/test/spaces"
	"github.com/firn-id/firn/internal/test/testserver"
	"github.com/firn-id/firn/segment"
	"github.com/firn-id/firn/store"
)

// drawerEnv makes this program a drawer on the store at that URL, so that another build of it can take turns with this one.
const drawerEnv = "FIRN_BENCH_DRAW_FROM"

// ranges writes how long a counter takes to reserve a range, without and with a replica.
func ranges(table io.Writer, kind testserver.Kind, o options) error {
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
	builds := []string{os.Args[0]}
	if o.against != "" {
		builds = append(builds, o.against)
	}
	for _, setUp := range setUps {
		times, err := takeTurns(builds, setUp[1])
		if err != nil {
			return fmt.Errorf("%s: %w", setUp[0], err)
		}
		fmt.Fprintf(table, "%s\t%s\t%.2f ms\t", kind, setUp[0], median(times[0]))
		if len(builds) > 1 {
			ratios := make([]float64, len(times[0]))
			for i := range ratios {
				ratios[i] = times[0][i] / times[1][i]
			}
			fmt.Fprintf(table, "%.2f ms\t%.2f\t", median(times[1]), median(ratios))
		}
		fmt.Fprintln(table)
	}
	return nil
}

// takeTurns returns each build's milliseconds for a range, turn by turn.
func takeTurns(builds []string, url string) ([][]float64, error) {
	const turns = 21
	if err := spaces.Init(url, "twitter"); err != nil {
		return nil, err
	}
	var turn []func() (float64, error)
	for _, build := range builds {
		cmd := exec.Command(build)
		cmd.Env, cmd.Stderr = append(os.Environ(), drawerEnv+"="+url), os.Stderr
		in, inErr := cmd.StdinPipe()
		out, outErr := cmd.StdoutPipe()
		if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
			return nil, err
		}
		defer cmd.Wait() //nolint:errcheck // a drawer that fails gives no time
		defer in.Close()
		turn = append(turn, func() (ms float64, err error) {
			fmt.Fprintln(in)
			_, err = fmt.Fscanln(out, &ms)
			return ms, err
		})
	}
	times := make([][]float64, len(builds))
	for range turns {
		for i := range builds {
			ms, err := turn[i]()
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], ms)
		}
	}
	return times, nil
}

// draw answers each line of its input with the median milliseconds of 25 ranges. They come
// apart, as a service's do, so that the replica is idle before each.
func draw(url string) error {
	ctx, tag := context.Background(), fmt.Sprint("tag", os.Getpid())
	client, err := store.Open(ctx, url)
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
		times := make([]float64, 25)
		for i := 0; i < len(times) && err == nil; i++ {
			time.Sleep(5 * time.Millisecond)
			began := time.Now()
			_, err = counter.Next()
			times[i] = time.Since(began).Seconds() * 1000
		}
		fmt.Println(median(times))
	}
	return err
}
